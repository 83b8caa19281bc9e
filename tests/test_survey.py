import shutil

import astropy.units as u
import numpy as np
import pytest
from astropy.io import fits
from astropy.table import QTable, Table
from discs import make_hdu, smooth, split

from dbnets_astro import PosteriorResult, plot
from dbnets_astro.survey import read_catalogue, run_survey

NAME = r"../<script>$x_1 & 100%\input"
HEADER = "name,file,distance,stellar_mass,inclination,position_angle,east,north,r"
HEADER += ",accretion_rate,disc_mass"
ROWS = [
    f"{NAME},disc.fits,100,1,45,30,0.04,-0.02,40,1e-8,0.01",
    f"{NAME},disc.fits,100,1,45,30,0.04,-0.02,0.08 arcsec,,",
    "007,disc.fits,100,1,,,,,,,",
    "smooth,smooth.fits,100,1,45,30,0.04,-0.02,40,,",
    "smooth,smooth.fits,100,1,45,30,0.04,-0.02,,,",
    "lost,missing.fits,100,1,,,,,40,,",
    "typo,disc.fits,1OO,1,,,,,40,,",
    "comma,disc.fits,100,1,5,,,,,40,1e-8,0.01",
]
STATUSES = ["ok", "refused", "ok", "upper_limit", "no_gap", "error", "error", "error"]


@pytest.fixture(scope="module")
def catalogue(image_file, tmp_path_factory):
    folder = tmp_path_factory.mktemp("survey")
    shutil.copy(image_file, folder)
    make_hdu(smooth).writeto(folder / "smooth.fits")
    (folder / "gaps.csv").write_text("\n".join([HEADER, *ROWS]))
    return folder / "gaps.csv"


@pytest.fixture(scope="module")
def out(catalogue):
    run_survey(catalogue, catalogue.parent / "out", progress=False)
    return catalogue.parent / "out"


@pytest.fixture
def opened(monkeypatch):
    """The names of the images that get opened."""
    names, original = [], fits.open

    def spy(file, *arguments, **options):
        if hasattr(file, "name"):
            names.append(file.name.rsplit("/", 1)[-1])
        return original(file, *arguments, **options)

    monkeypatch.setattr(fits, "open", spy)
    return names


def test_every_row_is_reported_and_none_stops_another(out, posterior):
    results = QTable.read(out / "results.ecsv")
    assert results["status"].tolist() == STATUSES
    assert results["name"][2] == "007"
    assert results["fitted"][2] == "center inclination position_angle"
    assert u.isclose(results["planet_mass"][0].unmasked, posterior.planet_mass.pdf_median())
    assert results["planet_mass"].mask[3]
    assert results["planet_mass_upper_limit"][3] > 0
    for row, words in ((1, "beam"), (5, "missing.fits"), (6, "is '1OO'"), (7, "more cells")):
        assert words in results["reasons"][row]
    assert np.all(PosteriorResult.read(out / results["posterior"][0]).samples == posterior.samples)


def test_names_stay_text(out):
    page, latex = (out / "report.html").read_text(), (out / "results.tex").read_text()
    assert "<script" not in page
    assert "&lt;script&gt;$x_1 &amp; 100%" in page
    assert r"\$x\_1 \& 100\%\textbackslash{}input" in latex
    assert len(list((out / "posteriors").glob("script-x-1-100-input_40_*.fits"))) == 1


def test_the_report_holds_every_figure(out):
    page = (out / "report.html").read_text()
    assert page.count('src="data:image/png') == page.count("src=") == 3 + 5


def test_a_second_run_redoes_only_what_failed_or_changed(out, catalogue, tmp_path, opened):
    copy = shutil.copytree(out, tmp_path / "out")
    changed = catalogue.with_name("changed.csv")
    changed.write_text(catalogue.read_text().replace("0.08 arcsec", "0.07 arcsec"))
    assert run_survey(changed, copy, progress=False)["status"].tolist() == STATUSES
    assert opened == ["disc.fits"]


def test_an_image_is_read_once_for_all_its_gaps(image_file, tmp_path, opened):
    table = Table({"file": [str(image_file)] * 3, "r": [0.35, 0.4, 0.45] * u.arcsec})
    results = run_survey(table, tmp_path, figures=False, progress=False)
    assert opened == ["disc.fits"]
    assert results["r_angle"].value.tolist() == [0.35, 0.4, 0.45]
    assert results["planet_mass"].mask.all()


def test_gaps_of_one_planet_say_so_and_count_once(tmp_path, monkeypatch):
    make_hdu(split).writeto(tmp_path / "split.fits")
    drawn, violins = [], plot.violins
    monkeypatch.setattr(
        plot, "violins", lambda each, figure: violins(drawn.extend(each) or each, figure=figure)
    )
    (tmp_path / "gaps.csv").write_text(
        "file,distance,r\n" + "".join(f"split.fits,100,{r}\n" for r in (53, 67, ""))
    )
    results = run_survey(tmp_path / "gaps.csv", tmp_path / "out", figures=False, progress=False)
    assert ["one planet, at" in note for note in results["note"]] == [True] * 3
    assert [posterior.radius.value for posterior in drawn] == [pytest.approx(60, abs=2)]


def test_a_cluster_gives_the_same_results(out, catalogue, tmp_path):
    distributed = pytest.importorskip("distributed")
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp"}
    with distributed.LocalCluster(
        n_workers=1, threads_per_worker=1, processes=False, **local
    ) as cluster:
        options = {"scheduler": cluster.scheduler_address, "figures": False, "progress": False}
        results = run_survey(catalogue, tmp_path, **options)
    assert results["alpha"].tolist() == QTable.read(out / "results.ecsv")["alpha"].tolist()


def test_a_survey_of_other_discs_is_not_overwritten(out):
    with pytest.raises(FileExistsError, match="other discs"):
        run_survey(Table({"file": ["another.fits"]}), out)


def test_someone_elses_folder_is_not_overwritten(catalogue, tmp_path):
    (tmp_path / "results.ecsv").write_text("a year of work")
    with pytest.raises(FileExistsError, match="no survey wrote"):
        run_survey(catalogue, tmp_path)


@pytest.mark.parametrize("suffix", [".ecsv", ".fits", ".vot"])
def test_tables_with_units_are_read(suffix, tmp_path):
    table = Table(
        {"name": ["a", "b"], "file": ["a.fits"] * 2, "distance": [0.1, 0.2] * u.kpc}, masked=True
    )
    table["distance"].mask[1] = True
    table.write(tmp_path / f"gaps{suffix}", format="votable" if suffix == ".vot" else None)
    first, second = read_catalogue(tmp_path / f"gaps{suffix}")
    assert (first.name, first.number("distance"), second.number("distance")) == ("a", 100, None)
    assert first.cells["file"] == str(tmp_path / "a.fits")


def test_a_spreadsheets_csv_reads_as_a_clean_one(catalogue):
    messy = catalogue.with_name("messy.CSV")
    lines = [HEADER.title().replace(",", ", "), *ROWS, "," * 10, ""]
    messy.write_text("\r\n".join(lines), encoding="utf-8-sig", newline="")
    assert read_catalogue(messy) == read_catalogue(catalogue)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"name;file;r\na;a.fits;1", "separated by commas"),
        ("name,file\né,a.fits".encode("cp1252"), "UTF-8"),
        (b"name,file", "no rows"),
        (b"", "cannot read"),
        (b"file,r (au)\na.fits,16", "must be called 'r'"),
        (b"file,r,r\na.fits,16,20", "must be called 'r', once"),
        (b"file,r,R\na.fits,16,20", "only in case"),
    ],
)
def test_an_unreadable_catalogue_is_explained(content, message, tmp_path):
    (tmp_path / "gaps.csv").write_bytes(content)
    with pytest.raises(ValueError, match=message):
        read_catalogue(tmp_path / "gaps.csv")

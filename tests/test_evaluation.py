import numpy as np
import pytest
from astropy.table import Table
from scipy import stats

from dbnets_astro import GapModel
from dbnets_astro.evaluation import calibration, degeneracies, evaluate, scores
from dbnets_astro.evaluation.protocols import PAPER_BEAMS
from dbnets_astro.parameters import HALF_WIDTHS


def images(width=1.0, bias=0.0, correlation=0.0, count=1500):
    """Gaussian posteriors whose errors are 0.1, and whose own σ is ``width`` times that."""
    rng, covariance = np.random.default_rng(0), np.eye(4)
    covariance[0, 1] = covariance[1, 0] = correlation
    draw = stats.multivariate_normal(cov=0.01 * covariance, seed=rng).rvs
    median = rng.uniform(-0.6, 0.6, (count, 4))
    truth = median + draw(count) - bias
    samples = median[:, None] + width * draw((count, 300))
    table = Table({"truth": truth, "median": median, "samples": samples})
    table["rank"] = (samples < truth[:, None]).mean(axis=1)
    table["run"] = np.arange(count) // 15
    table["protocol"] = np.resize(["paper"] * 4 + ["realistic"], count)
    table["beam"] = np.resize([*PAPER_BEAMS, 0.05], count)
    table["has_gap"], table["refused"], table["upper_limit"] = True, False, False
    return table


def test_errors_are_measured_on_the_discs_with_a_gap():
    table = images(bias=0.05)
    table["has_gap"][::7], table["median"][::7] = False, 9
    row = next(scores.accuracy(table))
    assert row["RMSE"] == pytest.approx(np.hypot(0.1, 0.05), rel=0.07)
    assert row["bias"] == pytest.approx(0.05, abs=0.01)
    assert row["σ"] == pytest.approx(0.1, rel=0.02)
    assert row["r²"] == pytest.approx(1 - 0.0125 / 0.13, abs=0.02)


@pytest.mark.parametrize(("width", "sign"), [(0.5, -1), (1, 0), (2, 1)])
def test_tarp_and_coverage_tell_narrow_from_honest_from_wide(width, sign):
    table = images(width)
    (row,) = calibration.tarp_rows([("paper", "joint", calibration.tarp(table))])
    assert row["within"] == ("no" if sign else "yes")
    assert (row["KS p"] < 0.05) == bool(sign)
    assert np.sign(round(row["area"] / 0.03)) == sign
    expected = 2 * stats.norm.cdf(0.994 * width) - 1
    np.testing.assert_allclose(scores.coverage(table), expected, atol=0.04)


def test_the_band_counts_runs_not_images():
    table = images()
    shuffled = calibration.tarp(table, [0]).band
    error = np.abs(table["truth"] - table["median"])[:, 0]
    table["run"] = error.argsort().argsort() // 75  # the images of a run now err alike
    assert calibration.tarp(table, [0]).band > 2 * shuffled


def test_a_degeneracy_is_found_and_only_its_prior_helps():
    table = images(correlation=0.95)
    pair = next(degeneracies.degeneracies(table))
    assert pair["correlation"] == pytest.approx(0.95, abs=0.01)
    assert pair["s"] == pytest.approx(HALF_WIDTHS[0] / HALF_WIDTHS[1], rel=0.05)
    on_alpha, on_h, *_ = degeneracies.prior_gain(table)
    assert on_alpha["width 0.1"] == pytest.approx(np.sqrt(1 - 0.95**2 / 2), abs=0.05)
    assert on_h["width 0.1"] == pytest.approx(1, abs=0.03)


def test_an_evaluation_writes_its_tables_and_figures(tiny_corpus, tmp_path):
    options = {"stress_images": 2, "progress": False}
    tables = evaluate(tiny_corpus, tmp_path, **options)
    for name, table in tables.items():
        stored = Table.read(tmp_path / f"{name}.ecsv")
        assert stored.colnames == table.colnames
        assert stored.meta["models"] == {"default": GapModel.default().hash}
    assert {path.stem for path in tmp_path.glob("*.png")} == {"estimates", "tarp", "confidence"}
    counted = tables["coverage"][tables["coverage"]["over"] == "all"]
    assert counted["images"].tolist() == [2 * 4 * 2 * 4, 2 * 4 * 2]  # runs, species, times, beams
    assert tuple(tables["refusals"][0]["case", "refused"]) == ("pure noise", 1)
    with pytest.raises(FileExistsError, match="not empty"):
        evaluate(tiny_corpus, tmp_path, **options)
    with pytest.raises(ValueError, match="no coarse test run"):
        evaluate(tiny_corpus, coarse=True)

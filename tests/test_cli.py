import json
import shlex
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from astropy.table import QTable
from scipy import stats

from dbnets_astro import PosteriorResult
from dbnets_astro.cli import main
from dbnets_astro.simulation import campaign

DISC = "--distance 100pc --stellar-mass 1Msun --inclination 45deg --position-angle '30 deg'"
CENTER = "--center 0.04arcsec -0.02arcsec"


@pytest.fixture
def run(capsys, tmp_path, monkeypatch, image_file):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "disc.fits").write_bytes(image_file.read_bytes())

    def run(command):
        return main(shlex.split(command)), *capsys.readouterr()

    return run


def imports(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "dbnets_astro", *arguments]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    return {line.rpartition("|")[2].strip() for line in lines}


def test_help_imports_nothing_heavy():
    assert not {"torch", "astropy", "numba"} & imports("infer", "--help")


def test_infer_leaves_sbi_and_matplotlib_unimported(image_file):
    loaded = imports("infer", str(image_file), "--r", "0.4arcsec")
    assert "torch" in loaded
    assert not {"sbi", "matplotlib"} & loaded


def test_a_closed_pipe_is_no_error_and_loses_no_file(image_file, tmp_path):
    command = [sys.executable, "-m", "dbnets_astro", "gaps", image_file, "--out", "gaps.ecsv"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, cwd=tmp_path, **pipes) as process:
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode == 141
    assert len(QTable.read(tmp_path / "gaps.ecsv")) == 1


def test_infer_does_what_python_does(run, posterior, tmp_path):
    status, out, _ = run(f"infer disc.fits --r 40au {DISC} {CENTER} --out gap.fits --plot gap.pdf")
    assert (status, out) == (0, f"{posterior}\n")
    assert np.all(PosteriorResult.read("gap.fits").samples == posterior.samples)
    assert (tmp_path / "gap.pdf").read_bytes().startswith(b"%PDF")


def test_priors_and_json(run, posterior):
    _, out, _ = run(
        f"infer disc.fits --r 40au {DISC} {CENTER} --json --prior 'log_alpha=norm(-3, 0.3)'"
    )
    expected = posterior.with_prior(log_alpha=stats.norm(-3, 0.3)).summary()
    assert json.loads(out)["planet_mass"] == expected["planet_mass"][0].value
    assert json.loads(out)["units"]["planet_mass"] == "jupiterMass"


def test_a_sky_position_a_beam_and_errors_can_be_typed(run):
    options = "--center 16h20m00.00308s -30d00m00.02s --beam 60mas 45mas 70deg --distance-error 5pc"
    status, out, _ = run(f"infer disc.fits --r 40au {DISC} {options} --out gap.ecsv")
    assert status == 0
    assert "centre +0.0400 E -0.0200 N" in out
    assert PosteriorResult.read("gap.ecsv").radius.pdf_std().value == pytest.approx(2, rel=0.1)


def test_gaps_lists_what_python_finds(run, observation, tmp_path):
    status, out, _ = run(f"gaps disc.fits {DISC} {CENTER} --out gaps.ecsv --regions gaps.reg")
    assert status == 0
    assert np.all(QTable.read("gaps.ecsv") == observation.find_gaps())
    assert str(observation.geometry) in out
    assert (tmp_path / "gaps.reg").read_text().count("ellipse") == 3
    assert "inclination" in json.loads(run("gaps disc.fits --json")[1])["geometry"]["uncertainty"]


def test_demo_prints_the_truth_and_saves_a_figure(run, tmp_path):
    status, out, _ = run("demo")
    assert status == 0
    assert "truth" in out
    assert (tmp_path / "dbnets-demo.png").read_bytes().startswith(b"\x89PNG")


def test_a_surveys_status_shows_a_bad_row(run, tmp_path):
    (tmp_path / "gaps.csv").write_text("file,r\ndisc.fits,0.4 arcsec\ndisc.fits,0.05 arcsec")
    status, out, err = run("survey gaps.csv --out out --no-figures")
    assert status == 1
    assert out.startswith("1 ok, 1 refused")
    assert "row 2 (disc): refused: the beam" in err


def test_simulate_train_and_evaluate_in_turn(run, tiny_plans, monkeypatch):
    def plans(split, count, coarse):
        chosen = [plan for plan in tiny_plans if plan.split == split][:count]
        return [replace(plan, orbits=(30,), stokes=plan.stokes[-1:]) for plan in chosen]

    monkeypatch.setattr(campaign, "plan_runs", plans)
    assert run("simulate --train 8 --test 1")[1].startswith("corpus holds 9 runs")
    sizes = ["rounds=1", "views_per_round=32", "folds=2", "width=4"]
    sizes += ["flow_rounds=1", "flow_steps=10", "emulator_steps=10", "critic_views=16"]
    sizes += ["critic_steps=10", "calibration_views=2"]
    assert run("train --out model --set " + " --set ".join(sizes))[0] == 0
    options = "--split train --stress-images 0 --out scores"
    assert run(f"evaluate --model model --model default {options}")[0] == 0
    headline = QTable.read("scores/headline.ecsv")
    assert headline["model"].tolist() == ["model"] * 2 + ["default"] * 2
    assert headline.meta["runs"] == 8


@pytest.mark.parametrize(
    ("command", "status", "message"),
    [
        ("infer nothing.fits --r 1arcsec", 2, "nothing.fits: No such file"),
        ("infer disc.fits --r 40", 2, "--r takes a number with a unit"),
        ("infer disc.fits --r 40au", 2, "distance is needed"),
        ("infer disc.fits --r 0.05arcsec", 3, "the beam"),
        ("infer disc.fits --r 0.4arcsec --out disc.fits", 2, "exists"),
        ("infer disc.fits --r 0.4arcsec --out disc.fits --overwrite", 2, "the image itself"),
        ("infer disc.fits --r 0.4arcsec --out no/gap.fits", 2, "no folder"),
        ("infer disc.fits --r 0.4arcsec --plot gap.doc", 2, "must end in"),
        ("infer disc.fits --r 0.4arcsec --prior 'alpha=exit(1)'", 2, "cannot use --prior"),
        ("infer disc.fits --r 0.4arcsec --model .", 2, "not a model"),
        ("train nowhere --out model", 2, "no corpus folder"),
        ("train --out model --set epochs=3", 2, "the settings are"),
        ("simulate --workers 0", 2, "1 or more"),
    ],
)
def test_an_error_is_one_message(command, status, message, run):
    code, out, err = run(command)
    assert (code, out) == (status, "")
    assert message in err

"""TensorFlow runs in processes of its own, since it can crash what is imported after it."""

import json
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

from dbnets_astro.imaging import paper_image


def python(*arguments):
    return subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, text=True)


def test_augmentation_keeps_a_ring_in_place_and_blurs_it_by_its_beam(rng):
    radius = np.hypot(*(np.indices((128, 128)) - 63.5)) / 16
    ring = np.exp(-0.5 * ((radius - 1.2) / 0.08) ** 2).astype(np.float32)
    for _ in range(5):
        image, beam = paper_image.augment(ring, rng)
        assert (image.mean(), image.std()) == pytest.approx((0, 1), abs=1e-5)
        weight = (image - image[0, 0]) * (abs(radius - 1.2) < 0.7) / radius
        assert np.average(radius, weights=weight) == pytest.approx(1.2, abs=0.03)
        width = np.sqrt(np.average((radius - 1.2) ** 2, weights=weight))
        assert width == pytest.approx(np.hypot(0.08, beam), abs=0.04)


def test_without_keras_the_error_says_what_to_install(tiny_corpus, tmp_path):
    script = "import sys; sys.modules['keras'] = None; from dbnets_astro.cli import run; run()"
    done = python("-c", script, "train", tiny_corpus.path, "--recipe", "paper", "--out", tmp_path)
    assert done.returncode == 2
    assert "[paper] extra" in done.stderr


@pytest.mark.skipif(not find_spec("keras"), reason="the [paper] extra is not installed")
def test_a_tiny_model_learns_resumes_and_serves_like_the_default(tmp_path):
    done = python(Path(__file__).with_name("tiny_paper_model.py"), tmp_path)
    assert done.returncode == 0, done.stderr
    found = json.loads(done.stdout.splitlines()[-1])
    assert found["held-out error"] < 0.25  # guessing scores 0.58
    assert found["light"] < -0.3 < 0.3 < found["heavy"]
    assert found["resumed"] == found["uninterrupted"]
    assert found["repeatable"]
    assert found["prior"] == pytest.approx(-3, abs=0.15)
    assert found["sbi"] == pytest.approx(found["density"], abs=1e-3)

import matplotlib
import numpy as np
import pytest
from discs import GAP, GEOMETRY, HOST, make_hdu
from hypothesis import settings

from dbnets_astro import DiscObservation

matplotlib.use("agg")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=20, database=None)
settings.load_profile("seeded")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def hdu():
    return make_hdu()


@pytest.fixture(scope="session")
def image_file(hdu, tmp_path_factory):
    path = tmp_path_factory.mktemp("images") / "disc.fits"
    hdu.writeto(path)
    return path


@pytest.fixture(scope="session")
def observation(image_file):
    return DiscObservation.from_fits(image_file, **HOST, **GEOMETRY)


@pytest.fixture(scope="session")
def posterior(observation):
    return observation.infer_gap(GAP)


@pytest.fixture(scope="session")
def tiny_plans():
    """The campaign's own runs, shrunk until each takes a few hundredths of a second."""
    from dataclasses import replace

    from dbnets_astro.simulation.plan import plan_runs

    plans = plan_runs("test", 2) + plan_runs("train", 12)
    return [replace(plan, grid=(32, 48), orbits=(15, 30)) for plan in plans]


@pytest.fixture(scope="session")
def tiny_corpus(tiny_plans, tmp_path_factory):
    from dbnets_astro.simulation.campaign import run_plans

    return run_plans(tmp_path_factory.mktemp("corpus"), tiny_plans, progress=False)

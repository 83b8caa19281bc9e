from dataclasses import replace
from types import SimpleNamespace

import astropy.units as u
import numpy as np
import pytest
from astropy.uncertainty import Distribution
from discs import GAP, GEOMETRY
from scipy import stats

from dbnets_astro import DiscObservation, GapModel, PosteriorResult
from dbnets_astro.parameters import NAMES, denormalise, normalise
from dbnets_astro.wording import interval

COVARIANCE = 0.15**2 * np.array([[1, 0.6, 0, 0], [0.6, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]])


def known(subject, sample, log_prob=None, n_samples=5000):
    """A result whose normalised posterior is known exactly."""
    engine = SimpleNamespace(
        sample=lambda _, count, seed: sample(np.random.default_rng(seed), count),
        log_prob=lambda _, points: log_prob(points),
    )
    model = GapModel(engine, GapModel.default().checks, None, {})
    model.hash = subject.model_hash
    return PosteriorResult.drawn(subject, model, n_samples, 0)


@pytest.fixture
def gaussian(posterior):
    normal = stats.multivariate_normal(np.zeros(4), COVARIANCE)
    return known(posterior.subject, lambda rng, n: normal.rvs(n, rng), normal.logpdf)


@pytest.fixture
def flat(posterior):
    return known(posterior.subject, lambda rng, n: rng.uniform(-1, 1, (n, 4)))


@pytest.fixture(scope="module")
def uncertain(hdu):
    normal = np.random.default_rng(0).standard_normal((2, 3000))
    distance, mass = (
        Distribution((100 + 5 * normal[0]) * u.pc),
        Distribution((1 + 0.1 * normal[1]) * u.M_sun),
    )
    observation = DiscObservation(hdu, distance=distance, stellar_mass=mass, **GEOMETRY)
    return observation.infer_gap(0.4 * u.arcsec)


def normalised(posterior):
    return normalise(np.column_stack([posterior.samples[name] for name in NAMES]))


def test_a_prior_matches_the_analytic_product_of_gaussians(gaussian):
    narrowed = gaussian.with_prior(log_alpha=stats.norm(-2.8, 0.1))
    precision = np.linalg.inv(COVARIANCE) + np.diag([0, 100, 0, 0])
    exact = stats.multivariate_normal(
        np.linalg.solve(precision, [0, 20, 0, 0]), np.linalg.inv(precision)
    )
    np.testing.assert_allclose(normalised(narrowed).mean(axis=0), exact.mean, atol=0.008)
    np.testing.assert_allclose(np.cov(normalised(narrowed).T), exact.cov, atol=0.0015)
    points = exact.rvs(5, 0)
    density = exact.logpdf(points) - np.log(1.5 * 1 * 0.035 * 1)
    np.testing.assert_allclose(narrowed.log_prob(*denormalise(points).T), density, atol=0.03)
    assert len(np.unique(narrowed.samples["alpha"])) > 4000


@pytest.mark.parametrize(
    ("key", "prior", "value"),
    [
        ("alpha", stats.uniform(5e-4, 5e-3), lambda s: s["alpha"]),
        ("log_stokes", stats.norm(-2, 0.2), lambda s: np.log10(s["stokes"])),
        ("aspect_ratio", stats.norm(0.06, 0.008), lambda s: s["aspect_ratio"]),
        ("log_aspect_ratio", stats.uniform(-1.5, 0.45), lambda s: np.log10(s["aspect_ratio"])),
        ("planet_mass", stats.uniform(0.5, 4), lambda s: s["planet_mass"].value),
        ("log_planet_mass", stats.norm(-0.5, 0.3), lambda s: np.log10(s["planet_mass"].value)),
        # k T / (2.3 m_p) = h² G M / r gives 6180 h² K at 40 au from one solar mass.
        ("temperature", stats.uniform(10, 40), lambda s: 6180 * s["aspect_ratio"] ** 2),
    ],
)
def test_with_no_information_the_posterior_is_the_new_prior(key, prior, value, flat):
    assert stats.kstest(value(flat.with_prior(**{key: prior}).samples), prior.cdf).statistic < 0.025


def test_a_second_prior_replaces_the_first_only_on_its_own_parameter(flat):
    first = flat.with_prior(log_alpha=stats.norm(-3.5, 0.1), log_stokes=stats.norm(-2, 0.3))
    second = first.with_prior(alpha=stats.norm(3e-3, 5e-4))
    assert set(second.priors) == {"alpha", "log_stokes"}
    assert second.samples["alpha"].mean() == pytest.approx(3e-3, rel=0.02)
    assert not flat.priors


@pytest.mark.parametrize(
    ("priors", "message"),
    [
        ({"log_alpha": stats.norm(-3.9, 0.03)}, "disagree"),
        ({"log_alpha": stats.norm(-7, 0.1)}, "outside the model's range"),
        ({"alpha": stats.norm(-3, 0.1)}, "whether it is of the log"),
        ({"log_alpha": stats.norm(-3, 0.002), "log_stokes": stats.norm(-2, 0.001)}, "too narrow"),
        ({"log_alpha": stats.norm(-3, -1)}, "invalid parameters"),
        ({"log_alpha": stats.norm}, "parameters set"),
        ({"temperature": 20 * u.K}, "scipy distribution"),
        ({"planet_mass": stats.uniform(0 * u.M_earth, 20 * u.M_earth)}, "drops units"),
        ({"viscosity": stats.norm()}, "no prior called"),
        ({"temperature": stats.norm(20, 2), "aspect_ratio": stats.norm(0.05, 0.01)}, "twice"),
    ],
)
def test_a_prior_that_cannot_be_honoured_raises(priors, message, gaussian):
    with pytest.raises((TypeError, ValueError), match=message):
        gaussian.with_prior(**priors)


def test_correlations_and_slopes(gaussian):
    assert gaussian.correlations()["alpha"][0] == pytest.approx(0.6, abs=0.03)
    vectors = np.linalg.eigh(COVARIANCE[:2, :2] * np.outer([1.5, 1], [1.5, 1]))[1]
    slope = gaussian.degeneracy_slopes()["alpha"][0]
    assert slope == pytest.approx(vectors[0, 1] / vectors[1, 1], rel=0.05)


def test_flags(posterior, gaussian):
    def sample(rng, n):
        edge = 0.1 * np.abs(rng.standard_normal(n))
        return np.column_stack([edge, edge - 1, rng.uniform(-1, 1, n), 1 - edge])

    result = known(posterior.subject, sample)
    expected = {
        "alpha": "at lower edge",
        "aspect_ratio": "unconstrained",
        "stokes": "at upper edge",
    }
    assert result.flags == expected
    assert all(flag in str(result) for flag in expected.values())
    assert not gaussian.flags


def test_derived_quantities_for_jupiter(posterior):
    subject = replace(
        posterior.subject, gap=posterior.subject.gap._replace(r=1, ring=1.55, width=0.41)
    )
    point = normalise([1e-3, 1e-3, 0.05, 0.01])
    result = known(subject, lambda rng, n: np.tile(point, (n, 1)))
    jupiters = (1 * u.M_sun).to(u.M_jup)
    expected = {
        "K": 3200,
        "K_prime": 8,
        "gas_gap_depth": 1 / 129,
        "gas_gap_width": 27.58 * u.au,
        "alpha_h2": 2.5e-6,
        "viscous_time": 1.611e7 * u.yr,
        "hill_radius": 2.773 * u.au,
        "thermal_mass": 1.25e-4 * jupiters,
        "kanagawa_mass": 3.536e-4 * jupiters,
    }
    for name, value in expected.items():
        assert u.allclose(getattr(result, name).distribution, value, rtol=1e-3), name
    assert u.allclose(result.assumed_age, [126500, 379500] * u.yr, rtol=1e-3)
    assert u.isclose(result.lodato_mass, 3e-3 * jupiters)
    assert u.isclose(result.grain_size(10 * u.g / u.cm**2).pdf_mean(), 0.3815 * u.mm, rtol=1e-3)
    assert result.outward_migration == 0


def test_an_uncertain_host_carries_through(uncertain):
    def spread(distribution):
        return float(distribution.pdf_std() / distribution.pdf_mean())

    assert spread(uncertain.radius) == pytest.approx(0.05, rel=0.1)
    assert spread(uncertain.planet_mass / uncertain.mass_ratio) == pytest.approx(0.1, rel=0.1)
    assert spread(uncertain.orbital_period) == pytest.approx(np.hypot(0.075, 0.05), rel=0.1)
    assert spread(uncertain.lodato_mass) == pytest.approx(0.1, rel=0.1)
    assert "yr" in str(uncertain)


def test_log_prob_is_a_density_of_the_samples(posterior):
    """Over a box round the median, the density integrates to the share of samples inside."""
    samples = normalised(posterior.resample(50000))
    low, high = np.percentile(samples, [20, 80], axis=0)
    points = np.random.default_rng(0).uniform(low, high, (20000, 4))
    volume = np.prod((high - low) * [1.5, 1, 0.035, 1])
    integral = np.exp(posterior.log_prob(*denormalise(points).T)).mean() * volume
    assert integral == pytest.approx(np.all((samples > low) & (samples < high), 1).mean(), rel=0.06)
    assert posterior.log_prob(0.5, 1e-3, 0.05, 0.01) == -np.inf


def test_sbi_gets_the_same_posterior(posterior):
    import torch

    torch.manual_seed(0)
    theirs = posterior.to_sbi().sample((4000,), show_progress_bars=False).numpy()
    np.testing.assert_allclose(theirs.mean(axis=0), normalised(posterior).mean(axis=0), atol=0.04)
    points = theirs[np.abs(theirs).max(axis=1) < 0.99][:50]
    ours = posterior.log_prob(*denormalise(points).T) + np.log(1.5 * 1 * 0.035 * 1)
    density = posterior.to_sbi().log_prob(torch.tensor(points), norm_posterior=False)
    np.testing.assert_allclose(ours, density.detach(), atol=2e-3)


@pytest.mark.parametrize("suffix", [".fits", ".ecsv"])
def test_everything_round_trips(suffix, uncertain, tmp_path):
    prior = stats.norm(np.log10(uncertain.samples["alpha"]).mean(), scale=0.2)
    original = uncertain.with_prior(log_alpha=prior)
    refused = {"reasons": ("σ is large",), "check": False}
    original.subject = replace(original.subject, name="ρ Oph 'A' <b>\n#", **refused)
    original.write(path := tmp_path / f"gap{suffix}")
    copy = PosteriorResult.read(path)
    assert str(copy) == str(original)
    assert np.all(copy.samples == original.samples)
    assert np.all(copy.summary() == original.summary())
    assert np.all(copy.viscous_time.distribution == original.viscous_time.distribution)
    assert np.all(copy.resample(200).samples == original.resample(200).samples)
    assert copy.log_prob(3e-4, 1e-3, 0.06, 0.01) == original.log_prob(3e-4, 1e-3, 0.06, 0.01)
    assert "<b>" not in copy._repr_html_()
    with pytest.raises(FileExistsError):
        original.write(path)
    path.write_bytes(path.read_bytes()[:-40000])
    with pytest.raises(ValueError, match="damaged|truncated"):
        PosteriorResult.read(path)


def test_a_result_outlives_its_model(observation, image_file, tmp_path):
    old = observation.infer_gap(GAP)
    old.subject = replace(old.subject, model_hash="0123abcd")
    old.write(tmp_path / "old.fits")
    copy = PosteriorResult.read(tmp_path / "old.fits")
    assert np.all(copy.K.distribution == old.K.distribution)
    with pytest.raises(ValueError, match="weights of model 0123abcd"):
        copy.resample()
    with pytest.raises(ValueError, match="not a saved posterior"):
        PosteriorResult.read(image_file)


def test_errors_set_the_figures_shown():
    assert interval(0.123, 0.2345, 0.5) == ("0.23", "+0.27", "-0.11")
    assert interval(-3.91, -3.82, -3.7) == ("-3.820", "+0.120", "-0.090")

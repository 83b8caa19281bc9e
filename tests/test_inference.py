import astropy.units as u
import numpy as np
import pytest
import torch
from discs import GAP, GEOMETRY, HOST, SHARED, edited, make_hdu, needs_shared, smooth

from dbnets_astro import DiscObservation, GapModel, OutOfScopeError, example
from dbnets_astro.parameters import RANGES


def test_the_example_planet_is_recovered():
    truth = example.truth()
    posterior = example.observation().infer_gap(truth["r"])
    for name, samples in posterior.samples.items():
        assert np.percentile(samples, 1) < truth[name] < np.percentile(samples, 99)
    assert np.log10(posterior.samples["mass_ratio"]).std() < 0.3
    assert not posterior.is_upper_limit


def test_a_smooth_disc_gives_an_upper_limit():
    posterior = DiscObservation(make_hdu(smooth), **GEOMETRY, **HOST).infer_gap(GAP)
    assert posterior.is_upper_limit
    assert "M_jup (95%, log-uniform prior)" in str(posterior).splitlines()[1]


def test_samples_have_units_and_stay_in_range(posterior):
    samples = posterior.samples
    assert samples.colnames == ["planet_mass", *RANGES]
    assert len(samples) == 5000
    assert samples["planet_mass"].unit == u.M_jup
    assert u.allclose(samples["planet_mass"], samples["mass_ratio"] * u.M_sun)
    assert u.isclose(posterior.radius, GAP)
    for name, (low, high) in RANGES.items():
        assert low <= samples[name].min() < samples[name].max() <= high


def test_the_same_call_gives_the_same_numbers_and_leaves_torchs_seed(observation, posterior):
    state = torch.get_rng_state()
    again = GapModel.default().infer(observation, 0.4 * u.arcsec).samples["mass_ratio"]
    np.testing.assert_allclose(again, posterior.samples["mass_ratio"], rtol=1e-4)
    assert not np.any(observation.infer_gap(GAP, seed=1).samples["mass_ratio"] == again)
    assert torch.equal(state, torch.get_rng_state())


def test_nothing_physical_is_assumed(hdu):
    observation = DiscObservation(hdu, **GEOMETRY)
    with pytest.raises(ValueError, match="distance is needed"):
        observation.infer_gap(GAP)
    posterior = observation.infer_gap(0.4 * u.arcsec)
    assert "planet_mass" not in posterior.samples.colnames + posterior.summary().colnames
    assert "500 to 1500 orbits" in str(posterior)
    with pytest.raises(ValueError, match="give stellar_mass="):
        print(posterior.planet_mass)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"r": 40}, "needs a unit"),
        ({"r": 40 * u.s}, "length or angle"),
        ({"r": -GAP}, "positive"),
        ({"r": GAP, "n_samples": 10**9}, "n_samples"),
        ({"r": GAP, "seed": -1}, "seed"),
    ],
)
def test_bad_arguments_are_explained(options, message, observation):
    with pytest.raises((TypeError, ValueError), match=message):
        observation.infer_gap(**options)


@pytest.mark.parametrize(
    ("image", "options", "r", "message"),
    [
        (lambda h: h, {}, 8, r"beam \(60 x 45 mas\) is too large.*0.25 r"),
        (lambda h: edited(h, BMIN=4e-6), {}, 40, "too elongated"),
        (lambda h: make_hdu(inclination=75), {"inclination": 75 * u.deg}, 40, "75.0 deg.*70 deg"),
        (lambda h: edited(h, RESTFRQ=33e9), {}, 40, "wavelength is 9.08 mm"),
        (lambda h: h, {}, 110, "beyond the emission"),
        (lambda h: h, {}, 400, "the image shows 0%"),
        (lambda h: make_hdu(rms=6e-4), {}, 40, "too faint"),
        (lambda h: make_hdu(lambda r, phi: 0 * r), {}, 40, "beyond the emission"),
    ],
)
def test_input_outside_the_scope_is_refused_unless_forced(image, options, r, message, hdu):
    observation = DiscObservation(image(hdu), **HOST | GEOMETRY | options)
    with pytest.raises(OutOfScopeError, match=message) as refusal:
        observation.infer_gap(r * u.au)
    forced = observation.infer_gap(r * u.au, check=False)
    assert forced.reasons == refusal.value.reasons
    assert forced.reasons[0] in str(forced)
    assert forced.reasons[0] in forced.summary()["reasons"][0]


def test_infer_gaps_runs_each_gap_and_warns_of_refusals(observation, hdu):
    (posterior,) = observation.infer_gaps()
    assert u.isclose(posterior.radius, observation.find_gaps()["r"][0])
    with pytest.warns(UserWarning, match="wavelength"):
        assert DiscObservation(edited(hdu, RESTFRQ=33e9), **GEOMETRY).infer_gaps() == []


@needs_shared
def test_real_images_are_answered_or_refused():
    def observe(name, distance, inclination, angle):
        return DiscObservation.from_fits(
            SHARED / name,
            distance=distance * u.pc,
            inclination=inclination * u.deg,
            position_angle=angle * u.deg,
        )

    assert not observe("dsharp/HD142666.fits", 148, 61.7, 162.2).infer_gap(16 * u.au).reasons
    assert not observe("alma/HD135344B_band6.fits", 135, 17, 62).infer_gap(30 * u.au).is_upper_limit
    with pytest.raises(OutOfScopeError, match=r"beam \(509 x 334 mas\)"):
        observe("alma/HD163296_band7_coarse.fits", 101, 46.7, 133.3).infer_gap(48 * u.au)

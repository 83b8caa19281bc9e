from dataclasses import replace

import astropy.units as u
import numpy as np
import pytest
from discs import (
    GAP,
    GEOMETRY,
    HOST,
    PIXEL,
    RMS,
    SHARED,
    bump,
    gapped,
    make_hdu,
    needs_shared,
    smooth,
    split,
)
from scipy import stats

from dbnets_astro import DiscObservation, GapModel, OutOfScopeError, PosteriorResult, example
from dbnets_astro.engine.checks import Doubts, Opinion, Verdict
from dbnets_astro.gaps import Gap
from dbnets_astro.grouping import Group, group_at, group_gaps
from dbnets_astro.imaging.confidence import confidence
from dbnets_astro.imaging.emission import DustMap
from dbnets_astro.imaging.profile_fit import Observed, fit_profiles
from dbnets_astro.imaging.scenes import Ranges, idealised_scene, realistic_scene
from dbnets_astro.model import DEFAULT_PATH
from dbnets_astro.parameters import R_IN


def galaxy(r, phi):
    return 1e-3 * np.exp(-r / 0.35) * (1 + 0.7 * np.cos(2 * phi - 5 * np.log(r + 0.01)))


def binary(r, phi):
    return 1e-3 * sum(bump(np.abs(r * np.exp(1j * phi) - at), 0, 0.12) for at in (0, 0.55j))


def dust_map(depth, lopsided=0.0):
    r, phi = np.geomspace(1.005 * R_IN, 3, 150)[:, None], np.linspace(-np.pi, np.pi, 32, False)
    ring = depth * bump(r, 1.35, 0.1) * (1 + lopsided * np.cos(phi))
    density = (1 - depth * bump(r, 1, 0.13) + ring) / r
    return DustMap(r[:, 0], density.astype(np.float32), 3e-4, 1e-3, 0.06, 0.01, 1.0, 0.25)


@pytest.mark.parametrize(
    ("profile", "change", "message"),
    [
        (gapped, {"inclination": 20 * u.deg}, "not round once deprojected"),
        (gapped, {"inclination": 70 * u.deg}, "not round once deprojected"),
        (gapped, {"position_angle": 75 * u.deg}, "not round once deprojected"),
        (galaxy, {}, "spiral arms or several sources"),
        (binary, {}, "spiral arms or several sources"),
        (lambda r, phi: smooth(r) * (1 + 6 * bump(r, 0.4, 0.04)), {}, "times the tolerance"),
    ],
)
def test_an_image_that_the_model_cannot_make_is_refused(profile, change, message):
    observation = DiscObservation(make_hdu(profile), **HOST | GEOMETRY | change)
    with pytest.raises(OutOfScopeError, match=message) as refusal:
        observation.infer_gap(GAP)
    assert observation.infer_gap(GAP, check=False, seed=5).reasons == refusal.value.reasons


def test_no_planet_is_claimed_beyond_the_ring():
    posterior = example.observation().infer_gap(1.8 * example.truth()["r"], check=False)
    assert posterior.reasons or posterior.is_upper_limit


def test_without_a_gap_a_planet_must_fit_closely():
    checks = GapModel.default().checks
    opinion = Opinion(5 * np.eye(5)[0], np.ones(3))
    close, loose = (Verdict(Doubts(-5, -5, misfit), opinion, 0.9, False) for misfit in (0.2, 1.2))
    assert not checks.objections(close, 1, in_gap=False)
    assert not checks.objections(loose, 1, in_gap=True)
    assert "no gap at r" in checks.objections(loose, 1, in_gap=False)[0]


@needs_shared
@pytest.mark.parametrize("r", [77, 90, 105, 110])
def test_no_planet_is_claimed_on_a_real_ring_or_beyond_it(r):
    observation = DiscObservation.from_fits(SHARED / "dsharp/Elias24.fits", distance=136 * u.pc)
    posterior = observation.infer_gap(r * u.au, check=False)
    assert posterior.reasons or posterior.is_upper_limit


def test_a_radius_far_from_the_gaps_minimum_is_remarked_on(observation, posterior):
    assert "the mass depends on this r" in str(observation.infer_gap(1.16 * GAP, check=False))
    assert "the mass depends on this r" not in str(posterior)


def test_no_prior_makes_a_planet_where_the_check_allows_only_a_limit():
    limit = DiscObservation(make_hdu(smooth), **HOST | GEOMETRY).infer_gap(GAP)
    heavier = {"log_mass_ratio": stats.norm(-4.4, 0.05)}
    assert "this planet comes from the prior" in str(limit.with_prior(**heavier))
    limit.subject = replace(limit.subject, objections=("it is another planet's",))
    assert not limit.resample().reasons
    with pytest.raises(OutOfScopeError, match="another planet's"):
        limit.with_prior(**heavier)


def test_gaps_are_not_grouped_round_a_planet_that_is_not_found():
    observation = DiscObservation(make_hdu(split), **HOST | GEOMETRY)
    model = GapModel.read(DEFAULT_PATH)
    model.checks.limits = model.checks.limits._replace(misfit=0)  # refuses everything
    with pytest.warns(UserWarning, match="the gap at") as refusals:
        assert observation.infer_gaps(model=model) == []
    assert len(refusals) == 2


def test_a_gap_split_by_a_ring_is_one_planet(tmp_path):
    observation = DiscObservation(make_hdu(split), **HOST | GEOMETRY)
    (planet,) = observation.infer_gaps()
    assert u.allclose(planet.gaps, observation.find_gaps()["r"])
    assert planet.gaps[0] < planet.radius < planet.gaps[1]
    planet.write(tmp_path / "planet.ecsv")
    half = observation.infer_gap(53 * u.au)
    for posterior in (PosteriorResult.read(tmp_path / "planet.ecsv"), half):
        assert "explains the gaps at 5" in posterior.summary()["note"][0]


def test_gaps_are_sorted_among_planets():
    def seen(r, orbit, kind=0):
        gap = Gap(r, 0.1, 0.5, 1.12 * r, 10, False, 0.95 * r, 1.05 * r)
        return gap, Opinion(5 * np.eye(5)[kind], np.full(3, orbit / r))

    cases = seen(6, 9.5, 1), seen(9, 10), seen(11, 10), seen(20, 20), seen(26, 26), seen(50, 90, 1)
    gaps, opinions = zip(*cases, strict=True)
    groups = group_gaps(gaps, opinions, 0)
    assert groups == [(1.12 * 9, (6, 9, 11)), *(Group(r, (r,)) for r in (20, 26, 50))]
    assert group_at(groups, 10, None) == group_at(groups, 6.1, gaps[0]) == groups[0]
    assert group_at(groups, 20, gaps[3]) is None


def test_the_confidence_is_one_for_the_same_disc_and_falls_for_others(rng):
    dust = dust_map(0.9, lopsided=0.8)
    disc = idealised_scene(dust, 0, rng).view().disc
    assert confidence(disc, [dust]) > 0.98
    emptied = replace(dust, density=dust.density * (dust.radius > 1)[:, None])
    assert confidence(disc, [emptied]) < 0.8
    disc.values[:] = rng.standard_normal(disc.values.shape)
    assert confidence(disc, [dust]) < 0.6


@pytest.mark.parametrize("seed", range(4))
def test_the_right_dust_fits_a_realistic_image_and_the_wrong_dust_does_not(seed):
    ranges = Ranges(depth=(0.05, 0.5), beam=(0.03, 0.06), signal_to_noise=(50, 100))
    view = realistic_scene(dust_map(0.9), [], np.random.default_rng(seed), ranges).view()
    right, wrong = (
        min(fit.misfit for fit in fit_profiles(Observed.of(view), [dust_map(depth)] * 6))
        for depth in (0.9, 0.1)
    )
    assert right < 0.3
    assert wrong > 1.5


def test_a_fitted_crescent_lies_where_the_observed_one_does(rng):
    dust = dust_map(0.9, lopsided=0.9)
    ranges = Ranges(depth=(0.1, 0.2), signal_to_noise=(500, 1000), center_error=0, angle_error=0)
    scene = realistic_scene(dust, [], rng, ranges)
    observed = Observed.of(scene.view())
    (fit,) = fit_profiles(observed, [dust])
    made = replace(scene, image=fit.image(scene.position_angle))
    assert np.exp(1j * Observed.of(made.view()).azimuth) == pytest.approx(
        np.exp(1j * observed.azimuth), abs=0.1
    )


def test_the_prediction_resembles_the_image(observation, posterior):
    prediction = posterior.predict()
    table = prediction.profiles
    near = abs(table["r"] / GAP - 1.1) < 0.4
    assert table["models"].shape[1] == len(prediction.images) == 24
    assert u.allclose(table["models"][near, prediction.best], table["observed"][near], rtol=0.25)

    model, residual = prediction.image(), prediction.residual(observation)
    assert u.isclose(DiscObservation(model).beam.major, observation.beam.major, rtol=0.05)
    assert model.unit == residual.unit == observation.data.unit
    outside = np.hypot(*(np.indices(model.shape) - len(model.data) / 2)) > 0.08 * len(model.data)
    assert np.nanstd(residual.data[outside]) < 0.25 * np.nanstd(model.data[outside])
    # On its own WCS, data = model + residual is the observation.
    y, x = np.nonzero(~residual.mask)
    x0, y0 = np.rint(observation.wcs.world_to_pixel(model.wcs.pixel_to_world(x, y))).astype(int)
    missed = (model.data + residual.data)[y, x] - observation.data.data[y0, x0]
    assert missed.std() < RMS + 1e-3 * PIXEL


def test_a_saved_result_keeps_its_confidence_and_can_still_predict(posterior, tmp_path):
    posterior.write(tmp_path / "gap.fits")
    saved = PosteriorResult.read(tmp_path / "gap.fits")
    assert 0.6 < saved.confidence == posterior.confidence < 1
    np.testing.assert_allclose(saved.predict(3).misfits, posterior.predict(3).misfits)


def test_the_solver_can_make_the_prediction(posterior):
    prediction = posterior.predict(simulate=True, shape=(48, 72), orbits=[1, 300])
    assert len(prediction) == 2
    assert prediction.misfits[1] < 0.5 * prediction.misfits[0]
    with pytest.raises(TypeError, match="simulate=True"):
        posterior.predict(orbits=5)
    with pytest.raises(ValueError, match="n_models"):
        posterior.predict(0)


def test_the_emulator_opens_a_deeper_gap_for_a_heavier_planet(rng):
    observed = Observed.of(idealised_scene(dust_map(0.5), 0, rng).view())
    fits = GapModel.default().checks.fits(
        observed, np.array([[q, 0, 0, 0] for q in (-1, -0.4, 0.5)])
    )
    none, shallow, deep = (np.interp(1, fit.dust.radius, fit.dust.contrast) for fit in fits)
    assert 1.1 > none > 0.9 > shallow > 0.1 > deep


def test_the_planets_own_dust_can_be_taken_out():
    plain = dust_map(0.9)
    density = plain.density.copy()
    density[np.abs(plain.radius - 1).argmin(), 15:17] = 500
    held = replace(plain, density=density, mass_ratio=1e-2)
    np.testing.assert_allclose(held.without_planet().density, plain.density)

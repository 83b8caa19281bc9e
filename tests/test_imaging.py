import astropy.units as u
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dbnets_astro.evaluation.synthetic import ORBIT, as_observation
from dbnets_astro.imaging.emission import PIXEL, RADII, SIZE, DustMap, Laws, brightness
from dbnets_astro.imaging.idealised import max_slope
from dbnets_astro.imaging.projection import beam_covariance
from dbnets_astro.imaging.resample import Image, beams_round, cartesian, polar
from dbnets_astro.imaging.scenes import realistic_scene
from dbnets_astro.imaging.telescope import Telescope, observe

R = np.geomspace(0.405, 2.96, 96)
PHI = (np.arange(128) + 0.5) * 2 * np.pi / 128 - np.pi


def dust_map(contrast):
    density = (contrast * np.ones((96, 128)) / R[:, None]).astype(np.float32)
    return DustMap(R, density, 1e-3, 1e-3, 0.05, 0.01, 1.0, 0.25)


def square(values, pixel):
    middle = np.full(2, (len(values) - 1) / 2)
    return Image(values, middle, np.eye(2) / pixel, np.eye(2) * pixel**2)


def moments(image):
    x, y = image.coordinates()
    return np.cov([x.ravel(), y.ravel()], aweights=image.values.ravel().clip(0), bias=True)


@given(st.integers(60, 339), st.integers(60, 339))
def test_coarse_cells_skip_no_pixel(row, column):
    values = np.zeros((400, 400))
    values[row, column] = 1
    image, edges = square(values, 0.01), np.linspace(0, 1.99, 6)
    assert cartesian(image, 1.6, 8).sum() * 0.4**2 == pytest.approx(0.01**2, rel=0.15)
    if 0.4 < np.hypot(row - 199.5, column - 199.5) * 0.01 < 1.8:
        flux = polar(image, edges, 4).sum(axis=1) @ np.diff(edges**2) * np.pi / 4
        assert 0.5 < flux / 0.01**2 < 2


def test_what_the_image_does_not_show_is_nan():
    view = polar(square(np.ones((101, 101)), 0.02), np.array([0.1, 0.9, 1.5, 2.0]), 8)
    np.testing.assert_allclose(view[0], 1)
    assert np.isnan(view[2]).all()


@given(st.floats(0, 1.2), st.floats(0, np.pi), st.floats(0, np.pi), st.floats(0, 0.05))
def test_a_point_is_seen_as_the_beam_plus_the_thickness(inclination, angle, beam_angle, thickness):
    canvas = np.zeros((SIZE, SIZE), np.float32)
    canvas[SIZE // 2, SIZE // 2] = 1
    beam = beam_covariance(0.1, 0.06, beam_angle)
    image = observe(canvas, Telescope(beam, inclination, angle, thickness), None)
    image.values[image.values < 1e-4 * image.values.max()] = 0
    layer = beam_covariance(thickness * np.sin(inclination), 0, angle + np.pi / 2)
    np.testing.assert_allclose(moments(image), beam + layer, atol=1e-4)


def test_noise_has_its_rms_and_averages_down_by_the_number_of_beams(rng):
    beam, canvas = beam_covariance(0.06, 0.04, 1.0), np.zeros((SIZE, SIZE), np.float32)
    images = [observe(canvas, Telescope(beam, noise=2.0), rng) for _ in range(30)]
    assert np.std([image.values for image in images]) == pytest.approx(2.0, rel=0.02)
    edges = np.linspace(1, 3, 101)
    rings = np.array([polar(image, edges, 1)[:, 0] for image in images])
    assert np.std(rings * np.sqrt(beams_round(edges[1:], beam))) == pytest.approx(2.0, rel=0.1)


def test_emission_saturates_with_optical_depth():
    laws = Laws(np.full(len(RADII), 0.5), 1 / RADII)
    canvas = brightness(dust_map(4.0), laws)
    assert canvas[SIZE // 2, SIZE // 2 + 72] == pytest.approx(
        (1 - np.exp(-2)) / (72.5 * PIXEL), 0.01
    )


@pytest.mark.parametrize("sense", [1, -1])
def test_the_planets_azimuth_and_sense_place_a_clump(sense):
    clump = np.exp(-0.5 * (((R[:, None] - 1) / 0.05) ** 2 + ((PHI - 1) / 0.1) ** 2))
    laws = Laws(np.full(len(RADII), 0.01), np.ones(len(RADII)))
    canvas = brightness(dust_map(1 + 9 * clump), laws, azimuth=0.5, sense=sense)
    y, x = np.array(np.unravel_index(canvas.argmax(), canvas.shape)) - (SIZE - 1) / 2
    assert np.arctan2(y, x) == pytest.approx(0.5 + sense, abs=0.04)


def test_the_papers_rule_tells_a_gap_from_a_smooth_disc():
    gap = dust_map(1 - 0.8 * np.exp(-0.5 * ((R[:, None] - 1) / 0.1) ** 2))
    assert (
        max_slope(R, gap.density, 0.01, 1, 0.25)
        > 0
        > max_slope(R, dust_map(1).density, 0.01, 1, 0.25)
    )


@pytest.mark.parametrize("seed", range(6))
def test_training_and_inference_see_the_same_view(seed):
    dust = dust_map(1 + 0.5 * np.sin(8 * R[:, None] + PHI) * (R[:, None] < 1.5))
    scene = realistic_scene(dust, [dust], np.random.default_rng(seed))
    scene = type(scene)(**vars(scene) | {"position_angle": scene.position_angle % np.pi})
    trained, inferred = scene.view(), as_observation(scene).view(scene.radius * ORBIT.to(u.mas))
    np.testing.assert_allclose(inferred.brightness, trained.brightness, atol=2e-3, rtol=2e-3)
    np.testing.assert_allclose(inferred.beam, trained.beam, atol=1e-6)


def test_the_measured_noise_is_what_training_is_told(rng):
    scenes = [realistic_scene(dust_map(1), [], rng) for _ in range(15)]
    ratios = [as_observation(scene).noise.value / scene.noise for scene in scenes]
    np.testing.assert_allclose(np.percentile(ratios, [25, 75]), 1, atol=0.1)

"""The images that a model is trained on: the realistic protocol, broadened on every side."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from ..imaging.emission import RADII, DustMap
from ..imaging.projection import FWHM_PER_SIGMA, sky_from_disc
from ..imaging.scenes import Ranges, Scene, idealised_scene, log_uniform, ramp, realistic_scene
from ..imaging.view import View
from ..scope import Scope

IDEALISED_SHARE = 0.15
BROAD = Ranges(
    depth=(0.005, 5.0),
    temperature_slope=(0.2, 0.8),
    envelope_slope=(-0.5, 1.1),
    envelope_radius=(1.2, 6.0),
    envelope_steepness=(1.5, 7.0),
    max_inclination=73.0,
    max_thickness=2.0,
    beam=(0.014, 0.28),
    beam_ratio=(0.4, 1.0),
    signal_to_noise=(3.0, 1000.0),
)
#: What `BROAD` lets a model answer, a little inside each of its limits.
SCOPE = Scope(
    max_beam=0.25,
    min_beam_ratio=0.4,
    max_inclination=70.0,
    wavelengths=(0.4, 4.0),
    min_signal_to_noise=2.0,
    min_coverage=0.6,
    max_pixel=0.3,
)


def _modulation(rng: Generator) -> NDArray[np.floating]:
    """Radial structure that the simulations lack."""
    factor = np.ones(len(RADII))
    if rng.random() < 0.35:  # the grid's inner edge refills dust that a real disc would lose
        edge = rng.uniform(0.42, 0.6)
        factor *= 1 - rng.random() ** 0.2 * ramp(RADII, 1.3 * edge, edge)
    if rng.random() < 0.4:  # gentle changes of opacity and temperature
        waves = np.outer(np.log(RADII), rng.uniform(2, 20, 5)) + rng.uniform(0, 2 * np.pi, 5)
        factor *= np.exp(rng.uniform(0, 0.06) * np.sin(waves).sum(axis=1))
    return factor


def _add_artefacts(scene: Scene, rng: Generator) -> Scene:
    """CLEAN's bowls and ripples, the image's edges, and masked patches."""
    image = scene.image
    values = image.values.copy()
    bowl, cropped, patched = rng.random(3) < (0.3, 0.3, 0.12)
    if not (bowl or cropped or patched):
        return scene
    east, north = (axis.astype(np.float32) for axis in image.coordinates())
    if bowl:
        r = np.sqrt(east**2 + north**2)
        period = rng.uniform(2, 8) * FWHM_PER_SIGMA * float(np.trace(image.beam) / 2) ** 0.5
        ripple = rng.uniform(0, 0.4) * np.sin(2 * np.pi * (r / period + rng.random()))
        hollow = rng.uniform(-1, 0.3) * np.exp(-((r / rng.uniform(2, 8)) ** 2))
        values += scene.noise * (hollow + ripple)
    if cropped:
        extent = np.linalg.norm(sky_from_disc(scene.inclination, scene.position_angle), axis=1)
        extent = extent if rng.random() < 0.5 else np.ones(2)
        reach = log_uniform(rng, 1.2, 3.6) * extent * rng.uniform(0.85, 1.2, (2, 2))
        for axis, (low, high) in zip((east, north), reach.T, strict=True):
            values[(axis < -low) | (axis > high)] = np.nan
    if patched:
        for _ in range(rng.integers(1, 3)):
            x, y = rng.uniform(-2, 2, 2) * (rng.random() < 0.8)
            values[(east - x) ** 2 + (north - y) ** 2 < rng.uniform(0.1, 0.6) ** 2] = np.nan
    return replace(scene, image=replace(image, values=values))


def _gap_minimum(dust: DustMap) -> float:
    """Where a user might see the gap: its floor, or the middle of a wide one."""
    near = (dust.radius > 0.75) & (dust.radius < 1.25)
    lowest = dust.contrast[near] < 1.02 * dust.contrast[near].min() + 0.01
    return float(np.median(dust.radius[near][lowest]))


def draw_view(dust: DustMap, others: Sequence[DustMap], rng: Generator) -> View:
    """One training view of a map."""
    if rng.random() < IDEALISED_SHARE:
        return idealised_scene(dust, max(rng.uniform(-0.03, 0.22), 0), rng).view()
    ranges = Ranges() if rng.random() < 0.3 else BROAD
    sloppiness = rng.choice([0.3, 1.0, 2.5], p=[0.25, 0.55, 0.2])
    ranges = replace(
        ranges,
        clear=(0.6, 1.6) if rng.random() < 0.7 else (0.75, 1.3),
        center_error=0.1 * min(sloppiness, 1.5),
        angle_error=sloppiness,
        radius_error=0.03 * sloppiness,
    )
    scene = _add_artefacts(realistic_scene(dust, others, rng, ranges, _modulation(rng)), rng)
    radius = scene.radius * (_gap_minimum(dust) if rng.random() < 0.3 else 1)
    return replace(scene, radius=radius, noise=scene.noise * rng.lognormal(0, 0.2)).view()

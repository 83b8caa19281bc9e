"""The images that a model is trained on: the realistic protocol, broadened on every side."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from ..imaging.emission import DustMap
from ..imaging.projection import FWHM_PER_SIGMA, sky_from_disc
from ..imaging.scenes import Ranges, Scene, idealised_scene, log_uniform, realistic_scene
from ..scope import Scope
from . import structure

IDEALISED_SHARE = 0.15
#: How often the planet's own dust is taken out, so that no mass rests on seeing it.
HIDDEN_PLANET_SHARE = 0.7
#: Of the deep gaps, how many have nothing left inside them.
CAVITY_SHARE = 0.15
BROAD = Ranges(
    depth=(0.005, 5.0),
    temperature_slope=(0.2, 0.8),
    envelope_slope=(-0.5, 1.1),
    envelope_radius=(1.1, 6.0),
    envelope_steepness=(1.5, 10.0),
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


def _ranges(orbit: float, rng: Generator) -> Ranges:
    ranges = Ranges() if rng.random() < 0.3 else BROAD
    sloppiness = rng.choice([0.3, 1.0, 2.5], p=[0.25, 0.55, 0.2])
    nearest, furthest = ranges.envelope_radius
    if ranges is BROAD and rng.random() < 0.2:  # without resupply, drift leaves little but the ring
        furthest = 1.6 * max(orbit, 1)
    return replace(
        ranges,
        envelope_radius=(max(orbit, 1) * nearest, furthest),
        clear=(0.6, 1.6) if rng.random() < 0.7 else (0.75, 1.3),
        center_error=0.1 * min(sloppiness, 1.5),
        angle_error=sloppiness,
        radius_error=0.03 * sloppiness,
    )


def draw_scene(
    dust: DustMap, others: Sequence[DustMap], rng: Generator, orbit: float = 1.0
) -> Scene:
    """One training image of a map. With an ``orbit``, its planet lies there and not at r."""
    if rng.random() < HIDDEN_PLANET_SHARE:
        dust = dust.without_planet()
    if orbit == 1 and rng.random() < IDEALISED_SHARE:
        return idealised_scene(dust, max(rng.uniform(-0.03, 0.22), 0), rng)
    if orbit <= 1 and structure.traps_dust(dust) and rng.random() < CAVITY_SHARE:
        # A cavity shows no orbit, so r is the user's guess.
        factor, misplaced = structure.cavity(orbit, rng), rng.lognormal(0, 0.15)
    else:
        factor = structure.modulation(rng)
        misplaced = _gap_minimum(dust) if rng.random() < 0.3 else 1
    dust = structure.with_asymmetries(dust, rng)
    placed = dust if orbit == 1 else dust.moved_to(orbit)
    scene = _add_artefacts(realistic_scene(placed, others, rng, _ranges(orbit, rng), factor), rng)
    radius = scene.radius * misplaced if orbit == 1 else 1.0
    return replace(scene, radius=radius, noise=scene.noise * rng.lognormal(0, 0.2))

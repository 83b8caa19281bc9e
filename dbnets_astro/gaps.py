"""Radial profiles, and the gaps in them as Huang et al. (2018) define them.

Radii and brightnesses here are plain numbers, in the image's own units.
"""

from typing import NamedTuple

import numpy as np

from .arrays import Floats
from .imaging.resample import Image, beams_round, polar, ring_means

#: A gap lies this many σ under its ring, and its ring this many above zero and above the rms.
THRESHOLD = 4.5
#: Interpolation between pixels leaves ripples of up to this fraction in a profile.
_RIPPLE = 0.002
#: A cavity shows no orbit. Simulated rings round one lie near this multiple of the planet's.
RING_OVER_ORBIT = 1.6
_MAX_RINGS = 2048


class Profile(NamedTuple):
    """Azimuthal means."""

    radius: Floats
    brightness: Floats
    #: The noise over the root of the number of beams.
    error: Floats
    beams: Floats


class Gap(NamedTuple):
    """A minimum of the profile, and the ring outside it."""

    r: float
    #: Between the two places where the profile crosses the mean of the gap's and ring's levels.
    width: float
    #: The gap's brightness over the ring's, so that smaller is deeper.
    depth: float
    ring: float
    significance: float
    cavity: bool
    inner_edge: float
    outer_edge: float


def measure_profile(disc: Image, noise: float, reach: float, step: float) -> Profile:
    """The profile of an image in the disc's plane."""
    edges = np.linspace(0, reach, int(np.clip(round(reach / step), 4, _MAX_RINGS)) + 1)
    radius = 0.5 * (edges[1:] + edges[:-1])
    brightness, seen = ring_means(polar(disc, edges, 36))
    depth = max(1, edges[1] / np.sqrt(np.pi * np.trace(disc.beam)))  # beams across a wide ring
    beams = np.maximum(seen * beams_round(radius, disc.beam) * depth, 1)
    return Profile(radius, brightness, np.where(seen > 0, noise / np.sqrt(beams), np.nan), beams)


def _turning_points(values: Floats, error: Floats) -> list[tuple[int, int]]:
    """Each (minimum, next maximum) that differ significantly from their neighbours."""

    def apart(high: int, low: int, sigmas: float) -> bool:
        return bool(values[high] - values[low] > sigmas * np.hypot(error[high], error[low]))

    pairs, low, high, rising = [], 0, 0, False
    for k in range(len(values)):
        if rising:
            high = k if values[k] > values[high] else high
            if apart(high, k, THRESHOLD):
                pairs.append((low, high))
                low, rising = k, False
        else:
            low = k if values[k] + error[k] < values[low] + error[low] else low
            if apart(k, low, THRESHOLD):
                high, rising = k, True
    return [*pairs, (low, high)] if rising else pairs


def _crossing(radius: Floats, values: Floats, level: float, k: int) -> float:
    """Where the profile passes ``level`` between rings ``k`` and ``k + 1``."""
    return float(radius[k] + np.diff(radius)[k] * (level - values[k]) / np.diff(values)[k])


def _middle(radius: Floats, values: Floats, k: int, tolerance: float) -> float:
    """The centre of the trough round ring ``k``, which noise moves less than its minimum."""
    weight = np.maximum(values[k] + tolerance - values, 0)
    run = np.cumsum(weight == 0)
    return float(np.average(radius, weights=weight * (run == run[k])))


def find_gaps(profile: Profile, noise: float) -> list[Gap]:
    """Every significant gap, from the inside out."""
    usable = np.isfinite(profile.brightness)
    radius, values = profile.radius[usable], profile.brightness[usable]
    floor = _RIPPLE * (np.abs(values) + 0.05 * np.abs(values).max(initial=0))
    error = np.hypot(profile.error[usable], floor)
    gaps: list[Gap] = []
    previous = 0
    for low, high in _turning_points(values, error):
        if values[high] < max(THRESHOLD * error[high], noise):
            continue  # a CLEAN ripple, or the sky recovering from a bowl
        contrast = values[high] - values[low]
        level = values[low] + contrast / 2
        ring = _middle(radius, -values, high, 0.1 * contrast + error[high])
        outer = _crossing(radius, values, level, np.flatnonzero(values[:high] < level)[-1])
        above = np.flatnonzero(values[:low] > level)
        cavity = not len(above) and not gaps
        if cavity:
            r, inner = min(ring / RING_OVER_ORBIT, 0.8 * outer), 0.0
        else:
            r = _middle(radius, values, low, 0.05 * contrast + 2 * error[low])
            inner = _crossing(radius, values, level, above[-1]) if len(above) else 0.0
            inner = max(inner, radius[previous])
        significance = contrast / np.hypot(error[high], error[low])
        depth = max(values[low], 0) / values[high]
        gaps.append(Gap(r, outer - inner, depth, ring, significance, cavity, inner, outer))
        previous = high
    return gaps

"""Dress simulated dust with the nuisances that bring it closest to an observed profile.

What is fitted is smooth: the temperature's level and slope; the optical depth's level, slope,
outer taper and inner wall; and a small error in r. So the gap and its rings are the dust's own.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..arrays import Floats
from . import emission
from .emission import DustMap, Laws
from .projection import Matrix, sky_from_disc, transform_covariance
from .resample import Image, beams_round, ring_means
from .telescope import Telescope, observe
from .view import AZIMUTHS, RADII, View

#: The rings that no other planet is allowed to shape.
WINDOW = (RADII > 0.65) & (RADII < 1.55)
_SOURCE = np.geomspace(0.04, 5, 320).astype(np.float32)
_STEP = float(np.log(_SOURCE[1] / _SOURCE[0]))
#: Each nuisance's prior mean and σ, its limits, and its longest step.
_MEAN, _WIDTH, _LOW, _HIGH, _STRIDE = np.transpose(
    [
        (0, 30, -20, 20, 0.7),  # ln T at r
        (0.5, 0.2, 0, 1.2, 0.3),  # its slope
        (-1.7, 2, -6, 2.7, 1),  # ln τ at r
        (1.3, 0.6, -1, 3, 0.5),  # its slope
        (0.9, 0.5, 0, 2.5, 0.3),  # ln of the taper's radius
        (4, 2, 1, 11, 1.5),  # its steepness
        (-0.7, 3, -10, 1, 1.5),  # ln of the step in τ at the inner wall
        (-0.85, 0.25, -1.2, -0.1, 0.1),  # ln of that wall's radius
        (0, 0.08, -0.4, 0.4, 0.04),  # ln of the true orbit over r
    ]
)
_WALL_WIDTH = 0.1
#: The dust's height over its nominal one, and the first guess at ln τ, taken in turn.
THICKNESSES, _DEPTHS = (0.7, 0.15, 1.4), (-2.5, 0.0)
_ITERATIONS = 10


@dataclass(frozen=True)
class Observed:
    """What a fit needs of a `View`, which is little enough to be stored with a result."""

    #: The mean of each ring, and the fraction of it that was seen.
    profile: Floats
    coverage: Floats
    beam: Matrix
    inclination: float
    noise: float
    #: The azimuth of the disc's brighter side.
    azimuth: float
    #: One unit of ``profile``, in the image's own.
    scale: float

    @classmethod
    def of(cls, view: View) -> "Observed":
        """Reduce a view."""
        profile, coverage = ring_means(view.brightness)
        excess = np.nan_to_num(view.brightness - profile[:, None])
        azimuth = _brighter_side(RADII, excess, AZIMUTHS)
        numbers = float(view.inclination), float(view.noise), azimuth, float(view.scale)
        return cls(np.nan_to_num(profile), coverage, view.beam, *numbers)

    @property
    def error(self) -> Floats:
        """The noise in each ring's mean."""
        return self.noise / np.sqrt(np.maximum(self.coverage * beams_round(RADII, self.beam), 1))

    def to_record(self) -> dict[str, Any]:
        """Plain numbers."""
        return {name: np.asarray(value).tolist() for name, value in vars(self).items()}

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> "Observed":
        """The inverse of `to_record`."""
        return cls(**{name: np.asarray(value)[()] for name, value in record.items()})  # type: ignore[arg-type]


def _brighter_side(radius: Floats, values: Floats, azimuths: Floats) -> float:
    return float(np.angle(np.sum(values[(radius > 0.6) & (radius < 2.5)] * np.exp(1j * azimuths))))


def _laws(nuisances: Floats, radius: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """``[..., radius]``: temperature, depth, the taper's exponent, and 1 inside the wall."""
    level, slope, depth, decline, edge, steepness, step, wall, _ = nuisances.T[..., None]
    x = np.log(radius)
    taper = np.minimum(np.exp(steepness * (x - edge)), 30)
    inside = 0.5 + 0.5 * np.tanh((wall - x) / _WALL_WIDTH)
    depth = np.exp(depth - decline * x - taper + step * inside)
    return np.exp(level - slope * x), depth, taper, inside


@dataclass(frozen=True)
class Fit:
    """One dust map, fitted."""

    dust: DustMap
    observed: Observed
    nuisances: Floats
    #: The dust layer's scale height.
    thickness: float
    #: On the view's rings, after the beam.
    profile: Floats
    #: The rms residual in `WINDOW`, over the noise and a tenth of the brightness together.
    misfit: float

    def image(self, position_angle: float) -> Image:
        """The sky image, in units of r and of the image's own brightness."""
        dust, seen = self.dust, self.observed
        temperature, depth, *_ = _laws(self.nuisances, emission.RADII)
        turn = seen.azimuth - _brighter_side(dust.radius, dust.density, dust.azimuth)
        moved = dust.moved_to(float(np.exp(self.nuisances[-1])))
        canvas = emission.brightness(moved, Laws(depth, temperature * seen.scale), turn)
        beam = transform_covariance(sky_from_disc(seen.inclination, position_angle), seen.beam)
        telescope = Telescope(beam, seen.inclination, position_angle, self.thickness)
        return observe(canvas, telescope, np.random.default_rng(0))


def _blur(beam: Matrix) -> Floats:
    """``[source ring, view ring]``: what a beam does to an azimuthal mean.

    Averaged over azimuth, an elliptical Gaussian is a mixture of round ones.
    """
    narrow, wide = np.linalg.eigvalsh(beam)
    source, seen = _SOURCE[:, None], RADII.astype(np.float32)
    total = np.zeros((len(_SOURCE), len(RADII)), np.float32)
    for share in (0.067, 0.5, 0.933):
        variance = float(narrow + share * (wide - narrow)) + (0.01 * seen) ** 2
        bessel = np.sqrt(np.sqrt(1 + (2 * np.pi * source * seen / variance) ** 2))  # e^z / I0(z)
        weight = source**2 / bessel * np.exp(-np.minimum((source - seen) ** 2 / (2 * variance), 40))
        total += weight / (3 * weight.sum(axis=0))
    return total


def _quartiles(dust: DustMap) -> Floats:
    """``[4, source ring]``: the contrast's mean in each quarter of a ring, faintest first."""
    ranked = np.sort(dust.density, axis=1) * dust.radius[:, None] ** dust.sigma_slope
    quarters = np.array_split(ranked, 4, axis=1)
    return np.array([np.interp(_SOURCE, dust.radius, q.mean(axis=1), 1, 1) for q in quarters])


def _emit(nuisances: Floats, contrast: Floats) -> Floats:
    """``[map, 10, source ring]``: the brightness, then its derivative by each nuisance."""
    temperature, depth, taper, inside = _laws(nuisances, _SOURCE)
    position = np.arange(len(_SOURCE), dtype=np.float32) - nuisances[:, -1:, None] / _STEP
    below = np.clip(position, 0, len(_SOURCE) - 2).astype(int)
    low, high = (np.take_along_axis(contrast, below + k, axis=-1) for k in (0, 1))
    dust = low + np.clip(position - below, 0, 1, dtype=np.float32) * (high - low)
    absorbed = -np.expm1(-np.minimum(depth[:, None] * dust, 30))
    brightness = temperature * absorbed.mean(axis=1)
    gain = (temperature * depth)[:, None] * (1 - absorbed)
    by_depth, x = (gain * dust).mean(axis=1), np.log(_SOURCE)
    rows = (
        *(brightness, brightness, -x * brightness, by_depth, -x * by_depth),
        by_depth * taper * nuisances[:, 5:6],
        by_depth * taper * (nuisances[:, 4:5] - x),
        by_depth * inside,
        by_depth * inside * (1 - inside) * nuisances[:, 6:7] * (2 / _WALL_WIDTH),
        (gain * (low - high)).mean(axis=1) / _STEP,
    )
    return np.stack(rows, axis=1)


def fit_profiles(observed: Observed, maps: Sequence[DustMap]) -> list[Fit]:
    """Fit each map to the profile, by damped Gauss-Newton steps."""
    data, seen, turns = observed.profile, observed.coverage > 0, np.arange(len(maps))
    peak = max(np.abs(data[(RADII > 0.65) & (RADII < 2.3)]).max(), 1e-3)
    tolerance = np.hypot(observed.error, 0.1 * (np.abs(data) + 0.2 * peak))
    rings_per_beam = np.sqrt(np.pi * np.trace(observed.beam)) / np.gradient(RADII)
    weight = seen * np.where(WINDOW, 1, 0.1) / (np.maximum(rings_per_beam, 1) * tolerance**2)

    heights = np.multiply(THICKNESSES, np.median([dust.dust_height for dust in maps]))
    smears = heights * np.tan(min(observed.inclination, 1.5))
    blurs = [_blur(observed.beam + np.diag([0, smear**2])) for smear in smears]
    contrast = np.array([_quartiles(dust) for dust in maps], np.float32)

    def through_beam(nuisances: Floats) -> tuple[Floats, Floats]:
        emitted = _emit(nuisances.astype(np.float32), contrast)
        blurred = np.empty((*emitted.shape[:2], len(RADII)))
        for k, blur in enumerate(blurs):
            blurred[k :: len(blurs)] = emitted[k :: len(blurs)] @ blur
        return blurred[:, 0], blurred[:, 1:]

    nuisances = np.tile(_MEAN, (len(maps), 1))
    nuisances[:, 2] = np.take(_DEPTHS, turns, mode="wrap")
    if data[(RADII > 0.35) & (RADII < 0.5)].mean() < 0.2 * peak:
        nuisances[:, 6:8] = -4, -0.6  # start from a cavity
    first = through_beam(nuisances)[0]
    nuisances[:, 0] = np.log((np.abs(data) @ weight + 1e-9) / (first @ weight + 1e-9))
    for _ in range(_ITERATIONS):
        model, slopes = through_beam(nuisances)
        residual = data - model
        # Outside the window, a large residual is another planet's gap.
        robust = weight / (1 + ~WINDOW * (residual / (3 * tolerance)) ** 2)
        weighted = slopes * robust[:, None]
        normal = weighted @ slopes.swapaxes(1, 2) + np.diag(_WIDTH**-2 + 0.5 * _STRIDE**-2)
        pull = np.vecdot(weighted, residual[:, None]) + (_MEAN - nuisances) / _WIDTH**2
        step = np.linalg.solve(normal, pull[..., None])[..., 0]
        step /= np.maximum(np.abs(step / _STRIDE).max(axis=1, keepdims=True), 1)
        nuisances = np.clip(nuisances + step, _LOW, _HIGH)

    models, judged = through_beam(nuisances)[0], WINDOW & seen
    misfits = np.sqrt(((data - models) / tolerance) ** 2 @ judged / max(judged.sum(), 1))
    misfits += 0 if judged.any() else np.inf
    return [
        Fit(maps[k], observed, nuisances[k], heights[k % len(heights)], models[k], misfits[k])
        for k in range(len(maps))
    ]

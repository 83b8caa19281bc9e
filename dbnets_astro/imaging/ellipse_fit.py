"""Fit a disc's centre, inclination and position angle.

The model is any axisymmetric profile, projected and convolved with the beam. It is linear
in the profile, so each Gauss-Newton step solves for that and for the geometry together.
Pixels are weighted by the local scatter about the model, so that an arc or a vortex, which
no such model fits, loses its pull.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import fft, linalg, ndimage, special
from threadpoolctl import threadpool_limits

from ..arrays import Floats
from .locate import Source
from .projection import beam_area, sky_from_disc
from .resample import Image, cartesian

#: The order of the parameters. ``squash`` is -ln cos i; ``smear`` is the extra variance along
#: the minor axis that a thick dust layer adds.
EAST, NORTH, SQUASH, ANGLE, SMEAR = range(5)
_MAX_SQUASH = 2.6
#: A planet's wakes distort a disc's axis ratio by about this much, whatever the noise.
_OUT_OF_ROUND = 0.005


@dataclass(frozen=True)
class Fit:
    """Centre (east, north), inclination and position angle in radians, and their 1σ errors."""

    values: Floats
    errors: Floats


class _Field:
    """The image on a square grid, smoothed until that grid resolves its beam."""

    def __init__(self, sky: Image, center: Floats, reach: float, size: int) -> None:
        narrowest = np.sqrt(np.linalg.eigvalsh(sky.beam)[0])
        self.size = size = int(min(size, max(32, 16 * np.ceil(reach / (6 * narrowest)))))
        self.center, self.cell = center.copy(), 2 * reach / size
        axis = self.cell * (np.arange(size) - (size - 1) / 2)
        self.points = np.array(np.meshgrid(axis + center[0], axis + center[1]))
        fine = cartesian(sky.in_coordinates(np.eye(2), center), reach, 2 * size)
        blur = np.sqrt(max((0.9 * self.cell) ** 2 - narrowest**2, 0))
        seen = np.isfinite(fine)
        smooth, share = (
            ndimage.gaussian_filter(array, 2 * blur / self.cell, mode="nearest")
            .reshape(size, 2, size, 2)
            .mean(axis=(1, 3))
            for array in (np.where(seen, fine, 0), seen.astype(float))
        )
        self.seen = share > 0.99
        self.values = smooth / max(np.abs(smooth).max(), np.finfo(float).tiny)
        self.beam = sky.sampled_beam + np.eye(2) * (blur**2 + self.cell**2 / 12)
        self.width = float(np.sqrt(np.linalg.eigvalsh(self.beam)[0]))

        k = 2 * np.pi * fft.fftfreq(size, self.cell)
        self.k = np.array(np.meshgrid(np.abs(k[: size // 2 + 1]), k))
        self.transfer = np.exp(-0.5 * np.einsum("i...,ij,j...", self.k, self.beam, self.k))
        step = max(1.2 * self.width, reach / 72)
        self.radii = np.arange(0.5 * step, reach, step)
        self.baselines = np.linspace(0, 1.5 * np.pi / self.cell, 16 * size)
        rings = special.j0(np.outer(self.radii, self.baselines)) * self.radii[:, None] * step
        soften = np.exp(-0.5 * (0.55 * step * self.baselines) ** 2)
        self.rings = (2 * np.pi / self.cell**2 * rings * soften).astype(np.float32)

    def in_disc(self, p: Floats) -> NDArray[np.complexfloating]:
        """Each pixel's position in the disc's plane."""
        offsets = self.points.reshape(2, -1) - p[:2, None]
        major, minor = sky_from_disc(0, p[ANGLE]).T @ offsets
        return np.asarray(major + 1j * minor * np.exp(p[SQUASH]))

    def images(self, visibilities: Floats, p: Floats) -> Floats:
        """``[n, pixel]`` sky images of ``[n, baseline]`` axisymmetric sources."""
        major, minor = np.einsum("ij,i...->j...", sky_from_disc(0, p[ANGLE]), self.k)
        where = np.hypot(major, minor * np.exp(-max(p[SQUASH], -0.05))) / self.baselines[1]
        index = where.astype(np.intp)
        fraction = (where - index).astype(np.float32)
        offset = p[:2] - self.center + self.cell * (self.size - 1) / 2
        phase = np.einsum("i,i...", offset, self.k)
        optics = self.transfer * np.exp(-0.5 * p[SMEAR] * minor**2 - 1j * phase)
        lower = visibilities.take(index, axis=1)
        spectra = lower + fraction * (visibilities.take(index + 1, axis=1) - lower)
        sky = fft.irfft2(spectra * optics.astype(np.complex64), (self.size, self.size))
        return np.asarray(sky.reshape(len(visibilities), -1))

    def scatter(self, residual: Floats) -> Floats:
        """The local variance of the residuals, never taken as less than the typical one."""
        power = np.where(self.seen, residual.reshape(self.seen.shape), 0) ** 2
        local = ndimage.gaussian_filter(power, 3 * self.width / self.cell)
        return np.asarray(np.maximum(local, 1.5 * np.median(local[self.seen]) + 1e-8))

    def weights(self, residual: Floats, p: Floats) -> Floats:
        """One over the scatter. A ring with an arc on it is distrusted all the way round."""
        local = self.scatter(residual)
        ring = (np.abs(self.in_disc(p)) / self.width).astype(np.intp)
        round_ring = np.bincount(ring, local.ravel()) / np.maximum(np.bincount(ring), 1)
        local = np.maximum(local, 0.5 * round_ring[ring].reshape(local.shape))
        return np.asarray(self.seen / np.sqrt(local), np.float32).ravel()


def _solve_profile(basis: Floats, data: Floats, weights: Floats) -> tuple[Floats, Floats, Any]:
    """The best profile, slightly smoothed; the weighted basis; and its normal matrix, factored."""
    weighted, identity = basis * weights, np.eye(len(basis))
    normal = (weighted @ weighted.T).astype(float)
    bend = np.diff(identity, 2, axis=0)
    normal += 1e-4 * np.median(np.diag(normal)) * (bend.T @ bend + 1e-3 * identity)
    factor = linalg.cho_factor(normal + np.diag(1e-5 * np.diag(normal) + 1e-12))
    return (
        linalg.cho_solve(factor, weighted @ (data * weights)).astype(np.float32),
        weighted,
        factor,
    )


def _misfit(field: _Field, p: Floats) -> float:
    """The mean log scatter, capped so that an arc counts by its area and not its brightness."""
    basis, data, weights = field.images(field.rings, p), field.values.ravel(), field.seen.ravel()
    for _ in range(5):
        model = _solve_profile(basis, data, weights.astype(np.float32))[0] @ basis
        scatter = field.scatter(data - model)
        weights = (field.seen / np.sqrt(scatter)).ravel()
    return float(np.log(np.minimum(scatter, 12 * scatter.min()))[field.seen].mean())


def _refine(field: _Field, p: Floats, free: NDArray[np.bool_], steps: int) -> tuple[Floats, Floats]:
    """The parameters that a descent from ``p`` reaches, and their errors."""
    data = field.values.ravel().astype(np.float32)
    reach = field.radii[-1]
    scale = np.array([field.width, field.width, field.width / reach, 0.1, field.width**2])
    per_beam = beam_area(field.beam) / field.cell**2
    weights = field.seen.ravel().astype(np.float32)
    for step in range(steps):
        basis = field.images(field.rings, p)
        for _ in range(1 + 2 * (step == 0)):
            profile, weighted, factor = _solve_profile(basis, data, weights)
            model, used = profile @ basis, weights
            weights = field.weights(data - model, p)

        source = (profile @ field.rings)[None]
        nudges = 0.02 * np.diag(scale)[free]
        slopes = np.array([field.images(source, p + d)[0] - model for d in nudges]) * (used / 0.02)
        slopes = slopes - linalg.cho_solve(factor, weighted @ slopes.T).T @ weighted
        residual = (data - model) * used
        variance = per_beam * float(residual @ residual) / field.seen.sum()
        # The prior on the smear is about one beam, in variance; the others have none to speak of.
        prior = np.array([1e-4, 1e-4, 1e-6, 1e-2, 1.0])[free]
        covariance = np.linalg.inv(slopes @ slopes.T / variance + np.diag(prior))
        pull = np.array([0, 0, 0, 0, p[SMEAR] / scale[SMEAR]])[free]
        move = covariance @ (slopes @ residual / variance - pull)
        errors = np.sqrt(np.diag(covariance))
        p = p.copy()
        p[free] += scale[free] * move / max(1, np.abs(move).max() / 3)
        if p[SQUASH] < 0 and free[ANGLE]:
            p[SQUASH], p[ANGLE], p[SMEAR] = -p[SQUASH], p[ANGLE] + np.pi / 2, 0
        p[SQUASH] = np.clip(p[SQUASH], 0, _MAX_SQUASH) if free[SQUASH] else p[SQUASH]
        p[SMEAR] = max(p[SMEAR], 0)
        if step and np.all((np.abs(move) < 0.15 * errors + 0.003)[:-1]):
            break
    uncertainty = np.zeros(5)
    uncertainty[free] = errors * scale[free]
    return p, uncertainty


def _ellipse(center: Floats, moments: Floats) -> Floats:
    sizes, directions = np.linalg.eigh(moments)
    squash, angle = 0.5 * np.log(sizes[1] / sizes[0]), np.arctan2(*directions[:, 1])
    return np.r_[center, squash, angle, 0]


def _landmarks(field: _Field, outline: Floats) -> list[Floats]:
    """Other places to start from, since an arc drags the outline: the peak and the largest hole."""
    points = field.points
    starts = [np.r_[points.reshape(2, -1)[:, np.argmax(field.values)], outline[2:]]]
    holes = []
    for level in (0.03, 0.06, 0.12, 0.25, 0.5):
        bright = field.values > level
        labels, count = ndimage.label(ndimage.binary_fill_holes(bright) & ~bright)
        holes += [labels == np.argmax(np.bincount(labels[labels > 0]))] if count else []
    if holes and (hole := max(holes, key=np.sum)).sum() > 12:
        moments = np.cov(points[:, hole]) + np.eye(2) * field.cell**2 / 12
        starts.append(_ellipse(points[:, hole].mean(axis=1), moments))
    return starts


@threadpool_limits.wrap(limits=1, user_api="blas")  # on matrices this small, threads only wait
def fit_geometry(sky: Image, source: Source, given: Floats) -> Fit:
    """Fit those of (east, north, inclination, position angle) that are NaN in ``given``."""
    known = np.array([*given[:2], -np.log(np.cos(given[2])), given[3], np.nan])
    free = np.isnan(known)
    p = np.where(free, _ellipse(source.center, source.moments), known)
    margin = 3 * np.sqrt(np.linalg.eigvalsh(sky.beam)[1])
    reach = 1.2 * (source.extent + np.hypot(*(p[:2] - source.center))) + margin
    field = _Field(sky, p[:2], reach, 128)
    starts = [_refine(_Field(sky, p[:2], reach, 48), p, free, 12)[0]]
    starts += [np.where(free, start, known) for start in _landmarks(field, p)]
    fits = [_refine(field, start, free, 10) for start in starts]
    p, errors = min(fits, key=lambda fit: _misfit(field, fit[0]))
    errors[SQUASH] = np.hypot(errors[SQUASH], _OUT_OF_ROUND)
    errors[ANGLE] = np.hypot(errors[ANGLE], _OUT_OF_ROUND / (2 * max(p[SQUASH], 1e-3)))

    tilts = np.arccos(np.exp(-np.clip(p[SQUASH] + errors[SQUASH] * np.array([0, -1, 1]), 0, None)))
    return Fit(
        np.where(free[:4], [*p[:2], tilts[0], p[ANGLE] % np.pi], given),
        np.array([*errors[:2], np.abs(tilts - tilts[0]).max(), min(errors[ANGLE], np.pi / 2)]),
    )

"""The one resampler behind polar views, deprojected images and radial profiles.

Every output cell is the mean of bilinear samples no more than a pixel apart, so no pixel
is skipped however coarse the cells are. NaN marks what was not seen, in and out.
"""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from numba import njit
from numpy.typing import ArrayLike, NDArray

from ..arrays import Floats
from .projection import Matrix, beam_area, transform_covariance


@dataclass(frozen=True)
class Image:
    """Pixels and their beam, in some linear coordinates (x, y)."""

    #: ``[row, column]``
    values: Floats
    #: The (column, row) at which x = y = 0.
    origin: Floats
    #: (column, row) = ``origin + to_pixel @ (x, y)``
    to_pixel: Matrix
    #: The beam's covariance in (x, y).
    beam: Matrix

    def in_coordinates(self, old_from_new: Matrix, center: ArrayLike = (0, 0)) -> "Image":
        """The same pixels, in coordinates for which old = ``center + old_from_new @ new``."""
        return Image(
            self.values,
            self.origin + self.to_pixel @ np.asarray(center),
            self.to_pixel @ old_from_new,
            transform_covariance(np.linalg.inv(old_from_new), self.beam),
        )

    @property
    def pixel_size(self) -> float:
        """The least distance in (x, y) that crosses a whole pixel."""
        return float(1 / np.linalg.norm(self.to_pixel, 2))

    @property
    def sampled_beam(self) -> Matrix:
        """The beam, with the blur that bilinear sampling adds."""
        return self.beam + transform_covariance(np.linalg.inv(self.to_pixel), np.eye(2) / 6)

    def coordinates(self) -> tuple[Floats, Floats]:
        """x and y of every pixel."""
        rows, columns = np.ogrid[: self.values.shape[0], : self.values.shape[1]]
        (a, b), (c, d) = np.linalg.inv(self.to_pixel)
        columns, rows = columns - self.origin[0], rows - self.origin[1]
        return a * columns + b * rows, c * columns + d * rows

    def cut_out(self, radius: float) -> "Image":
        """The pixels that cover a circle about the origin, without reading any."""
        reach = radius * np.linalg.norm(self.to_pixel, axis=1) + 2
        low = np.clip(np.floor(self.origin - reach), 0, self.values.shape[::-1]).astype(int)
        high = np.clip(np.ceil(self.origin + reach) + 1, 0, self.values.shape[::-1]).astype(int)
        values = self.values[low[1] : high[1], low[0] : high[0]]
        return replace(self, values=values, origin=self.origin - low)

    def binned(self, resolution: float) -> "Image":
        """Pixels averaged in blocks no larger than ``resolution``, and the beam that leaves."""
        from_pixel = np.linalg.inv(self.to_pixel)
        factor = np.clip(resolution // np.linalg.norm(from_pixel, axis=0), 1, None).astype(int)
        rows, columns = np.array(self.values.shape) // factor[::-1]
        blocks = self.values[: rows * factor[1], : columns * factor[0]]
        values = blocks.astype(np.float32)
        if factor.max() > 1:
            values = values.reshape(rows, factor[1], columns * factor[0]).mean(axis=1)
            values = values.reshape(rows, columns, factor[0]).mean(axis=2)
        return Image(
            values,
            (self.origin - (factor - 1) / 2) / factor,
            self.to_pixel / factor[:, None],
            self.beam + transform_covariance(from_pixel, np.diag((factor**2 - 1) / 12)),
        )


@njit(cache=True, nogil=True)
def _accumulate(
    values: Floats, affine: Matrix, points: Floats, cells: NDArray[np.intp], count: int
) -> Floats:
    """Each cell's sum of the bilinear samples that are finite, their number, and all it tried."""
    totals = np.zeros((count, 3))
    last_row, last_column = values.shape[0] - 1, values.shape[1] - 1
    (a, b, x0), (c, d, y0) = affine[0], affine[1]
    for k in range(len(cells)):
        x, y = x0 + a * points[0, k] + b * points[1, k], y0 + c * points[0, k] + d * points[1, k]
        totals[cells[k], 2] += 1
        if 0 <= x < last_column and 0 <= y < last_row:
            i, j = int(y), int(x)
            low = values[i, j] + (x - j) * (values[i, j + 1] - values[i, j])
            high = values[i + 1, j] + (x - j) * (values[i + 1, j + 1] - values[i + 1, j])
            value = low + (y - i) * (high - low)
            if np.isfinite(value):
                totals[cells[k], 0] += value
                totals[cells[k], 1] += 1
    return totals


def _average(image: Image, points: Floats, cells: NDArray[np.intp], count: int) -> Floats:
    """The mean of the samples in each cell of which at least half was seen."""
    affine = np.column_stack([image.to_pixel, image.origin])
    values = np.ascontiguousarray(image.values)
    total, seen, tried = _accumulate(values, affine, points, cells, count).T
    return np.where(2 * seen >= tried, total / np.maximum(seen, 1), np.nan)


def _centres(count: int) -> Floats:
    return (np.arange(count) + 0.5) / count


@lru_cache(maxsize=16)
def _polar_points(
    edges: tuple[float, ...], n_phi: int, step: float
) -> tuple[Floats, NDArray[np.intp]]:
    points, cells = [], []
    for ring, (inner, outer) in enumerate(zip(edges[:-1], edges[1:], strict=True)):
        per_cell = int(np.ceil(2 * np.pi * outer / (n_phi * step)))
        phi = 2 * np.pi * _centres(n_phi * per_cell)
        radii = inner + (outer - inner) * _centres(int(np.ceil((outer - inner) / step)))
        points.append(np.outer(radii, np.exp(1j * phi)).ravel())
        cells.append(np.tile(ring * n_phi + np.arange(len(phi)) // per_cell, len(radii)))
    xy = np.concatenate(points)
    return np.array([xy.real, xy.imag], np.float32), np.concatenate(cells)


def polar(image: Image, edges: Floats, n_phi: int) -> Floats:
    """``[r, phi]`` means between these radii; φ runs from the x axis towards y."""
    image = image.cut_out(edges[-1]).binned(0.7 * float(np.median(np.diff(edges))))
    step = 2 ** (np.floor(3 * np.log2(image.pixel_size) + 1e-6) / 3)  # few values, to reuse points
    points, cells = _polar_points(tuple(edges), n_phi, step)
    return _average(image, points, cells, (len(edges) - 1) * n_phi).reshape(-1, n_phi)


def cartesian(image: Image, half_width: float, size: int) -> Floats:
    """``[y, x]`` means on a square of ``size`` cells a side, centred on the origin."""
    cell = 2 * half_width / size
    image = image.cut_out(np.sqrt(2) * half_width).binned(cell / 2)
    per_cell = int(np.ceil(cell / image.pixel_size - 1e-6))
    axis = half_width * (2 * _centres(size * per_cell) - 1)
    index = np.arange(size * per_cell) // per_cell
    points = np.reshape(np.meshgrid(axis, axis), (2, -1)).astype(np.float32)
    cells = np.add.outer(index * size, index).ravel()
    return _average(image, points, cells, size**2).reshape(size, size)


def ring_means(view: Floats) -> tuple[Floats, Floats]:
    """The mean of each ring of a `polar` array, and the fraction of it that was seen."""
    seen = np.isfinite(view).sum(axis=1)
    mean = np.where(seen > 0, np.nansum(view, axis=1) / np.maximum(seen, 1), np.nan)
    return mean, seen / view.shape[1]


def beams_round(radius: Floats, beam: Matrix) -> Floats:
    """How many independent beams lie along each circle; at least one.

    The mean of noise with the beam's own correlation has a variance of rms² over this.
    """
    phi = 2 * np.pi * _centres(32)
    along = np.array([np.cos(phi), np.sin(phi)])
    across = np.sqrt(2 * np.pi * np.einsum("ip,ij,jp->p", along, beam, along))
    return np.maximum(2 * np.pi * radius / np.mean(beam_area(beam) / across), 1.0)

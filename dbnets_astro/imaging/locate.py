"""Find the disc in a field, tell it from its neighbours, and measure the noise round it."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from ..arrays import Floats
from .projection import beam_area
from .resample import Image, polar, ring_means

#: Fainter detached patches than this many σ may be the disc's own outskirts, and are kept.
_NEIGHBOUR = 12.0
_MAD = 0.6745  # the median of |x| for a unit Gaussian


@dataclass(frozen=True)
class Source:
    """The detected emission of the disc, in the image's coordinates."""

    center: Floats
    #: Second moments of its outline, filled in.
    moments: Floats
    #: The distance from `center` to its furthest part.
    extent: float
    #: The (x, y, radius) of each other source nearby.
    neighbours: list[tuple[float, float, float]]


def strided(image: Image, size: int) -> Image:
    """Every n-th pixel, so that at most ``size`` a side are read. The noise is unchanged."""
    step = np.ceil(np.array(image.values.shape[::-1]) / size).clip(1).astype(int)
    values = np.array(image.values[:: step[1], :: step[0]], np.float32)
    return Image(values, image.origin / step, image.to_pixel / step[:, None], image.beam)


def _local_noise(values: Floats) -> Floats:
    """The rms across a field, from its negative pixels, which no source contributes to."""
    negative = values < 0
    floor = 2e-4 * np.nanmax(values)
    if negative.sum() < 20:
        return np.full(values.shape, floor)
    overall = np.median(-values[negative]) / _MAD
    window = max(values.shape) // 5 + 1
    power = ndimage.uniform_filter(np.where(negative, values, 0) ** 2, window)
    share = ndimage.uniform_filter(negative.astype(np.float32), window)
    return np.asarray(np.sqrt((np.abs(power) + 0.02 * overall**2) / (np.abs(share) + 0.02)) + floor)


def _segments(field: Image) -> tuple[NDArray[np.integer], Floats]:
    """Connected emission, after smoothing by the beam, and its signal-to-noise ratio."""
    width = np.sqrt(np.diag(field.to_pixel @ field.beam @ field.to_pixel.T))[::-1]
    seen = np.isfinite(field.values)
    smooth = ndimage.gaussian_filter(np.where(seen, field.values, 0), width, truncate=3)
    smooth[~seen] = np.nan
    ratio = np.nan_to_num(smooth / _local_noise(smooth))
    labels, _ = ndimage.label(ratio > 3)
    real = np.unique(labels[ratio > 5.5])
    return np.searchsorted(np.r_[0, real], labels) * np.isin(labels, real), ratio


def _gather(labels: NDArray[np.integer], x: Floats, y: Floats, first: int, beam: float) -> set[int]:
    """The segments that belong with ``first``: those round it, within it, or curved about it."""
    parts = {
        k: (x[box][labels[box] == k] + 1j * y[box][labels[box] == k])
        for k, box in enumerate(ndimage.find_objects(labels), 1)
    }

    def sweep(points: NDArray[np.complexfloating], about: complex) -> float:
        """The fraction of the directions from ``about`` in which there are points."""
        return len(np.unique((np.angle(points - about) * 18 / np.pi).astype(int))) / 35

    members = {first}
    for _ in range(3):
        disc = np.concatenate([parts[k] for k in members])
        middle = complex(disc.real.min() + disc.real.max(), disc.imag.min() + disc.imag.max()) / 2
        reach = np.abs(disc - middle).max()
        for k, points in parts.items():
            own = points.mean()
            radial = np.abs(points - middle)
            length = np.abs(points - own).max()
            arc = length > 5 * beam and np.ptp(radial) < 0.8 * length
            within = radial.mean() < reach and sweep(disc, own) > 0.3
            if within or arc or sweep(points, middle) > 0.35:
                members.add(k)
    return members


def find_source(image: Image, near: Floats | None) -> Source | None:
    """The disc at ``near`` or, of the large or resolved sources, the one nearest the origin."""
    field = strided(image, 768)
    if not np.nanmax(field.values, initial=0) > 0:
        return None
    labels, ratio = _segments(field)
    if not labels.any():
        return None
    x, y = field.coordinates()
    found = labels > 0
    # A bright point source spreads its wings widely, so count what is near each peak.
    peak = np.zeros(labels.max() + 1)
    np.maximum.at(peak, labels[found], ratio[found])
    size = np.bincount(labels[found], ratio[found] > 0.03 * peak[labels[found]])
    target = (0, 0) if near is None else near
    distance = np.hypot(x - target[0], y - target[1])
    beams = size / abs(np.linalg.det(field.to_pixel)) / beam_area(image.beam)
    large = (size >= 0.3 * size.max()) | ((beams > 12) & (peak > _NEIGHBOUR))
    eligible = found & large[labels] if near is None else found
    first = int(labels[eligible][np.argmin(distance[eligible])])

    beam = float(np.sqrt(np.linalg.eigvalsh(image.beam)[1]))
    members = _gather(labels, x, y, first, beam)
    inside = np.isin(labels, list(members))
    filled = ndimage.binary_fill_holes(inside)
    points = np.array([x[filled], y[filled]])
    center = points.mean(axis=1)
    extent = float(np.hypot(*(points - center[:, None])).max()) + field.pixel_size

    neighbours, disc = [], points[0] + 1j * points[1]
    for k, box in enumerate(ndimage.find_objects(labels), 1):
        if k not in members and peak[k] > _NEIGHBOUR:
            own = (x[box] + 1j * y[box])[labels[box] == k]
            middle = own.mean()
            radius = np.abs(own - middle).max() + beam + field.pixel_size
            neighbours.append((middle.real, middle.imag, min(radius, np.abs(disc - middle).min())))
    moments = np.cov(points, bias=True) + np.eye(2) * field.pixel_size**2 / 12
    return Source(center, moments, extent, neighbours)


def clear_round(image: Image, source: Source) -> None:
    """Blank, in place, the other sources and any zeros that pad a noisy image."""
    near = image.in_coordinates(np.eye(2), source.center).cut_out(4 * source.extent).values
    zero = near == 0
    if zero.mean() > 0.01:
        if np.sum(near < 0) > 0.01 * np.sum(near > 0):
            near[ndimage.binary_opening(zero, np.ones((3, 3)))] = np.nan
        elif ndimage.label(zero)[1] + ndimage.label(near > 0)[1] > 12:
            raise ValueError(
                "the image's faint pixels have been clipped to zero, which distorts its gaps and "
                "hides its noise; give the image as it was before clipping"
            )
    for x, y, radius in source.neighbours:
        patch = image.in_coordinates(np.eye(2), (x, y)).cut_out(radius)
        patch.values[np.hypot(*patch.coordinates()) < radius] = np.nan


def measure_noise(disc: Image, extent: float) -> float:
    """The rms about the azimuthal mean, in the fainter parts of a disc and the sky round it.

    ``disc`` is in the disc's plane. This needs no empty sky, and ignores the distant parts
    of an image, where a primary-beam correction has raised the noise.
    """
    sky_pixels = replace(disc, to_pixel=np.eye(2) * np.linalg.norm(disc.to_pixel, 2))
    reach = max(1.5 * extent, 18 * np.sqrt(beam_area(disc.beam)))
    box = sky_pixels.cut_out(reach)
    patch = strided(replace(box, to_pixel=disc.to_pixel), 512)
    radius = np.hypot(*patch.coordinates())
    seen = np.isfinite(patch.values) & (patch.values != 0)
    if not seen.any():
        return 0.0
    edges = np.linspace(0, min(radius.max(), reach), 129)
    profile = ring_means(polar(disc, edges, 8))[0]
    model = np.interp(radius, 0.5 * (edges[1:] + edges[:-1]), np.nan_to_num(profile), right=0)
    faint = seen & (model <= max(np.quantile(model[seen], 0.25), 0) + 1e-30)
    rough = np.median(np.abs(patch.values - model)[faint]) / _MAD
    faint |= seen & (model < rough)
    return float(np.median(np.abs(patch.values - model)[faint]) / _MAD)


def is_resolved(sky: Image, source: Source) -> bool:
    """Whether the source's flux is clearly more than its peak over one beam."""
    patch = strided(sky.in_coordinates(np.eye(2), source.center).cut_out(source.extent), 512)
    inside = np.hypot(*patch.coordinates()) <= source.extent
    values = np.nan_to_num(patch.values[inside])
    beams = values.sum() / abs(np.linalg.det(patch.to_pixel)) / beam_area(sky.beam)
    return bool(beams > 1.3 * values.max())

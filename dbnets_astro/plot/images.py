"""An observation: on the sky, face-on, and as a radial profile."""

from collections.abc import Sequence
from typing import Any

import astropy.units as u
import numpy as np
from astropy.visualization import AsinhStretch, ImageNormalize
from numpy.typing import NDArray

from ..imaging.resample import Image
from ..observation import DiscObservation
from .common import BLUE, Canvas, canvas, unit_label

_CIRCLE = np.array([np.cos(np.linspace(0, 2 * np.pi, 200)), np.sin(np.linspace(0, 2 * np.pi, 200))])
_ORBIT = {"color": "white", "linestyle": "--", "linewidth": 0.9}


def _stretch(values: NDArray[np.floating]) -> ImageNormalize:
    """Linear up to the outer disc's brightness, and logarithmic above it."""
    outer, peak = np.nanpercentile(values, [80, 99.8])
    return ImageNormalize(vmin=0, vmax=peak, stretch=AsinhStretch(np.clip(outer / peak, 0.02, 0.4)))


def _orbits(observation: DiscObservation, r: u.Quantity | None) -> list[u.Quantity]:
    return [] if r is None else [observation.angle_of(radius) for radius in np.atleast_1d(r)]


def _patch(observation: DiscObservation, orbits: Sequence[u.Quantity] = ()) -> Image:
    return observation.sky.cut_out(1.15 * max([observation.extent, *orbits]).value)


def sky_stretch(observation: DiscObservation) -> ImageNormalize:
    """The colour scale of `image`."""
    return _stretch(_patch(observation).values)


def image(
    observation: DiscObservation, r: u.Quantity | None = None, figure: Canvas | None = None
) -> Canvas:
    """The image on its WCS, with the beam and the orbits at ``r``."""
    figure, sky = canvas(figure, 6.4, 5), observation.sky
    orbits = _orbits(observation, r)
    patch = _patch(observation, orbits)
    x, y = np.rint(sky.origin - patch.origin).astype(int)
    axes = figure.add_subplot(projection=observation.wcs[y:, x:])
    aspect = np.divide(*np.linalg.norm(sky.to_pixel, axis=1))
    shown = axes.imshow(patch.values, "inferno", sky_stretch(observation), aspect=aspect)
    axes.set_autoscale_on(False)
    for orbit in orbits:
        ellipse = patch.to_pixel @ observation.geometry.projection @ _CIRCLE * orbit.value
        axes.plot(*(ellipse + patch.origin[:, None]), **_ORBIT)
    variances, directions = np.linalg.eigh(patch.beam)
    outline = patch.to_pixel @ (directions * np.sqrt(2 * np.log(2) * variances)) @ _CIRCLE
    axes.fill(*(outline + 1.5 * np.abs(outline).max() + 0.03 * len(patch.values)), color="white")
    for coordinate in axes.coords:
        coordinate.set_ticks(number=3)
        coordinate.set_ticklabel(size=8, exclude_overlapping=True)
        coordinate.set_axislabel(
            coordinate.default_label.split(".")[-1].upper().replace("DEC", "Dec")
        )
    axes.set_title(observation.name, parse_math=False)
    figure.colorbar(shown, ax=axes, label=unit_label(observation.noise.unit), shrink=0.8)
    return figure


def deprojected(
    observation: DiscObservation, r: u.Quantity | None = None, figure: Canvas | None = None
) -> Canvas:
    """The disc seen face-on, with the orbits at ``r``."""
    figure, disc = canvas(figure, 6.2, 5), observation.deproject()
    reach, unit = disc.wcs.wcs.cdelt[0] * len(disc.data) / 2, disc.wcs.wcs.cunit[0]
    axes = figure.add_subplot()
    box = (-reach, reach, -reach, reach)
    shown = axes.imshow(disc.data, "inferno", _stretch(disc.data), origin="lower", extent=box)
    for orbit in _orbits(observation, r):
        axes.plot(*(observation.radius_of(orbit).value * _CIRCLE), **_ORBIT)
    axes.set(xlabel=f"major axis [{unit_label(unit)}]", ylabel=f"minor axis [{unit_label(unit)}]")
    axes.set_title("deprojected")
    figure.colorbar(shown, ax=axes, label=unit_label(disc.unit), shrink=0.8)
    return figure


def profile(
    observation: DiscObservation, r: u.Quantity | None = None, figure: Canvas | None = None
) -> Canvas:
    """The radial profile and its error, with the gaps found and the orbits at ``r``."""
    figure = canvas(figure, 7, 4)
    draw_profile(figure.add_subplot(), observation, r)
    return figure


def draw_profile(axes: Any, observation: DiscObservation, r: u.Quantity | None) -> None:
    """`profile`, on these axes."""
    table = observation.radial_profile()
    radius, mean, error = (table[name].value for name in ("r", "intensity", "error"))
    axes.plot(radius, mean, color=BLUE)
    axes.fill_between(radius, mean - error, mean + error, color=BLUE, alpha=0.25, linewidth=0)
    for k, gap in enumerate(observation.find_gaps()):
        edges = gap["inner_edge"].value, gap["outer_edge"].value
        axes.axvspan(*edges, color="0.88", zorder=0, label=None if k else "gap or cavity")
    for k, orbit in enumerate(_orbits(observation, r)):
        where = observation.radius_of(orbit).value
        axes.axvline(where, color="0.3", linestyle="--", label=None if k else "orbit")
    peak = max(np.nanmax(mean), 10 * np.nanmedian(error))
    axes.set_yscale("log")
    axes.set_ylim(max(np.nanmedian(error), 1e-3 * peak), 1.5 * peak)
    axes.set_xlim(0, radius[-1])
    axes.set_xlabel(f"r [{unit_label(table['r'].unit)}]")
    axes.set_ylabel(f"intensity [{unit_label(table['intensity'].unit)}]")
    if axes.get_legend_handles_labels()[0]:
        axes.legend(frameon=False, loc="upper right")

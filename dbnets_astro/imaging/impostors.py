"""Images that must not get a planet's mass."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.random import Generator
from scipy.ndimage import gaussian_filter1d
from scipy.signal import find_peaks

from ..arrays import Floats
from .emission import DustMap, canvas_coordinates
from .projection import sky_from_disc
from .scenes import Ranges, Scene, draw_inclination, draw_telescope, log_uniform
from .telescope import observe


def minima(dust: DustMap) -> tuple[Floats, Floats]:
    """Radii of the dips in the dust: those that straddle the orbit, and the secondary gaps."""
    level = np.log(gaussian_filter1d(dust.contrast, 0.015 / np.diff(np.log(dust.radius))[0]) + 0.05)
    radii = dust.radius[find_peaks(-level, prominence=0.1)[0]]
    own = np.abs(radii - 1) < max(3 * dust.aspect_ratio, 3 * np.cbrt(dust.mass_ratio / 3))
    return radii[own], radii[~own & (radii > 0.45) & (radii < 2.5)]


def misaligned(scene: Scene, rng: Generator) -> Scene:
    """The scene with its inclination, position angle or centre badly wrong."""
    if rng.random() < 0.15:
        miss = log_uniform(rng, 0.2, 0.8) * np.exp(2j * np.pi * rng.random())
        return replace(scene, image=scene.image.in_coordinates(np.eye(2), (miss.real, miss.imag)))
    true = sky_from_disc(scene.inclination, scene.position_angle)
    while True:
        tilt, turn = np.radians(rng.uniform((15, 25), (45, 90)) * rng.choice([-1, 1], 2))
        tilted, turned = ((1, 0), (0, 1), (1, 1))[rng.choice(3, p=(0.5, 0.35, 0.15))]
        given = abs(scene.inclination + tilted * tilt), scene.position_angle + turned * turn
        stretch = np.linalg.cond(np.linalg.solve(sky_from_disc(*given), true))
        if given[0] < np.radians(75) and stretch > 1.15:
            return replace(scene, inclination=given[0], position_angle=given[1])


def _galaxy(rng: Generator, armed: bool) -> Floats:
    log_r, turns, _ = canvas_coordinates()
    r = np.exp(log_r)
    body = np.exp(-np.minimum((r / log_uniform(rng, 0.5, 2.5)) ** rng.uniform(0.7, 2.5), 30))
    bulge = log_uniform(rng, 0.05, 3) * np.exp(-np.minimum((r / rng.uniform(0.1, 0.5)) ** 2, 30))
    arms = int(rng.choice([1, 2, 3, 4], p=(0.1, 0.65, 0.15, 0.1)))
    winding = float(rng.choice([-1, 1]) / np.tan(np.radians(log_uniform(rng, 8, 50))))
    phase = 2 * np.pi * (turns + rng.random()) + winding * (log_r if rng.random() < 0.7 else r)
    ridge = (0.5 + 0.5 * np.cos(arms * phase)) ** int(rng.choice([1, 1, 2, 4]))
    return np.asarray(bulge + body * (1 + armed * log_uniform(rng, 0.7, 20) * ridge))


def _blobs(places: Sequence[complex], sizes: Floats, rng: Generator) -> Floats:
    log_r, turns, _ = canvas_coordinates()
    x, y = (np.exp(log_r) * along(2 * np.pi * turns) for along in (np.cos, np.sin))
    canvas = np.zeros_like(x)
    for place, size in zip(places, sizes.tolist(), strict=True):
        square = ((x - place.real) ** 2 + ((y - place.imag) * rng.uniform(0.5, 2)) ** 2) / size**2
        fall = square ** float(rng.choice([0.5, 1, 1, 2]))
        canvas += log_uniform(rng, 0.15, 1) * np.exp(-np.minimum(fall, 30))
    return canvas


def _binary(rng: Generator) -> Floats:
    """Two sources, centred on one of them or somewhere between."""
    separation = log_uniform(rng, 0.7, 3.2)
    along = separation * complex(np.exp(2j * np.pi * rng.random()))
    share = rng.choice([0, 0.5, rng.uniform(0, 0.5)]).item()
    sizes = separation * log_uniform(rng, 0.07, 0.4) * rng.uniform(0.6, 1.2, 2)
    return _blobs([-share * along, (1 - share) * along], sizes, rng)


def _clumps(rng: Generator) -> Floats:
    count = rng.integers(3, 7)
    places = rng.normal(0, rng.uniform(0.7, 1.4), (count, 2)) @ [1, 1j]
    return _blobs(places.tolist(), rng.uniform(0.15, 0.8, count), rng)


#: "smooth" is "spiral" without its arms, and no impostor: it could be a disc with no planet.
SOURCES: dict[str, Callable[[Generator], Floats]] = {
    "smooth": partial(_galaxy, armed=False),
    "spiral": partial(_galaxy, armed=True),
    "binary": _binary,
    "clumps": _clumps,
}


def other_source(kind: str, rng: Generator, ranges: Ranges) -> Scene:
    """An image of one of the `SOURCES`, none of which is a ringed disc."""
    canvas, (log_r, *_) = SOURCES[kind](rng), canvas_coordinates()
    level = float(np.percentile(canvas[::3, ::3][np.abs(log_r[::3, ::3]) < 0.6], 90))
    level = max(level, 0.03 * float(canvas.max()))
    telescope = draw_telescope(rng, ranges, draw_inclination(rng, ranges), 0.0, level)
    image = observe(canvas, telescope, rng)
    return Scene(image, 1.0, telescope.inclination, telescope.position_angle, telescope.noise)

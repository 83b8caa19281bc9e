"""Synthetic observations: the paper's idealised ones, and realistic ones drawn at random."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..parameters import R_IN
from .emission import PIXEL, RADII, DustMap, Laws, brightness, idealised_laws
from .projection import FWHM_PER_SIGMA, beam_axes, beam_covariance
from .resample import Image
from .telescope import Telescope, observe
from .view import View, polar_view

Range = tuple[float, float]

#: The beams at which the paper tests, for `idealised_scene`.
PAPER_BEAMS = (0.0, 0.1, 0.15, 0.2)


@dataclass(frozen=True)
class Scene:
    """A sky image in units of r_p, with what a user would say about it, errors and all."""

    #: Its origin is the centre that the user gives.
    image: Image
    radius: float
    inclination: float
    position_angle: float
    noise: float

    def view(self) -> View:
        """What a network is shown."""
        return polar_view(
            self.image, self.radius, self.inclination, self.position_angle, self.noise
        )


@dataclass(frozen=True)
class Ranges:
    """What a realistic scene is drawn from. The defaults are the frozen *realistic protocol*."""

    depth: Range = (0.01, 3.0)
    temperature_slope: Range = (0.25, 0.75)
    envelope_slope: Range = (0.0, 1.0)
    envelope_radius: Range = (1.4, 4.0)
    envelope_steepness: Range = (2.0, 6.0)
    max_inclination: float = 70.0
    max_thickness: float = 1.5
    beam: Range = (0.02, 0.2)
    beam_ratio: Range = (0.6, 1.0)
    signal_to_noise: Range = (5.0, 100.0)
    #: Other gaps leave this band alone.
    clear: Range = (0.6, 1.6)
    center_error: float = 0.1
    angle_error: float = 1.0
    radius_error: float = 0.03


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    """One draw."""
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def ramp(x: NDArray[np.floating], zero: float, one: float) -> NDArray[np.floating]:
    """A smooth step from 0 at ``zero`` to 1 at ``one``."""
    return np.asarray(np.sin(0.5 * np.pi * np.clip((x - zero) / (one - zero), 0, 1)) ** 2)


def idealised_scene(dust: DustMap, beam: float, rng: np.random.Generator) -> Scene:
    """An image like the paper's: 128 pixels a side, face-on and free of noise.

    ``beam`` is a σ. The least it can be is a FWHM of one pixel.
    """
    sigma = max(beam, 3 * PIXEL / FWHM_PER_SIGMA)
    canvas = brightness(dust, idealised_laws(dust), rng.uniform(0, 2 * np.pi))
    image = observe(canvas, Telescope(beam_covariance(sigma, sigma, 0), stride=3), rng)
    return Scene(image, 1.0, 0.0, 0.0, 0.0)


def _other_gap(other: DustMap, clear: Range, rng: np.random.Generator) -> NDArray[np.floating]:
    """Another run's gap and rings, moved to an orbit outside ``clear``."""
    orbits = (0.25, clear[0] / 1.1) if rng.random() < 0.5 else (clear[1] * 1.1, 3.2)
    x = RADII / log_uniform(rng, *orbits)
    weight = ramp(x, 0.45, 0.6) * ramp(x, 2.8, 2.0)
    weight *= ramp(RADII, clear[0], clear[0] / 1.1) + ramp(RADII, clear[1], clear[1] * 1.1)
    return np.asarray(1 + weight * (np.interp(x, other.radius, other.contrast) - 1))


def draw_inclination(rng: np.random.Generator, ranges: Ranges) -> float:
    """In radians, uniform in its cosine."""
    return float(np.arccos(rng.uniform(np.cos(np.radians(ranges.max_inclination)), 1)))


def draw_telescope(
    rng: np.random.Generator, ranges: Ranges, inclination: float, height: float, level: float
) -> Telescope:
    """A beam, an angle and a noise, for dust of this nominal ``height`` and brightness."""
    major = log_uniform(rng, *ranges.beam)
    minor = major * rng.uniform(*ranges.beam_ratio)
    return Telescope(
        beam=beam_covariance(major, minor, rng.uniform(0, np.pi)),
        inclination=inclination,
        position_angle=rng.uniform(0, np.pi),
        thickness=rng.uniform(0, ranges.max_thickness) * height,
        noise=level / log_uniform(rng, *ranges.signal_to_noise),
        stride=max(1, int(minor * rng.uniform(0.5, 1.0) / PIXEL)),
    )


def realistic_scene(
    dust: DustMap,
    others: Sequence[DustMap],
    rng: np.random.Generator,
    ranges: Ranges = Ranges(),  # noqa: B008 - it is frozen
    modulation: NDArray[np.floating] | float = 1.0,
) -> Scene:
    """An image of ``dust`` with every nuisance drawn afresh.

    ``others`` lend their gaps, and ``modulation`` multiplies the dust on `RADII`.
    """
    inclination = draw_inclination(rng, ranges)
    edge, steepness = rng.uniform(*ranges.envelope_radius), rng.uniform(*ranges.envelope_steepness)
    depth = log_uniform(rng, *ranges.depth) / np.cos(inclination) * modulation
    depth = depth * RADII ** -(dust.sigma_slope + rng.uniform(*ranges.envelope_slope))
    depth *= np.exp(np.maximum(edge**-steepness - (RADII / edge) ** steepness, -40))
    depth[RADII < R_IN] *= rng.random()
    if others and rng.random() < 0.5:
        for k in rng.integers(len(others), size=rng.integers(1, 3)):
            depth *= _other_gap(others[k], ranges.clear, rng)
    laws = Laws(depth, RADII ** -rng.uniform(*ranges.temperature_slope))

    telescope = draw_telescope(
        rng, ranges, inclination, dust.dust_height, laws.brightness_at_planet
    )
    major = beam_axes(telescope.beam)[0]
    canvas = brightness(dust, laws, rng.uniform(0, 2 * np.pi), int(rng.choice([-1, 1])))
    miss = rng.normal(0, ranges.center_error * FWHM_PER_SIGMA * major, 2)
    tilt, turn = rng.normal(0, np.radians(ranges.angle_error), 2)
    return Scene(
        image=observe(canvas, telescope, rng).in_coordinates(np.eye(2), miss),
        radius=1 + rng.normal(0, ranges.radius_error),
        inclination=abs(inclination + tilt),
        position_angle=telescope.position_angle + turn,
        noise=telescope.noise,
    )

"""The square, face-on image that the network of Ruzza et al. (2025) reads, and its augmentation."""

import numpy as np
from scipy import ndimage

from ..arrays import Floats
from ..parameters import R_IN
from .projection import beam_axes, sky_from_disc, transform_covariance
from .resample import cartesian
from .view import View

SIZE, REACH, MAX_BEAM = 128, 4.0, 0.2
_PIXEL = 2 * REACH / SIZE
_RADIUS = _PIXEL * np.hypot(*(np.indices((SIZE, SIZE)) - (SIZE - 1) / 2))
_SHIFT, _NOISE, _EDGES = 0.01 * SIZE, 0.1, (2.0, 4.0)


def face_on(view: View) -> Floats:
    """``[y, x]`` over ±4 r, blank where the observation does not reach."""
    return np.nan_to_num(cartesian(view.disc, REACH, SIZE) / view.scale).astype(np.float32)


def beam_size(view: View) -> float:
    """σ of the beam's major axis on the sky, over r."""
    beam = transform_covariance(sky_from_disc(view.inclination, 0), view.disc.beam)
    return beam_axes(beam)[0]


def standardise(image: Floats) -> Floats:
    """Blank inside the simulations' inner edge, with a mean of 0 and a deviation of 1."""
    image = image * (_RADIUS > R_IN)
    return np.asarray((image - image.mean()) / (image.std() or 1), np.float32)


def augment(image: Floats, rng: np.random.Generator) -> tuple[Floats, float]:
    """A sharp `face_on` image shifted, turned, made noisy, cut off and blurred; and its beam."""
    turn, middle = np.exp(2j * np.pi * rng.random()), np.full(2, (SIZE - 1) / 2)
    rotation = np.array([[turn.real, -turn.imag], [turn.imag, turn.real]])
    offset = middle + rng.uniform(-_SHIFT, _SHIFT, 2) - rotation @ middle
    moved = ndimage.affine_transform(image / image.std(), rotation, offset, order=1)
    moved += _NOISE * rng.standard_normal(moved.shape, np.float32)
    moved *= rng.uniform(*_EDGES) > _RADIUS
    beam = rng.uniform(0, MAX_BEAM)
    return standardise(ndimage.gaussian_filter(moved, beam / _PIXEL, mode="constant")), beam

"""What an interferometer makes of a disc.

The beam and the dust layer's thickness are both Gaussian blurs in the disc's plane, so the
canvas is never resampled: on the sky it is an image whose pixels are not square.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from .emission import PIXEL, SIZE
from .projection import Matrix, sky_from_disc, transform_covariance
from .resample import Image


@dataclass(frozen=True)
class Telescope:
    """One way of seeing a disc. Lengths are in r_p and angles in radians."""

    #: The beam's covariance on the sky.
    beam: Matrix
    inclination: float = 0.0
    position_angle: float = 0.0
    #: The dust layer's scale height.
    thickness: float = 0.0
    #: The rms of the noise, which is correlated over the beam.
    noise: float = 0.0
    #: Keep one canvas pixel in this many.
    stride: int = 1


def observe(canvas: NDArray[np.floating], telescope: Telescope, rng: np.random.Generator) -> Image:
    """The sky image of a canvas, with its origin at the star."""
    to_disc = np.linalg.inv(sky_from_disc(telescope.inclination, telescope.position_angle))
    beam = transform_covariance(to_disc, telescope.beam).astype(np.float32)
    k = (2 * np.pi * fft.fftfreq(SIZE, PIXEL)).astype(np.float32)
    kx_max, ky_max = np.sqrt(20 * np.diag(np.linalg.inv(beam)))  # the beam erases the rest
    rows = np.flatnonzero(np.abs(k) < ky_max)
    kx, ky = k[(k >= 0) & (k < kx_max)], k[rows, None]
    exponent = 0.5 * (beam[0, 0] * kx**2 + beam[1, 1] * ky**2) + beam[0, 1] * kx * ky
    transfer = np.exp(-np.minimum(exponent, 25))
    smear = np.float32(telescope.thickness * np.tan(telescope.inclination))

    spectrum = np.zeros((SIZE, len(kx)), np.complex64)
    seen = fft.fft(fft.rfft(canvas)[:, : len(kx)], axis=0)[rows]
    seen *= transfer * np.exp(-np.minimum(0.5 * (smear * ky) ** 2, 25))
    if telescope.noise:
        # A synthesised image's noise has the beam as its autocorrelation.
        white = rng.standard_normal((*transfer.shape, 2), np.float32).view(np.complex64)[..., 0]
        white[:, 0] *= np.sqrt(2)  # the inverse transform keeps half of this column's power
        power = 4 * transfer.sum() - 2 * transfer[:, 0].sum()
        seen += white * np.sqrt(transfer) * np.float32(telescope.noise * SIZE**2 / np.sqrt(power))
    spectrum[rows] = seen

    kept = slice((telescope.stride - 1) // 2, None, telescope.stride)
    values = fft.irfft(fft.ifft(spectrum, axis=0)[kept], SIZE)[:, kept]
    origin = np.full(2, ((SIZE - 1) / 2 - kept.start) / telescope.stride)
    return Image(values, origin, to_disc / (PIXEL * telescope.stride), telescope.beam)

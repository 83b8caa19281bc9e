"""Lossy storage of a dust map in a few kilobytes.

The azimuthal mean is kept on its own, to `MEAN_STEP` dex. The asymmetries are kept as
quantised azimuthal modes of log(Σ + `SOFTENING`): in the logarithm a bright clump does not
ring through the faint parts of its own orbit. The quantum is refined until the decoded
map is within `TOLERANCE` of the original's peak, at a beam of `BEAM`.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from ..arrays import Floats

MEAN_STEP = 0.002
SOFTENING = 0.1
BEAM = 0.03
TOLERANCE = 0.018
COARSEST_QUANTUM = 0.003


class Encoded(NamedTuple):
    """One or more maps, as integers."""

    #: ``[..., r]``: differences along r of log10 of the azimuthal mean, in `MEAN_STEP`.
    mean: NDArray[np.int16]
    #: ``[..., m - 1, real or imaginary, r]``, in units of the quantum.
    modes: NDArray[np.int32]
    #: ``[...]``
    quantum: NDArray[np.float64]


def smooth(radius: Floats, density: Floats) -> Floats:
    """A polar map at a beam of `BEAM`."""
    n_phi = density.shape[-1]
    along = np.exp(-0.5 * (np.arange(n_phi // 2 + 1) * BEAM / radius[:, None]) ** 2)
    across = radius * np.exp(-0.5 * ((radius[:, None] - radius) / BEAM) ** 2)
    across /= across.sum(axis=1, keepdims=True)
    return np.asarray(np.einsum("ij,jk", across, fft.irfft(fft.rfft(density) * along, n_phi)))


def decode(encoded: Encoded, n_phi: int) -> NDArray[np.float32]:
    """``[..., r, phi]`` densities."""
    mean = 10 ** (MEAN_STEP * np.cumsum(encoded.mean, axis=-1))[..., None]
    modes = encoded.modes[..., 0, :] + 1j * encoded.modes[..., 1, :]
    modes = np.swapaxes(modes, -1, -2) * np.asarray(encoded.quantum)[..., None, None]
    spectrum = np.concatenate([np.zeros_like(mean), modes], axis=-1).astype(np.complex64)
    pattern = np.exp(fft.irfft(spectrum, n_phi, norm="forward"))
    pattern *= (mean + SOFTENING) / pattern.mean(axis=-1, keepdims=True)
    density = np.maximum(pattern - SOFTENING, 1e-3 * np.minimum(mean, 1))
    return np.asarray(density * (mean / density.mean(axis=-1, keepdims=True)), np.float32)


def encode(radius: Floats, density: Floats) -> Encoded:
    """Encode one ``[r, phi]`` map."""
    density = density.astype(float)
    mean = np.diff(np.rint(np.log10(density.mean(axis=1)) / MEAN_STEP), prepend=0).astype(np.int16)
    spectrum = fft.rfft(np.log(density + SOFTENING), norm="forward")[:, 1:].T
    modes = np.stack([spectrum.real, spectrum.imag], axis=1)
    allowed = TOLERANCE * smooth(radius, density).max()
    for quantum in COARSEST_QUANTUM * 0.7 ** np.arange(25):
        # Rounding down more often than up makes long runs of zeros, which compress well.
        counts = np.trunc(modes / quantum + 0.35 * np.sign(modes)).astype(np.int32)
        encoded = Encoded(mean, counts, quantum)
        if np.abs(smooth(radius, decode(encoded, density.shape[1]) - density)).max() <= allowed:
            break
    return encoded

"""A disc being evolved: its grid, its initial state and its clock."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...errors import SolverError
from ..grids import R_IN, face_radii, outer_radius
from . import zones
from .layout import DUST, DUST_FLUX_R, GAS, GHOSTS, POTENTIAL, RING, SCRATCH_ROWS, VR, Rings, U
from .simd import PAD, padded_zeros

SOFTENING = 0.6


@dataclass(frozen=True)
class DiscParameters:
    """The planet and the gas disc."""

    mass_ratio: float
    alpha: float
    aspect_ratio: float
    sigma_slope: float
    flaring: float


def _rings(p: DiscParameters, n_r: int, n_phi: int) -> Rings:
    faces = face_radii(p.mass_ratio, n_r, GHOSTS + 1)[:-1]
    centres = 0.5 * (faces[1:] + faces[:-1])
    r, face, h2 = centres[1:], faces[1:-1], p.aspect_ratio**2
    rings = np.zeros(len(r), RING)
    rings["r"], rings["r_face"] = r, face
    rings["dr"], rings["dr_face"] = np.diff(faces)[1:], np.diff(centres)
    rings["dx"], rings["area"] = 2 * np.pi * r / n_phi, r * rings["dr"]
    for suffix, radius in (("", r), ("_face", face)):
        rings["omega" + suffix], rings["l" + suffix] = radius**-1.5, radius**0.5
        rings["nu" + suffix] = p.alpha * h2 * radius ** (2 * p.flaring + 0.5)
    rings["sound2"] = h2 * r ** (2 * p.flaring - 1)
    rings["orbit"] = r**-0.5 - r * np.sqrt(1 + p.mass_ratio)

    taper, r_out = 1.15 ** (2 / 3), outer_radius(p.mass_ratio)
    inner = (R_IN * taper - r) / (R_IN * taper - R_IN)
    outer = (r - r_out / taper) / (r_out - r_out / taper)
    rings["damping"] = np.maximum(np.maximum(inner, outer), 0) ** 2 * r**-1.5 / 0.3

    support = h2 * r ** (2 * p.flaring) * (2 * p.flaring - 1 - p.sigma_slope)
    rings["sigma0"] = r**-p.sigma_slope
    rings["u0"] = r**-0.5 * (np.sqrt(1 + support) - 1)
    rings["vr0"] = -3 * (2 * p.flaring + 1 - p.sigma_slope) * rings["nu_face"] / face
    return rings


def _potential(p: DiscParameters, r: NDArray[np.float64], n_phi: int) -> NDArray[np.float64]:
    """Φ = -q / sqrt(d² + (0.6 h)²) + q r cos φ, ghost columns included."""
    cos = np.cos(-np.pi + (np.arange(-PAD, n_phi + PAD) + 0.5) * 2 * np.pi / n_phi)
    x = np.outer(r, cos)
    softened = np.sqrt(r[:, None] ** 2 + 1 - 2 * x + (SOFTENING * p.aspect_ratio) ** 2)
    return np.asarray(p.mass_ratio * (x - 1 / softened))


class Disc:
    """Gas and dust round a planet, from the unperturbed start onwards."""

    def __init__(
        self,
        parameters: DiscParameters,
        stokes: NDArray[np.float64],
        shape: tuple[int, int],
        courant: float,
    ) -> None:
        n_r, self._n_phi = shape
        self._courant = courant
        self._stokes = stokes
        self._rings = _rings(parameters, *shape)
        self._scratch = padded_zeros(DUST_FLUX_R + 2 * len(stokes), SCRATCH_ROWS, self._n_phi)
        self._state = padded_zeros(DUST + len(stokes), n_r + 2 * GHOSTS, self._n_phi)
        potential = _potential(parameters, self._rings["r"], self._n_phi)
        self._state[POTENTIAL, :, : potential.shape[1]] = potential
        self._state[VR] = self._rings["vr0"][:, None]
        self._state[U] = self._rings["u0"][:, None]
        self._state[GAS:] = self._rings["sigma0"][:, None]
        self._rings["pull"] = np.abs(np.gradient(potential, axis=0)).max(axis=1) / self._rings["dr"]
        self.time = 0.0
        self.ring_updates = 0
        #: Mass of the gas and of each dust species that has come in through the edges.
        self.inflow = np.zeros(1 + len(stokes))

    @property
    def radius(self) -> NDArray[np.float64]:
        """Cell centres."""
        return np.array(self._rings["r"][GHOSTS:-GHOSTS])

    @property
    def densities(self) -> NDArray[np.float32]:
        """``[fluid, r, phi]``: the gas, then each dust species."""
        return self._state[GAS:, GHOSTS:-GHOSTS, PAD : PAD + self._n_phi].copy()

    def evolve_to(self, time: float) -> None:
        """Run on until ``time``, in units of 1/Ω_p."""
        while self.time < time:
            # The planet appears at once, so at first the flow changes within a cycle.
            until = min(time, self.time + np.clip(0.5 * self.time, 0.1, 30.0))
            self._evolve_in_zones(until - self.time, longest=0.02 + 0.1 * self.time)
            self.time = until

    def _evolve_in_zones(self, duration: float, longest: float) -> None:
        n, inside = self._n_phi, slice(GHOSTS, -GHOSTS)
        rates = np.empty(len(self._rings))
        zones.measure_rates(self._state, self._rings, n, self._courant, rates)
        layout, copied, owned = zones.lay_out(zones.choose_levels(rates[inside]))
        state, rings = padded_zeros(len(self._state), len(copied), n), self._rings[copied]
        np.take(self._state, copied, axis=1, out=state, mode="clip")
        crossed = np.zeros((len(layout), 2, 2 + len(self._stokes)))
        updates = zones.advance(
            state, self._scratch, rings, layout, crossed, self._stokes, n,
            self._courant, duration, longest,
        )  # fmt: skip
        self._state[:, inside], self._rings[inside] = state[:, owned], rings[owned]
        if updates < 0 or not np.isfinite(self._state[:, :, PAD : PAD + n]).all():
            raise SolverError(
                f"the flow blew up near orbit {self.time / (2 * np.pi):.0f}; "
                f"try a Courant number below {self._courant:g}"
            )
        self.ring_updates += updates
        self.inflow += (crossed[0, 0, 1:] - crossed[-1, 1, 1:]) * 2 * np.pi / n

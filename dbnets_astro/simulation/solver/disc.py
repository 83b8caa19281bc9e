"""A disc being evolved: its grid, its initial state and its clock."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...errors import SolverError
from ...parameters import R_IN, outer_radius
from ..grids import face_radii, refined_width
from . import zones
from .layout import DUST, DUST_FLUX_R, GAS, GHOSTS, POTENTIAL, RING, SCRATCH_ROWS, VR, Rings, U
from .planets import fill_potential, on_orbits
from .simd import PAD, padded_zeros


@dataclass(frozen=True)
class DiscParameters:
    """The planet and the gas disc."""

    mass_ratio: float
    alpha: float
    aspect_ratio: float
    sigma_slope: float
    flaring: float
    #: The mass ratio and radius of each further planet.
    companions: tuple[tuple[float, float], ...] = ()


def _rings(p: DiscParameters, n_r: int) -> Rings:
    faces = face_radii(p.mass_ratio, n_r, GHOSTS + 1)[:-1]
    centres = 0.5 * (faces[1:] + faces[:-1])
    r, face, h2 = centres[1:], faces[1:-1], p.aspect_ratio**2
    rings = np.zeros(len(r), RING)
    rings["r"], rings["r_face"] = r, face
    rings["dr"], rings["dr_face"] = np.diff(faces)[1:], np.diff(centres)
    rings["area"] = r * rings["dr"]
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


def _divide(rings: Rings, cells: NDArray[np.int64]) -> None:
    rings["cells"], rings["dx"] = cells, 2 * np.pi * rings["r"] / cells


def _azimuths(p: DiscParameters, r: NDArray[np.float64], n_phi: int) -> NDArray[np.int64]:
    """The cells in each ring: twice ``n_phi`` in the blocks that reach the refined band."""
    block = zones.blocks(len(r))
    near = np.abs(r - 1) < refined_width(p.mass_ratio, p.aspect_ratio, (len(r), n_phi))
    return np.where(np.isin(block, block[near]), 2 * n_phi, n_phi)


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
        self._rings = _rings(parameters, n_r)
        self._cells = _azimuths(parameters, self.radius, self._n_phi)
        _divide(self._rings, np.pad(self._cells, GHOSTS, "edge"))
        widest, rows = self._cells.max(), n_r + 2 * GHOSTS
        self._scratch = padded_zeros(DUST_FLUX_R + 2 * len(stokes), SCRATCH_ROWS, widest)
        self._state = padded_zeros(DUST + len(stokes), rows, widest)
        self._state[VR] = self._rings["vr0"][:, None]
        self._state[U] = self._rings["u0"][:, None]
        self._state[GAS:] = self._rings["sigma0"][:, None]
        bodies = np.array([(parameters.mass_ratio, 1.0), *parameters.companions])
        self._planets = on_orbits(bodies, parameters.aspect_ratio, parameters.flaring)
        potential = self._state[POTENTIAL]
        fill_potential(potential, self._scratch[0, 0], self._rings, widest, self._planets, 0.0)
        self._rings["pull"] = np.abs(np.gradient(potential, axis=0)).max(axis=1) / self._rings["dr"]
        self.time = 0.0
        self.cell_updates = 0
        #: Mass of the gas and of each dust species that has come in through the edges.
        self.inflow = np.zeros(1 + len(stokes))

    @property
    def radius(self) -> NDArray[np.float64]:
        """Cell centres."""
        return np.array(self._rings["r"][GHOSTS:-GHOSTS])

    @property
    def densities(self) -> NDArray[np.float32]:
        """``[fluid, r, phi]``: the gas, then each dust species."""
        n, rows = self._n_phi, self._state[GAS:, GHOSTS:-GHOSTS, PAD:]
        densities = rows[..., :n].copy()
        for i in np.flatnonzero(self._cells > n):
            densities[:, i] = rows[:, i, : 2 * n].reshape(-1, n, 2).mean(axis=-1)
        return densities

    def evolve_to(self, time: float) -> None:
        """Run on until ``time``, in units of 1/Ω_p."""
        while self.time < time:
            # The planet appears at once, so at first the flow changes within a cycle.
            until = min(time, self.time + np.clip(0.5 * self.time, 0.1, 30.0))
            self._evolve_in_zones(until - self.time, longest=0.02 + 0.1 * self.time)
            self.time = until

    def _evolve_in_zones(self, duration: float, longest: float) -> None:
        inside, rates = slice(GHOSTS, -GHOSTS), np.empty(len(self._rings))
        zones.measure_rates(self._state, self._rings, self._courant, rates)
        levels = zones.choose_levels(rates[inside], self._cells)
        layout, copied, owned = zones.lay_out(levels, self._cells)
        cells = np.repeat(layout[:, 5], layout[:, 3] - layout[:, 0] + 2 * GHOSTS)
        state = padded_zeros(len(self._state), len(copied), cells.max())
        np.take(self._state, copied, axis=1, out=state, mode="clip")
        rings = self._rings[copied]
        _divide(rings, cells)
        crossed = np.zeros((len(layout), 2, 2 + len(self._stokes)))
        updates = zones.advance(
            state, self._scratch, rings, layout, crossed, self._stokes, self._planets,
            self._courant, self.time, duration, longest,
        )  # fmt: skip
        self._state[:, inside], self._rings[inside] = state[:, owned], rings[owned]
        if updates < 0 or not np.isfinite(self.densities).all():
            raise SolverError(
                f"the flow blew up near orbit {self.time / (2 * np.pi):.0f}; "
                f"try a Courant number below {self._courant:g}"
            )
        self.cell_updates += updates
        self.inflow += (crossed[0, 0, 1:] - crossed[-1, 1, 1:]) * 2 * np.pi

"""Where the solver keeps its numbers.

The state is one array, ``[field, row, column]``, on a staggered polar grid in the
planet's frame. Densities and the potential sit at cell centres, ``v_r`` on each cell's
inner face, and ``u = v_phi - v_K`` on its trailing face. Units: G = M* = r_p = 1.
"""

from typing import Any

import numpy as np

from .simd import Fields, Row, kernel, row

#: Fields of the state. Dust species ``s`` is field ``DUST + s``.
POTENTIAL, VR, U, GAS, DUST = range(5)

#: Rows beyond each end of a zone that the stencils read.
GHOSTS = 2

GAS_FLOOR = 1e-5
DUST_FLOOR = 1e-8
#: Cap on v_r and u, in units of the local Keplerian speed. Only gas at the floor meets it.
MAX_SPEED = 1.0

#: What is constant round a ring. ``face`` marks values at the ring's inner face.
RING = np.dtype(
    [
        (name, np.float64)
        for name in (
            "r",
            "r_face",
            "dr",  # between the two faces
            "dr_face",  # between this centre and the one inside it
            "cells",  # azimuths
            "dx",  # r dphi
            "area",  # per radian
            "omega",  # Keplerian
            "omega_face",
            "l",  # Keplerian specific angular momentum
            "l_face",
            "sound2",  # c_s squared
            "nu",
            "nu_face",
            "orbit",  # Keplerian speed in the planet's frame
            "pull",  # the planet's greatest acceleration
            "damping",  # rate
            "sigma0",  # initial values
            "vr0",
            "u0",
            "u_mean",  # the part of u that orbital advection carries
            "lag",  # how far the velocities trail the densities in time
        )
    ]
)
Rings = Any

# Scratch rows. A step passes once over the rings, so each needs only its last few rows.
(
    PUSH_IN,
    PUSH_OUT,
    STRESS_RP,
    NORMAL_P,
    U_MID,
    MASS_FLUX_R,
    L_FLUX_R,
    VR_FLUX_R,
    SIGMA_R,
    U_R,
    VR_R,
    COURANT_P,
    MASS_FLUX_P,
    SIGMA_P,
    U_P,
    VR_P,
    CARRY_R,
    DRIFT_R,
    CARRY_P,
    DRIFT_P,
    DIVERGENCE,
    TREND_R,
    TREND_P,
    DUST_FLUX_R,  # this and the next repeat for each species
    DUST_SWEPT,
) = range(25)
SCRATCH_ROWS = 4


@kernel
def recent(scratch: Fields, name: int, i: int) -> Row:
    """The scratch row that belongs to ring ``i``."""
    return row(scratch, name, i & (SCRATCH_ROWS - 1))


@kernel
def latest(scratch: Fields, name: int) -> Row:
    """A scratch row that is used up before the next ring needs it."""
    return row(scratch, name, 0)

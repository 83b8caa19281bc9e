"""Copy a ring between zones, one of which may have twice the other's azimuths."""

from .advection import half_slope
from .layout import VR, Rings, U
from .simd import (
    LANES,
    Fields,
    Row,
    evens,
    kernel,
    odds,
    row,
    subroutine,
    weave_high,
    weave_low,
    wrap,
)


@kernel
def _halve(fine: Row, coarse: Row, n: int, on_faces: bool) -> None:
    for j in range(0, n, LANES):
        a, b = fine[2 * j], fine[2 * j + LANES]
        if on_faces:
            behind = evens(fine[2 * j - 1], fine[2 * j + LANES - 1])
            coarse[j] = 0.5 * evens(a, b) + 0.25 * (behind + odds(a, b))
        else:
            coarse[j] = 0.5 * (evens(a, b) + odds(a, b))


@kernel
def _double(coarse: Row, fine: Row, n: int, on_faces: bool) -> None:
    for j in range(0, n, LANES):
        here, ahead = coarse[j], coarse[j + 1]
        if on_faces:
            first, second = here, 0.5 * (here + ahead)
        else:
            offset = 0.5 * half_slope(here - coarse[j - 1], ahead - here)
            first, second = here - offset, here + offset
        fine[2 * j], fine[2 * j + LANES] = weave_low(first, second), weave_high(first, second)


@subroutine
def copy_ring(state: Fields, rings: Rings, source: int, target: int) -> None:
    """Give ring ``target`` the fluid of ring ``source``, keeping each field's mean."""
    have, want = int(rings[source].cells), int(rings[target].cells)
    rings[target].lag = rings[source].lag
    for field in range(VR, len(state)):
        cells, copy = row(state, field, source), row(state, field, target)
        if want < have:
            _halve(cells, copy, want, field == U)
        elif want > have:
            _double(cells, copy, have, field == U)
        else:
            for j in range(0, want, LANES):
                copy[j] = cells[j]
        wrap(copy, want)

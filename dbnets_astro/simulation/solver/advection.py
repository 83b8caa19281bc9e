"""The two reconstructions that every advected quantity shares."""

import math

from .simd import Row, Vector, clip, if_positive, kernel

Shift = tuple[int, float, float, float, float, float]


@kernel
def half_slope(behind: Vector, ahead: Vector) -> Vector:
    """Half of a cell's limited slope, from its differences with its neighbours (van Leer 1977)."""
    agree = ahead * behind
    return if_positive(agree, agree / (ahead + behind), 0.0)


@kernel
def upwind(a: Vector, b: Vector, c: Vector, d: Vector, courant: Vector) -> Vector:
    """Mean value carried between cells ``b`` and ``c`` of four in line."""
    rise = half_slope(if_positive(courant, b - a, d - c), c - b)
    return if_positive(courant, b, c) + (if_positive(courant, 1.0, -1.0) - courant) * rise


@kernel
def upwind_along(cells: Row, j: int, courant: Vector) -> Vector:
    """`upwind` between columns ``j`` and ``j + 1``."""
    return upwind(cells[j - 1], cells[j], cells[j + 1], cells[j + 2], courant)


@kernel
def plan_shift(distance: float) -> Shift:
    """Split a turn of ``distance`` cells into whole cells, a fraction and `excess` weights."""
    whole = math.floor(distance)
    f = distance - whole
    scale = (1 - f) / 120
    return (
        whole,
        f,
        scale * (f + 1) * (2 - f) * (f + 2),
        -scale * (f + 1) * (f + 2) * (13 - 4 * f),
        scale * (2 - f) * (3 - f) * (4 * f + 9),
        -scale * (f + 1) * (2 - f) * (3 - f),
    )


@kernel
def excess(cells: Row, j: int, shift: Shift) -> Vector:
    """Mean over the leading fraction of cell ``j``, less the cell's own; to fifth order."""
    here = cells[j]
    return (
        shift[2] * (cells[j - 2] - here)
        + shift[3] * (cells[j - 1] - here)
        + shift[4] * (cells[j + 1] - here)
        + shift[5] * (cells[j + 2] - here)
    )


@kernel
def mass_leaving(sigma: Row, j: int, shift: Shift) -> Vector:
    """Mass in the leading fraction of cell ``j``, limited so that both parts stay positive."""
    f = shift[1]
    return f * sigma[j] + clip(f * excess(sigma, j, shift), 0.75 * min(f, 1 - f) * sigma[j])

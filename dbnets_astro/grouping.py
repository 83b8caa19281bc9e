"""Which of a disc's gaps one planet explains. Radii are in the image's own units."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from .gaps import Gap

if TYPE_CHECKING:
    from .engine.checks import Opinion

#: The two halves of a split gap are closer than this ratio.
_SPLIT = 1.6
#: A secondary gap points to its planet's orbit within this ratio.
_REACH = 1.35


class Group(NamedTuple):
    """One planet, and the radii of the gaps that it opens."""

    orbit: float
    gaps: tuple[float, ...]


def group_gaps(gaps: Sequence[Gap], opinions: Sequence["Opinion"], limit: float) -> list[Group]:
    """Sort gaps, given from the inside out with the critic's opinion of each, among planets.

    A gap is secondary if the log odds of that are over ``limit``.
    """
    secondary = [k for k, opinion in enumerate(opinions) if opinion.elsewhere > limit]
    aims = [
        gap.r * (opinion.other_orbit if k in secondary else opinion.own_orbit)
        for k, (gap, opinion) in enumerate(zip(gaps, opinions, strict=True))
    ]
    members: dict[float, list[int]] = {}
    primary = [k for k in range(len(gaps)) if k not in secondary]
    while primary:
        k = primary.pop(0)
        if primary[:1] == [k + 1] and _straddle(gaps[k].r, gaps[k + 1].r, aims[k], aims[k + 1]):
            members[gaps[k].ring] = [k, primary.pop(0)]
        else:
            members[gaps[k].r] = [k]
    for k in sorted(secondary, key=lambda k: gaps[k].depth):
        orbit = min(members, key=lambda orbit: abs(np.log(orbit / aims[k])), default=np.inf)
        if 1 / _REACH < orbit / aims[k] < _REACH:
            members[orbit].append(k)
        else:
            members[gaps[k].r] = [k]
    return [
        Group(float(orbit), tuple(float(gaps[k].r) for k in sorted(members[orbit])))
        for orbit in sorted(members)
    ]


def _straddle(inner: float, outer: float, inner_aim: float, outer_aim: float) -> bool:
    """Whether two neighbouring gaps point to one orbit between them, not each to itself."""
    return outer / inner < _SPLIT and outer_aim / inner_aim < (outer / inner) ** 0.6


def group_at(groups: Sequence[Group], r: float, gap: Gap | None) -> Group | None:
    """The group of several gaps that ``r``, which lies in ``gap``, belongs to."""
    for group in groups:
        if len(group.gaps) > 1 and (gap.r in group.gaps if gap else abs(r / group.orbit - 1) < 0.1):
            return group
    return None

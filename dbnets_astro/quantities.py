"""Checks on the quantities that users give."""

from typing import Any

import astropy.units as u
import numpy as np
from astropy.uncertainty import Distribution


def with_unit(name: str, value: Any, example: str, *units: u.UnitBase) -> u.Quantity:
    """``value`` in the first of ``units`` that fits it. A bare number is an error."""
    if not isinstance(value, u.Quantity):
        raise u.UnitTypeError(f"{name} needs a unit, as in {example}, but it is {value!r}")
    for unit in units:
        if value.unit.is_equivalent(unit):
            converted = value.to(unit)
            if not np.all(np.isfinite(draws_of(converted))):
                raise ValueError(f"{name} must be finite, but it is {value}")
            return converted
    kinds = " or ".join(str(unit.physical_type).split("/")[0] for unit in units)
    raise u.UnitTypeError(
        f"{name} must be in units of {kinds}, as in {example}, but it is in "
        f"{value.unit.to_string() or 'no unit'}"
    )


def scalar(name: str, value: Any, example: str, *units: u.UnitBase) -> u.Quantity:
    """`with_unit`, for one exact value."""
    converted = with_unit(name, value, example, *units)
    if isinstance(converted, Distribution) or not converted.isscalar:
        raise ValueError(f"{name} must be a single value, as in {example}")
    return u.Quantity(converted, dtype=float)


def draws_of(value: u.Quantity) -> u.Quantity:
    """A Distribution's samples, or the one value of a plain Quantity."""
    return np.ravel(value.distribution if isinstance(value, Distribution) else value)


def typical(value: u.Quantity) -> u.Quantity:
    """A plain Quantity itself, or a Distribution's median."""
    return np.median(draws_of(value))


def _stellar(name: str, value: Any, example: str, limits: u.Quantity) -> u.Quantity | None:
    if value is None:
        return None
    converted = with_unit(name, value, example, limits.unit)
    if converted.shape != ():
        raise ValueError(f"{name} must be one value or one astropy Distribution, as in {example}")
    if not limits[0] <= typical(converted) <= limits[1]:
        raise ValueError(
            f"{name} is {typical(value):.4g}, but young stars lie between {limits[0].value:g} and "
            f"{limits[1]:g}; check the number and its unit"
        )
    if np.any(draws_of(converted) <= 0):
        raise ValueError(f"some samples of {name} are not positive; truncate its distribution")
    return converted if isinstance(converted, Distribution) else u.Quantity(converted, dtype=float)


def checked_distance(value: Any) -> u.Quantity | None:
    """A distance that a young star might have, in pc."""
    return _stellar("distance", value, "148 * u.pc", [5, 20000] * u.pc)


def checked_stellar_mass(value: Any) -> u.Quantity | None:
    """A mass that a young star or brown dwarf might have, in solar masses."""
    return _stellar("stellar_mass", value, "1.58 * u.M_sun", [0.005, 100] * u.M_sun)


def length_of(angle: u.Quantity, distance: u.Quantity) -> u.Quantity:
    """What an angle spans at a distance, in au."""
    return angle.to_value(u.arcsec) * distance.to_value(u.pc) * u.au

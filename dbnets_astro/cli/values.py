"""The command's text, as the objects that Python takes."""

import re
from argparse import Namespace
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import astropy.units as u
import numpy as np

from ..quantities import scalar

if TYPE_CHECKING:
    from ..observation import DiscObservation


_EXAMPLES = {"r": "16au or 0.1arcsec", "center": "0.01arcsec", "beam": "32mas 22mas 90deg"}
_EXAMPLES |= {"distance": "148pc", "distance-error": "2pc", "channels": "230.1GHz or 12pix"}
_EXAMPLES |= {"stellar-mass": "1.58Msun", "stellar-mass-error": "0.1Msun"}


def quantity(option: str, text: str | None) -> Any:
    """``16au`` as a Quantity; None stays None."""
    if text is None:
        return None
    try:
        value = u.Quantity(text)
    except (TypeError, ValueError):
        value = 0 * u.one
    if value.unit == u.one:
        raise ValueError(
            f"--{option} takes a number with a unit, such as {_EXAMPLES.get(option, '30deg')}, "
            f"not {text!r}"
        )
    return value


def _uncertain(option: str, text: str | None, error_text: str | None, seed: int) -> Any:
    value, error = quantity(option, text), quantity(f"{option}-error", error_text)
    if error is None:
        return value
    if value is None:
        raise ValueError(f"--{option}-error needs --{option}")
    from astropy.uncertainty import Distribution

    width = scalar(f"--{option}-error", error, f"2 {value.unit}", value.unit)
    if not 0 <= width < value:
        raise ValueError(f"--{option}-error must lie between 0 and {value}, but it is {error}")
    half = np.random.default_rng(seed).standard_normal(2500)
    half = half[np.abs(half) * width < value]  # symmetric, so that the median is the value
    return Distribution(value + np.random.default_rng(seed).permutation([*half, *-half]) * width)


def _center(texts: list[str] | None) -> Any:
    if texts and re.match(r"\d+(h\d|:)", texts[0]):
        from astropy.coordinates import SkyCoord

        declination = re.sub(
            r"^([-+]?\d+)\.(\d+)\.(?=\d)", r"\1:\2:", texts[1]
        )  # as CASA writes it
        return SkyCoord(texts[0], declination, unit=(u.hourangle, u.deg))
    return texts and [quantity("center", text) for text in texts]


def observation(arguments: Namespace) -> "DiscObservation":
    """The image, with the options that describe it."""
    options = {
        "distance": _uncertain("distance", arguments.distance, arguments.distance_error, 0),
        "stellar_mass": _uncertain(
            "stellar-mass", arguments.stellar_mass, arguments.stellar_mass_error, 1
        ),
        "inclination": quantity("inclination", arguments.inclination),
        "position_angle": quantity("position-angle", arguments.position_angle),
        "center": _center(arguments.center),
        "hdu": int(arguments.hdu) if str(arguments.hdu).isdigit() else arguments.hdu,
    }
    if arguments.beam:
        from radio_beam import Beam

        sizes = [scalar("--beam", quantity("beam", t), "32mas", u.deg) for t in arguments.beam]
        options["beam"] = Beam(*sizes)
    if arguments.channels:
        from specutils import SpectralRegion

        ranges = [tuple(quantity("channels", text) for text in pair) for pair in arguments.channels]
        options["channels"] = SpectralRegion(ranges)
    from ..observation import DiscObservation

    return DiscObservation.from_fits(
        arguments.file, mask=arguments.mask, name=arguments.name, **options
    )


def priors(texts: list[str]) -> dict[str, Any]:
    """``log_alpha=norm(-3, 0.1)`` as a keyword of ``with_prior``. Nothing is evaluated."""
    from ..priors import from_record

    parsed = {}
    for text in texts:
        match = re.fullmatch(r"\s*(\w+)\s*=\s*(\w+)\((.*)\)\s*", text)
        try:
            if not match or match[1] in parsed:
                raise ValueError("it is malformed or repeated")
            numbers = [float(number) for number in match[3].split(",")]
            parsed[match[1]] = from_record({"name": match[2], "args": numbers, "kwds": {}})
        except (TypeError, ValueError) as error:
            raise ValueError(
                f'cannot use --prior {text!r} ({error}); write it as "log_alpha=norm(-3, 0.1)"'
            ) from None
    return parsed


def training_settings(recipe: str, texts: list[str]) -> Any:
    """A recipe's settings, changed by ``rounds=100`` and the like."""
    from ..training.settings import RECIPES

    defaults = RECIPES[recipe]()
    kinds = {name: type(value) for name, value in asdict(defaults).items()}
    changes: dict[str, Any] = {}
    for text in texts:
        name, _, value = text.partition("=")
        try:
            changes[name] = kinds[name](value)
        except (KeyError, ValueError):
            raise ValueError(f"cannot --set {text}; the settings are {defaults}") from None
    return RECIPES[recipe](**changes)

"""Errors and coverage, from the table that `run_protocols` makes. Units are normalised."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from astropy.table import Table

from ..arrays import Floats
from ..parameters import HALF_WIDTHS, denormalise
from .protocols import PAPER_BEAMS

SYMBOLS = ("q", "α", "h", "St")
Rows = Iterator[dict[str, Any]]

#: The edges of the bins of each breakdown.
_BINS = {
    "log q": (-5, -4.5, -4, -3.5, -3, -2.5, -2),
    "beam": (0.02, 0.04, 0.08, 0.14, 0.2),
    "signal / noise": (0, 5, 15, 50, np.inf),
    "inclination": (0, 30, 45, 60, 90),
}


def by_protocol(images: Table) -> Iterator[tuple[str, Table]]:
    """The images of each protocol."""
    for protocol in ("paper", "realistic"):
        yield protocol, images[images["protocol"] == protocol]


def by_beam(images: Table) -> Iterator[tuple[str, str, Table]]:
    """The images of each protocol, and then of each of the paper's beams."""
    for protocol, group in by_protocol(images):
        yield protocol, "all", group
        for beam in PAPER_BEAMS if protocol == "paper" else ():
            yield protocol, f"{beam:g}", group[group["beam"] == beam]


def claims(images: Table) -> Table:
    """The images for which a user would be given a planet's mass."""
    return images[~images["refused"] & ~images["upper_limit"]]


def _rms(miss: Floats) -> Floats:
    return np.asarray(np.sqrt(np.mean(np.square(miss), axis=0)))


def coverage(images: Table) -> Floats:
    """How often each parameter's 68% interval holds the truth."""
    return np.asarray(np.mean(np.abs(images["rank"] - 0.5) <= 0.34, axis=0))


def accuracy(images: Table) -> Rows:
    """Each parameter's errors over the discs that have a gap, for each protocol and beam."""
    for protocol, beam, group in by_beam(images[images["has_gap"]]):
        miss = group["median"] - group["truth"]
        figures = {
            "RMSE": _rms(miss),
            "MAE": np.abs(miss).mean(axis=0),
            "bias": miss.mean(axis=0),
            "r²": 1 - _rms(miss) ** 2 / np.maximum(group["truth"].var(axis=0), 1e-12),
            "σ": group["samples"].std(axis=1).mean(axis=0),
        }
        for k, symbol in enumerate(SYMBOLS):
            labels = {"protocol": protocol, "beam": beam, "parameter": symbol}
            yield labels | {name: values[k] for name, values in figures.items()}


def headline(images: Table) -> Rows:
    """For each protocol: each RMSE, the mass's bias in dex, the refusals and the time."""
    for protocol, group in by_protocol(images):
        miss = (group["median"] - group["truth"])[group["has_gap"]]
        yield {
            "protocol": protocol,
            **{f"RMSE {symbol}": rmse for symbol, rmse in zip(SYMBOLS, _rms(miss), strict=True)},
            "bias q (dex)": miss[:, 0].mean() * HALF_WIDTHS[0],
            "refused": group["refused"].mean(),
            "s a gap": np.median(group["seconds"]),
        }


def _bins(protocol: str, group: Table) -> Iterator[tuple[str, str, Table]]:
    values = {"log q": np.log10(denormalise(group["truth"])[:, 0])}
    if protocol == "realistic":
        values |= {"beam": group["beam"], "signal / noise": 1 / group["noise"]}
        values["inclination"] = group["inclination"]
    for name, value in values.items():
        for low, high in zip(_BINS[name][:-1], _BINS[name][1:], strict=True):
            yield name, f"{low:g} to {high:g}", group[(value >= low) & (value < high)]
    for name in ("orbits", "beam") if protocol == "paper" else ("orbits",):
        for value in np.unique(group[name]):
            yield name, f"{value:g}", group[group[name] == value]


def breakdown(images: Table) -> Rows:
    """Bias and coverage of the discs with a gap, by mass, snapshot, beam, noise and inclination."""
    for protocol, group in by_protocol(images[images["has_gap"]]):
        for name, label, some in _bins(protocol, group):
            if len(some):
                miss = some["median"] - some["truth"]
                row = {"protocol": protocol, "by": name, "bin": label, "images": len(some)}
                row["RMSE q"] = _rms(miss)[0]
                for symbol, bias, held in zip(SYMBOLS, miss.mean(0), coverage(some), strict=True):
                    row |= {f"bias {symbol}": bias, f"68% {symbol}": held}
                yield row

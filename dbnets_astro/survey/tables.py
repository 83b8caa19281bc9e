"""A survey's results as ECSV and as LaTeX."""

import re
from pathlib import Path
from typing import Any

import astropy.units as u
import numpy as np
from astropy.table import MaskedColumn, QTable

from .. import __version__, wording
from ..files import as_ecsv, write_atomically
from ..parameters import NAMES
from .catalogue import UNITS
from .rows import FORMAT_VERSION, Record

_SPREAD = ("", "_p16", "_p84")
_NUMBERS: dict[str, Any] = {"r": u.au, "r_angle": u.arcsec}
_NUMBERS |= {f"planet_mass{end}": u.M_jup for end in (*_SPREAD, "_upper_limit")}
_NUMBERS |= {name + end: None for name in NAMES for end in _SPREAD}
_NUMBERS |= {"mass_ratio_upper_limit": None, "age_min": u.yr, "age_max": u.yr, "confidence": None}
_NUMBERS |= {
    name: UNITS[name]
    for name in ("inclination", "position_angle", "east", "north", "accretion_rate", "disc_mass")
}
_TEXTS = ("fitted", "flags", "note", "reasons", "posterior", "figure")
_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "\n": " "}


def results_table(rows: list[Record], model_hash: str) -> QTable:
    """One row a gap. What a gap does not have is masked."""
    meta = {"format_version": FORMAT_VERSION, "package_version": __version__, "model": model_hash}
    table = QTable(meta=meta)
    table["name"] = [row["name"] for row in rows]
    for name, unit in _NUMBERS.items():
        values = np.array([row.get(name) for row in rows], float)
        table[name] = MaskedColumn(values, mask=np.isnan(values), unit=unit)
    table.add_column([row["status"] for row in rows], 2, name="status")
    for name in _TEXTS:
        table[name] = [" ".join(row.get(name, "").split()) for row in rows]
    table["row"] = [row["row"] for row in rows]
    return table


def cells(row: Any) -> dict[str, str | tuple[str, str, str]]:
    """A row's headline figures: plain text, or a median with its two errors."""
    values = wording.as_plain(row)
    shown: dict[str, Any] = {"name": values["name"], "status": values["status"].replace("_", " ")}
    shown["r"] = "" if values["r"] is None else wording.significant(values["r"], 3)
    if values["r"] is None and values["r_angle"] is not None:
        shown["r"] = f"{values['r_angle']:.3g} arcsec"
    for name in ("planet_mass", *NAMES):
        low, median, high = (values[name + end] for end in ("_p16", "", "_p84"))
        scale = (lambda x: x) if name in ("planet_mass", "aspect_ratio") else np.log10
        if median is not None:
            shown[name] = wording.interval(scale(low), scale(median), scale(high))
        elif (limit := values.get(f"{name}_upper_limit")) is not None:
            shown[name] = f"< {wording.significant(scale(limit))}"
        else:
            shown[name] = ""
    return shown


def _latex(cell: str | tuple[str, str, str]) -> str:
    if isinstance(cell, tuple):
        return "${}^{{{}}}_{{{}}}$".format(*cell)
    escaped = re.sub(r"[\\~^<>|\n&%$#_{}]", lambda m: _LATEX.get(m[0], "\\" + m[0]), cell)
    return "{" + escaped + "}"  # the braces keep a leading [ or * from joining the \\ before it


def write_tables(folder: Path, results: QTable) -> None:
    """``results.ecsv`` and ``results.tex``."""
    write_atomically(folder / "results.ecsv", as_ecsv(results))
    headings = {
        "name": "Disc",
        "r": "$r$ (au)",
        "planet_mass": r"$M_\mathrm{p}$ ($M_\mathrm{jup}$)",
        "mass_ratio": r"$\log q$",
        "alpha": r"$\log \alpha$",
        "aspect_ratio": "$h$",
        "stokes": r"$\log \mathrm{St}$",
        "status": "Status",
    }
    rows = []
    for result in results:
        shown, doubted = cells(result), str(result["flags"]) + " r " * bool(result["note"])
        marks = {name: r"$^\dagger$" * (name in doubted.split()) for name in headings}
        marks["planet_mass"] = marks["mass_ratio"]
        rows.append([_latex(shown[name]) + marks[name] for name in headings])
    lines = [
        r"% Medians with 68\% intervals. Limits are 95\%, under a log-uniform prior.",
        r"% A dagger marks a value that is unconstrained or at an edge of its range, or an r that",
        r"% has a note in results.ecsv.",
        f"% dbnets-astro {__version__}, model {results.meta['model']}",
        r"\begin{tabular}{lccccccl}",
        r"\hline",
        " & ".join(headings.values()) + r" \\ \hline",
        *(" & ".join(row) + r" \\" for row in rows),
        r"\hline",
        r"\end{tabular}",
    ]
    write_atomically(folder / "results.tex", "\n".join([*lines, ""]).encode())

"""A survey's figures, and its one self-contained web page."""

import base64
from collections import defaultdict
from collections.abc import Iterator
from html import escape
from pathlib import Path
from typing import Any

import numpy as np
from astropy.table import QTable

from .. import __version__, plot
from ..files import write_atomically
from ..parameters import SNAPSHOTS
from ..plot.common import render
from ..posterior import PosteriorResult
from .tables import cells

#: Samples of each gap that the figures use, so that memory does not grow with a survey.
_THINNED = 500
_HEADINGS = {
    "name": "Disc",
    "r": "r (au)",
    "status": "Status",
    "planet_mass": "M<sub>p</sub> (M<sub>jup</sub>)",
    "mass_ratio": "log q",
    "alpha": "log α",
    "aspect_ratio": "h",
    "stokes": "log St",
}
_HEAD = """<!doctype html><html lang="en"><meta charset="utf-8"><title>Gap survey</title>
<meta name="viewport" content="width=device-width"><style>
body { font: 15px/1.45 system-ui, sans-serif; max-width: 76rem; margin: 2rem auto; padding: 0 1rem }
table { border-collapse: collapse; width: 100% }
td, th { padding: .35rem .6rem; text-align: left; white-space: nowrap }
tr { border-bottom: 1px solid #ddd }
td:last-child { white-space: normal; font-size: 85% }
.errors { display: inline-block; vertical-align: middle; font-size: 70%; line-height: 1.1 }
.refused, .error, .out_of_scope { background: #fdecec } .upper_limit { background: #fff6e8 }
img { max-width: 100% }
</style><h1>Gap survey</h1>"""


def _one_for_each_planet(posteriors: list[PosteriorResult]) -> list[int]:
    """Of the results that share a planet, the place of the one in scope nearest to its orbit."""
    planets = defaultdict(list)
    for k, posterior in enumerate(posteriors):
        subject = posterior.subject
        astray = abs(subject.angle.value - subject.group.orbit) if subject.group else 0
        planets[subject.name, subject.group or k].append((bool(posterior.reasons), astray, k))
    return sorted(min(rows)[-1] for rows in planets.values())


def _population_figures(folder: Path, results: QTable) -> dict[str, str]:
    """Draw them, and return each one's caption by its file name."""
    answered = results[results["posterior"] != ""]
    posteriors = [
        PosteriorResult.read(folder / name).thinned(_THINNED) for name in answered["posterior"]
    ]
    once = _one_for_each_planet(posteriors)
    answered, posteriors = answered[np.array(once, int)], [posteriors[k] for k in once]
    figures: dict[str, tuple[str, Any, Any]] = {}
    if posteriors:
        figures["violins"] = "Each gap's marginal posteriors", plot.violins, ()
        figures["histograms"] = "All gaps pooled", plot.histograms, ()
    if any(hasattr(posterior, "orbital_period") for posterior in posteriors):
        figures["mass_radius"] = "Mass against radius", plot.mass_radius, ()
    if any(hasattr(posterior, "lodato_mass") for posterior in posteriors):
        figures["lodato"] = "Masses against those from the gap's width", plot.mass_comparison, ()
    measured = answered["accretion_rate"], answered["disc_mass"]
    if not (measured[0] * measured[1]).mask.all():
        figures["accretion"] = "Viscosity against accretion", plot.accretion, measured
    for name, (_, draw, more) in figures.items():
        write_atomically(folder / "figures" / f"{name}.png", render(draw, posteriors, *more))
    return {f"figures/{name}.png": caption for name, (caption, *_) in figures.items()}


def _picture(path: Path, caption: str) -> str:
    data = base64.b64encode(path.read_bytes()).decode()
    return f'<img alt="{escape(caption)}" loading="lazy" src="data:image/png;base64,{data}">'


def _cell(cell: str | tuple[str, str, str]) -> str:
    if isinstance(cell, tuple):
        return '{} <span class="errors">{}<br>{}</span>'.format(*cell)
    return escape(cell)


def _page(folder: Path, results: QTable, captions: dict[str, str]) -> Iterator[str]:
    yield _HEAD
    yield (
        "<p>Medians with 68% intervals. Limits are 95%, under a log-uniform prior. Each planet is "
        f"taken alone, and as {SNAPSHOTS[0]} to {SNAPSHOTS[-1]} orbits old. Rows that share a "
        "planet say so, and it counts once in the figures. dbnets-astro "
        f"{__version__}, model {results.meta['model']}.</p><table><tr>"
    )
    yield "".join(f"<th>{heading}</th>" for heading in (*_HEADINGS.values(), "Notes")) + "</tr>"
    for k, row in enumerate(results):
        shown = {name: _cell(cell) for name, cell in cells(row).items()}
        if row["figure"]:
            shown["name"] = f'<a href="#gap{k}">{shown["name"]}</a>'
        notes = [
            row["reasons"],
            row["note"],
            row["flags"],
            row["fitted"] and f"fitted: {row['fitted']}",
        ]
        yield f'<tr class="{row["status"]}">' + "".join(f"<td>{shown[n]}</td>" for n in _HEADINGS)
        yield f"<td>{escape('; '.join(filter(None, notes)))}</td></tr>"
    yield "</table>"
    for name, caption in captions.items():
        yield f"<h2>{caption}</h2>{_picture(folder / name, caption)}"
    for k, row in enumerate(results):
        if row["figure"]:
            heading = f"{row['name']}, r = {cells(row)['r']}"
            yield f'<h2 id="gap{k}">{escape(heading)}</h2>'
            yield _picture(folder / row["figure"], heading)


def write_report(folder: Path, results: QTable) -> None:
    """``report.html``, and the figures of the whole survey."""
    page = _page(folder, results, _population_figures(folder, results))
    write_atomically(folder / "report.html", (f"{part}\n".encode() for part in page))

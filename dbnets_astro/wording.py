"""A posterior in words and figures, as an astronomer would write them."""

import html
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from .parameters import RANGES, SNAPSHOTS, UPPER_LIMIT_RATIO
from .priors import TARGETS, to_record
from .quantities import typical

if TYPE_CHECKING:
    from .posterior import PosteriorResult

#: A planet is marginal if this share of its samples are as light as none.
_MARGINAL = 0.025
#: r is remarked on if it is further than this fraction from its gap's minimum.
_ASTRAY = 0.1


def significant(value: float, digits: int = 2) -> str:
    """``value`` to this many figures, without an exponent unless it is under 0.001."""
    if 0 < abs(value) < 1e-3:
        return f"{value:.{digits - 1}e}"
    return np.format_float_positional(value, digits, unique=False, fractional=False, trim="-")


def interval(low: float, median: float, high: float) -> tuple[str, str, str]:
    """The median and its upper and lower errors, to the smaller error's second figure."""
    smaller = max(min(high - median, median - low), 1e-12)
    decimals = max(0, 1 - int(np.floor(np.log10(smaller))))
    return (
        f"{median:.{decimals}f}",
        f"+{high - median:.{decimals}f}",
        f"-{median - low:.{decimals}f}",
    )


def _with_errors(samples: ArrayLike) -> str:
    return "{} ({} / {})".format(*interval(*np.percentile(np.asarray(samples), [16, 50, 84])))


def priors_text(posterior: "PosteriorResult") -> str:
    """The priors that replace the default ones."""
    return "; ".join(f"{k} ~ {to_record(prior)['text']}" for k, prior in posterior.priors.items())


def limit_text(posterior: "PosteriorResult", column: str, unit: str = "") -> str:
    """A mass's upper limit, with the prior that it depends on."""
    limit = significant(np.percentile(np.asarray(posterior.samples[column]), 95))
    own = any(TARGETS[key] == "mass_ratio" for key in posterior.priors)
    return f"< {limit}{unit} (95%, {'given' if own else 'log-uniform'} prior)"


def _radii(posterior: "PosteriorResult", *angles: float) -> str:
    """Radii given in arcsec, in the unit of the posterior's own."""
    unit = typical(posterior.radius) / posterior.subject.angle.value
    *rest, last = (significant(angle * unit.value, 3) for angle in angles)
    listed = f"{', '.join(rest)} and {last}" if rest else last
    return f"{listed} {unit.unit.to_string().replace('AU', 'au')}"


def title(posterior: "PosteriorResult") -> str:
    """The disc and the radius."""
    return (
        f"{posterior.subject.name or 'Gap'} at {_radii(posterior, posterior.subject.angle.value)}"
    )


def _about_radius(posterior: "PosteriorResult") -> Iterator[str]:
    gap, group = posterior.subject.gap, posterior.subject.group
    if group is not None:
        orbit, gaps = _radii(posterior, group.orbit), _radii(posterior, *group.gaps)
        yield f"one planet, at {orbit}, explains the gaps at {gaps}: count it once"
    if gap is not None and gap.cavity:
        yield "r is in a cavity, which shows no orbit: the mass depends on this r"
    elif group is not None:
        return
    elif gap is None:
        if not posterior.is_upper_limit:
            yield "the radial profile has no significant minimum at r"
    elif abs(posterior.subject.angle.value / gap.r - 1) > _ASTRAY:
        yield f"the gap's minimum is at {_radii(posterior, gap.r)}: the mass depends on this r"
    elif posterior.is_upper_limit:
        yield "there is a gap at r, but a planet at the bottom of the mass range could open it"


def _about_detection(posterior: "PosteriorResult") -> Iterator[str]:
    if posterior.is_upper_limit:
        return
    if posterior.priors and posterior.subject.needs_no_planet:
        yield "the image alone gives an upper limit: this planet comes from the prior"
    elif np.mean(posterior.samples["mass_ratio"] < UPPER_LIMIT_RATIO) > _MARGINAL:
        yield "marginal: this is close to an upper limit"


def note(posterior: "PosteriorResult") -> str:
    """What a reader should know before quoting the result."""
    return "; ".join([*_about_radius(posterior), *_about_detection(posterior)])


def rows(posterior: "PosteriorResult") -> list[tuple[str, str]]:
    """Each line of a result, as a label and its text."""
    samples, flags, lines = posterior.samples, posterior.flags, []
    limit = posterior.is_upper_limit
    if "planet_mass" in samples.colnames:
        mass = _with_errors(samples["planet_mass"]) + " M_jup"
        lines.append(
            ("planet mass", limit_text(posterior, "planet_mass", " M_jup") if limit else mass)
        )
    for name, (low, high) in RANGES.items():
        if name == "mass_ratio" and limit:
            lines.append(("mass ratio", limit_text(posterior, name)))
            continue
        linear = name == "aspect_ratio"
        text = _with_errors(samples[name] if linear else np.log10(samples[name]))
        if name in flags:
            text += f", {flags[name]} (range {low:g} to {high:g})"
        label = name.replace("_", " ").replace("stokes", "Stokes")
        lines.append((label if linear else f"log {label}", text))

    age = f"{SNAPSHOTS[0]} to {SNAPSHOTS[-1]} orbits"
    if hasattr(posterior, "assumed_age"):
        young, old = (f"{float(significant(typical(t).value)):,.0f}" for t in posterior.assumed_age)
        age = f"{young} to {old} yr ({age})"
    lines += [("assumed age", age), ("geometry", str(posterior.geometry))]
    lines.append(("confidence", f"{posterior.confidence:.2f}"))
    if posterior.priors:
        lines.append(("priors", priors_text(posterior)))
    if caution := note(posterior):
        lines.append(("note", caution))
    return lines + [("OUT OF SCOPE", reason) for reason in posterior.reasons]


def as_text(posterior: "PosteriorResult") -> str:
    """For a terminal."""
    return "\n".join([title(posterior), *(f"  {k:<15} {text}" for k, text in rows(posterior))])


def as_html(posterior: "PosteriorResult") -> str:
    """For a notebook."""
    body = "".join(
        f'<tr><th>{label}</th><td style="text-align:left">{html.escape(text)}</td></tr>'
        for label, text in rows(posterior)
    )
    return f"<table><caption>{html.escape(title(posterior))}</caption>{body}</table>"


def as_plain(row: Any) -> dict[str, Any]:
    """A table's row as plain numbers, in the table's units, with None for blanks."""
    plain = {name: np.ma.array(getattr(row[name], "value", row[name])) for name in row.colnames}
    return {name: value.tolist() for name, value in plain.items()}

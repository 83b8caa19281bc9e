"""Many gaps together. Each function takes a sequence of posteriors."""

from collections.abc import Sequence
from typing import Any

import astropy.units as u
import numpy as np
from astropy.table import QTable, Table
from matplotlib.lines import Line2D

from .. import wording
from ..parameters import NAMES
from ..posterior import PosteriorResult
from ..quantities import draws_of, typical, with_unit
from .common import BLUE, LABELS, ORANGE, RED, Canvas, canvas, scaled

Posteriors = Sequence[PosteriorResult]
_MASS = r"$M_\mathrm{p}$ [$M_\mathrm{jup}$]"
#: Beyond this many gaps the violins are too thin to label.
_MOST_LABELLED = 120


def _colour(posterior: PosteriorResult) -> str:
    return RED if posterior.reasons else ORANGE if posterior.is_upper_limit else BLUE


def violins(posteriors: Posteriors, figure: Canvas | None = None) -> Canvas:
    """Each gap's four marginals. Upper limits are orange, and results out of scope red."""
    figure = canvas(figure, 11, 1.2 + 0.3 * min(len(posteriors), _MOST_LABELLED))
    weighed = all(hasattr(posterior, "planet_mass") for posterior in posteriors)
    names = ("planet_mass" if weighed else "mass_ratio", *NAMES[1:])
    panels = figure.subplots(1, 4, sharey=True)
    for panel, name in zip(panels, names, strict=True):
        for k, posterior in enumerate(posteriors):
            counts, edges = np.histogram(scaled(name, getattr(posterior, name)), 30)
            half = 0.45 * np.convolve(counts, [0.25, 0.5, 0.25], "same") / counts.max()
            middle = (edges[1:] + edges[:-1]) / 2
            panel.fill_between(middle, k - half, k + half, color=_colour(posterior), linewidth=0)
        panel.set_xlabel(LABELS[name])
    if len(posteriors) <= _MOST_LABELLED:
        labels = [
            wording.title(p) + " (limit)" * p.is_upper_limit + " (out of scope)" * bool(p.reasons)
            for p in posteriors
        ]
        panels[0].set_yticks(range(len(labels)), labels, parse_math=False, size=9)
    panels[0].set_ylim(max(len(posteriors), 1) - 0.4, -0.6)
    return figure


def histograms(posteriors: Posteriors, figure: Canvas | None = None) -> Canvas:
    """Pooled samples, each gap weighted alike. Limits and results out of scope are left out."""
    figure = canvas(figure, 12, 5.5)
    kept = [p for p in posteriors if not p.is_upper_limit and not p.reasons]
    panels = figure.subplots(2, 4).ravel()
    for panel, name in zip(panels, (*NAMES, "K", "K_prime", "viscous_time"), strict=False):
        samples = [scaled(name, getattr(p, name)) for p in kept if hasattr(p, name)]
        if samples:
            weights = np.concatenate([np.full(len(some), 1 / len(some)) for some in samples])
            panel.hist(np.concatenate(samples), 30, weights=weights, color=BLUE)
        panel.set(xlabel=LABELS[name], ylabel="gaps")
    panels[-1].axis("off")
    panels[-1].text(0.1, 0.5, f"{len(kept)} of {len(posteriors)} gaps;\nupper limits left out")
    return figure


def _point(axes: Any, x: float, posterior: PosteriorResult, name: str) -> None:
    low, median, high, limit = np.percentile(
        draws_of(getattr(posterior, name)).value, [16, 50, 84, 95]
    )
    if posterior.is_upper_limit and name == "planet_mass":
        axes.plot(x, limit, "v", color=_colour(posterior))
    else:
        errors = [[median - low], [high - median]]
        axes.errorbar(x, median, errors, fmt="o", color=_colour(posterior), markersize=4)


def _log_axes(figure: Canvas, xlabel: str, ylabel: str, diagonal: bool) -> Any:
    axes = figure.add_subplot(xscale="log", yscale="log", xlabel=xlabel, ylabel=ylabel)
    axes.set_title("68% intervals; triangles are 95% upper limits; red is out of scope", size=9)
    if diagonal:
        line = np.array([1e-12, 1e6])
        axes.add_artist(Line2D(line, line, color="0.6", linewidth=0.8))
    return axes


def mass_radius(
    posteriors: Posteriors, exoplanets: Table | None = None, figure: Canvas | None = None
) -> Canvas:
    """Mass against orbit, over any ``exoplanets``: a table with ``r`` and ``planet_mass``."""
    figure = canvas(figure, 6.5, 5)
    axes = _log_axes(figure, "r [au]", _MASS, diagonal=False)
    if exoplanets is not None:
        known = QTable(exoplanets)
        if not {"r", "planet_mass"} <= set(known.colnames):
            raise ValueError(
                "exoplanets needs columns r and planet_mass (au and M_jup if unitless)"
            )
        orbits, masses = (
            u.Quantity(
                known[name].filled(np.nan) if hasattr(known[name], "mask") else known[name], unit
            )
            for name, unit in (("r", u.au), ("planet_mass", u.M_jup))
        )
        axes.plot(
            orbits.value, masses.value, ".", color="0.75", markersize=3, label="known planets"
        )
        axes.legend(frameon=False)
    for posterior in posteriors:
        if hasattr(posterior, "orbital_period"):
            _point(axes, typical(posterior.radius).value, posterior, "planet_mass")
    return figure


def _one_each(name: str, values: Any, example: str, unit: u.UnitBase, count: int) -> u.Quantity:
    """One value for each posterior; NaN where there is none."""
    values = values.filled(np.nan) if hasattr(values, "mask") else values
    values = getattr(values, "quantity", values)
    with_unit(name, np.nan_to_num(values), example, unit)
    if values.shape != (count,):
        raise ValueError(f"{name} needs one value for each of the {count} posteriors")
    return values.to(unit)


def mass_comparison(
    posteriors: Posteriors,
    masses: u.Quantity | None = None,
    label: str = "Lodato et al. 2019",
    figure: Canvas | None = None,
) -> Canvas:
    """Our masses against ``masses``, one for each posterior; by default, Lodato's."""
    figure, missing = canvas(figure, 5.5, 5), np.nan * u.M_jup
    if masses is None:
        masses = u.Quantity(
            [typical(getattr(p, "lodato_mass", missing)) for p in posteriors], u.M_jup
        )
    masses = _one_each("masses", masses, "[0.3, 1.2] * u.M_jup", u.M_jup, len(posteriors))
    axes = _log_axes(figure, "", _MASS, diagonal=True)
    axes.set_xlabel(f"{label} [M_jup]", parse_math=False)
    for posterior, mass in zip(posteriors, masses.value, strict=True):
        if mass > 0 and hasattr(posterior, "planet_mass"):
            _point(axes, mass, posterior, "planet_mass")
    return figure


def accretion(
    posteriors: Posteriors,
    accretion_rates: u.Quantity,
    disc_masses: u.Quantity,
    figure: Canvas | None = None,
) -> Canvas:
    """α h² against the measured Ṁ / (M_disc Ω). Upper limits are left out."""
    figure, count = canvas(figure, 5.5, 5), len(posteriors)
    rate = u.M_sun / u.yr
    rates = _one_each("accretion_rates", accretion_rates, "[1e-8] * u.M_sun / u.yr", rate, count)
    masses = _one_each("disc_masses", disc_masses, "[0.01] * u.M_sun", u.M_sun, count)
    axes = _log_axes(figure, r"$\dot M / (M_\mathrm{disc} \Omega)$", r"$\alpha h^2$", diagonal=True)
    axes.set_title("68% intervals", size=9)
    for posterior, drain in zip(posteriors, rates / masses, strict=True):
        if drain > 0 and hasattr(posterior, "orbital_period") and not posterior.is_upper_limit:
            measured = drain * typical(posterior.orbital_period) / (2 * np.pi)
            _point(axes, measured.to_value(u.one), posterior, "alpha_h2")
    return figure

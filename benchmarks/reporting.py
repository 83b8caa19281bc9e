"""Where the benchmarks keep their runs, and how they hand tables to the manual."""

from pathlib import Path

import numpy as np
from astropy.table import Table

from dbnets_astro import PosteriorResult, wording

RESULTS = Path(__file__).parent / "results"
MANUAL = Path(__file__).parents[1] / "docs" / "results"


def answer(posterior: PosteriorResult, column: str = "mass_ratio") -> str:
    """log q or the planet's mass, as a user would be told it."""
    if posterior.reasons:
        return "refused"
    samples = np.asarray(posterior.samples[column])
    samples = np.log10(samples) if column == "mass_ratio" else samples
    if posterior.is_upper_limit:
        return f"< {np.percentile(samples, 95):.2f}"
    return "{} ({} / {})".format(*wording.interval(*np.percentile(samples, [16, 50, 84])))


def publish(name: str, rows: list[dict[str, str]]) -> None:
    """Print a table, and save it for the manual to include."""
    table = Table(rows)
    table.pprint_all()
    table.write(MANUAL / f"{name}.txt", format="ascii.rst", overwrite=True)

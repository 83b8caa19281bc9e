"""Errors and calibration, from the table that `run_protocols` makes."""

import numpy as np
from astropy.table import Table

from ..parameters import NAMES


def score(images: Table) -> Table:
    """A row for each grid, protocol and parameter, in normalised units.

    ``rmse``, ``bias``, ``r2`` and ``sigma`` are over the discs that have a gap. ``coverage``
    (of the 68% interval) and ``refused`` are over all of them.
    """
    rows = []
    for group in images.group_by(["coarse", "protocol"]).groups:
        gaps = group[group["has_gap"]]
        if not len(gaps):
            continue
        miss = gaps["median"] - gaps["truth"]
        for k, name in enumerate(NAMES):
            square = np.mean(miss[:, k] ** 2)
            figures = {
                "rmse": np.sqrt(square),
                "bias": miss[:, k].mean(),
                "r2": 1 - square / max(gaps["truth"][:, k].var(), 1e-12),
                "sigma": gaps["sigma"][:, k].mean(),
                "coverage": np.mean(np.abs(group["rank"][:, k] - 0.5) <= 0.34),
                "refused": group["refused"].mean(),
            }
            labels = {
                "grid": "coarse" if group["coarse"][0] else "fine",
                "runs": len(set(group["run"])),
                "protocol": group["protocol"][0],
                "parameter": name,
            }
            rows.append(labels | {key: round(float(value), 3) for key, value in figures.items()})
    if not rows:
        raise ValueError("none of these runs has a gap to score; simulate more of them")
    return Table(rows, meta=images.meta)

"""Whether the posteriors are as wide as their errors: coverage, and TARP (Lemos et al. 2023)."""

import warnings
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from astropy.table import Table

from ..arrays import Floats
from .protocols import SEED
from .scores import SYMBOLS, Rows, by_beam, by_protocol, claims, coverage

LEVELS = np.linspace(0, 1, 51)
_RESAMPLES = 1000


class Tarp(NamedTuple):
    """Expected coverage at each of the `LEVELS`."""

    curve: Floats
    #: Half the width of the simultaneous 95% band, bootstrapped over gas runs.
    band: float
    #: The chance of so great a `departure`, from that bootstrap.
    p_value: float

    @property
    def departure(self) -> float:
        """The curve's greatest distance from the diagonal."""
        return float(np.abs(self.curve - LEVELS).max())


class _Drawn:
    """Samples that are already drawn, in the guise of an sbi posterior."""

    def __init__(self, samples: torch.Tensor) -> None:
        self._samples = samples

    def sample_batched(self, *_: Any, **__: Any) -> torch.Tensor:
        return self._samples.transpose(0, 1)


def tarp(images: Table, parameters: Sequence[int] = range(4), column: str = "samples") -> Tarp:
    """The curve for these parameters together. Images of one gas run are not independent."""
    from sbi.diagnostics import run_tarp

    rng, curves = np.random.default_rng(SEED), []
    runs, counts = np.unique(images["run"], return_counts=True)
    with torch.random.fork_rng(devices=[]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Number of TARP samples")  # the runs are pooled below
        torch.manual_seed(SEED)
        for run in runs:
            truth, samples = (
                torch.tensor(np.asarray(images[name][images["run"] == run], np.float32))
                for name in ("truth", column)
            )
            truth, samples = truth[:, parameters], samples[..., parameters]
            curve, _ = run_tarp(
                truth, truth, _Drawn(samples), 2 * torch.rand_like(truth) - 1, samples.shape[1],
                num_bins=len(LEVELS) - 1, z_score_theta=False,
            )  # fmt: skip
            curves.append(curve.double().numpy())
    pooled = counts @ curves / counts.sum()
    weights = counts * rng.multinomial(len(runs), np.full(len(runs), 1 / len(runs)), _RESAMPLES)
    resampled = weights @ curves / weights.sum(axis=1, keepdims=True)
    scatter, departure = np.abs(resampled - pooled).max(axis=1), np.abs(pooled - LEVELS).max()
    return Tarp(pooled, float(np.quantile(scatter, 0.95)), float(np.mean(scatter >= departure)))


def curves(images: Table) -> Iterator[tuple[str, str, Tarp]]:
    """Every TARP curve, with its protocol and what it is of."""
    for protocol, beam, group in by_beam(images):
        if beam != "all":
            yield protocol, f"beam {beam}", tarp(group)
            continue
        yield protocol, "joint", tarp(group)
        if len(claimed := claims(group)):
            yield protocol, "joint, planet claimed", tarp(claimed)
        yield protocol, "joint, without the flow", tarp(group, column="cnn_samples")
        for k, symbol in enumerate(SYMBOLS):
            yield protocol, symbol, tarp(group, [k])


def tarp_rows(tarps: Sequence[tuple[str, str, Tarp]]) -> Rows:
    """The `curves` in figures. The area is sbi's, and negative if the posterior is too narrow."""
    from sbi.diagnostics import check_tarp

    for protocol, name, one in tarps:
        area, _ = check_tarp(torch.tensor(one.curve), torch.tensor(LEVELS), 1)
        yield {
            "protocol": protocol,
            "of": name,
            "departure": one.departure,
            "band": one.band,
            "within": "yes" if one.departure <= one.band else "no",
            "area": area,
            "KS p": one.p_value,
        }


def coverage_rows(images: Table) -> Rows:
    """The 68% intervals over all images and over claims, and the 95% upper limits."""
    for protocol, group in by_protocol(images):
        limits = group[group["upper_limit"] & ~group["refused"]]
        for name, some in (
            ("all", group),
            ("planet claimed", claims(group)),
            ("upper limit", limits),
        ):
            if len(some):
                yield {
                    "protocol": protocol,
                    "over": name,
                    "images": len(some),
                    **{f"68% {s}": held for s, held in zip(SYMBOLS, coverage(some), strict=True)},
                    "under 95% limit": np.mean(some["rank"][:, 0] <= 0.95),
                }

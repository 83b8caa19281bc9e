"""How the parameters trade off in a posterior, and what knowing one of them does for the mass."""

from itertools import combinations

import numpy as np
from astropy.table import Table

from ..parameters import denormalise, log_correlations, log_slopes
from .protocols import SEED
from .scores import SYMBOLS, Rows, by_protocol

PRIOR_WIDTHS = (0.05, 0.1, 0.2, 0.4, 0.8)


def degeneracies(images: Table) -> Rows:
    """Each pair's mean correlation, and the slope of its major axis averaged with weight ρ²."""
    for protocol, group in by_protocol(images[images["has_gap"]]):
        samples = [denormalise(one) for one in group["samples"]]
        rho, slopes = (np.array(list(map(of, samples))) for of in (log_correlations, log_slopes))
        for i, j in combinations(range(4), 2):
            weight = rho[:, i, j] ** 2
            mean = np.average(slopes[:, i, j], weights=weight)
            yield {
                "protocol": protocol,
                "pair": f"{SYMBOLS[i]} ∝ {SYMBOLS[j]}^s",
                "correlation": rho[:, i, j].mean(),
                "its spread": rho[:, i, j].std(),
                "s": mean,
                "spread of s": np.average((slopes[:, i, j] - mean) ** 2, weights=weight) ** 0.5,
            }


def prior_gain(images: Table) -> Rows:
    """The mass's RMSE with a Gaussian prior on one other parameter, over that with none.

    The prior is centred on the truth plus noise of its own width.
    """
    for protocol, group in by_protocol(images[images["has_gap"]]):
        rng, truth = np.random.default_rng(SEED), np.asarray(group["truth"])
        samples = np.asarray(group["samples"])
        without = np.mean((group["median"][:, 0] - truth[:, 0]) ** 2)
        for k in (1, 2, 3):
            row: dict[str, str | float] = {"protocol": protocol, "prior on": SYMBOLS[k]}
            noise = rng.standard_normal(len(truth))
            for width in PRIOR_WIDTHS:
                exponent = (
                    -0.5 * ((samples[..., k] - truth[:, k, None]) / width - noise[:, None]) ** 2
                )
                weights = np.exp(exponent - exponent.max(axis=1, keepdims=True))
                mass = np.quantile(
                    samples[..., 0], 0.5, axis=1, weights=weights, method="inverted_cdf"
                )
                row[f"width {width:g}"] = np.sqrt(np.mean((mass - truth[:, 0]) ** 2) / without)
            yield row

"""How a trained engine does on the runs that were held back from it."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.random import Generator

from ..engine.polar_cnn import PolarCNN
from ..imaging.emission import DustMap
from ..imaging.scenes import PAPER_BEAMS, Scene, idealised_scene, realistic_scene
from .lots import Drawer, draw_lot
from .maps import Example, alone, pairs


def _paper_scene(dust: DustMap, _: Sequence[DustMap], rng: Generator) -> Scene:
    return idealised_scene(dust, rng.choice(PAPER_BEAMS), rng)


def validate(
    engine: PolarCNN, examples: Sequence[Example], count: int
) -> dict[str, dict[str, list[float]]]:
    """Each parameter's RMSE where there is a gap, and its 68% interval's coverage.

    The ``count`` images of each protocol are the same whatever the training's seed.
    """
    scores = {}
    trials: dict[str, tuple[list[Example], Drawer]] = {
        "paper": (alone(examples), _paper_scene),
        "realistic": (alone(examples), realistic_scene),
        "two_planets": (pairs(examples), realistic_scene),
    }
    for name, (pool, draw) in trials.items():
        if not pool:
            continue
        lot = draw_lot(pool, count, np.random.default_rng(0), draw)
        with torch.no_grad():
            summaries = engine.summaries(lot.views).numpy()
        samples = np.array([engine.sample(row, 400, k) for k, row in enumerate(summaries)])
        misses = samples - lot.truth.numpy()[:, None]
        counted = lot.has_gap.numpy() | ~lot.has_gap.numpy().any()
        rmse = np.sqrt(np.mean(np.median(misses[counted], axis=1) ** 2, axis=0))
        coverage = (np.abs((misses < 0).mean(axis=1) - 0.5) < 0.34).mean(axis=0)
        scores[name] = {"gap_rmse": rmse.round(4).tolist(), "coverage": coverage.round(3).tolist()}
    return scores

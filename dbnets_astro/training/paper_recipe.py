"""The recipe of Ruzza et al. (2025): idealised images of the discs that have a gap.

It departs from theirs in splitting by gas run, since several of these discs share one.
"""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from tqdm.auto import tqdm

from ..arrays import Floats
from ..engine import Engine
from ..engine.flow import BoundedFlow
from ..engine.paper_cnn import PaperCNN, ResidualCNN, keras
from ..imaging.paper_image import MAX_BEAM, augment, face_on
from ..imaging.scenes import idealised_scene
from ..parameters import normalise
from . import mixture
from .checkpoint import Checkpoints
from .maps import Example, finest
from .settings import PaperSettings, Resources
from .stages import descend

SCOPE = replace(mixture.SCOPE, max_beam=MAX_BEAM)
_FLOW_BATCH, _FLOW_RATE, _FLOW_PATIENCE = 200, 5e-4, 20


@dataclass(frozen=True)
class _Discs:
    images: Floats
    truth: Floats
    #: Each disc's gas run, numbered from 0 in a random order.
    run: NDArray[np.intp]

    def batches(
        self, index: NDArray[np.intp], size: int, rng: Generator
    ) -> Iterator[tuple[Floats, Floats, Floats]]:
        """Freshly augmented images, their beams and their labels."""
        for start in range(0, len(index), size):
            some = index[start : start + size]
            images, beams = zip(*(augment(self.images[k], rng) for k in some), strict=True)
            yield np.array(images), np.array(beams, np.float32), self.truth[some]


def _discs(examples: Sequence[Example], folds: int, rng: Generator) -> _Discs:
    gapped = [example for example in finest(examples) if example.has_gap]
    runs, run = np.unique([example.run for example in gapped], return_inverse=True)
    if len(runs) < max(folds, 5):
        raise ValueError(
            f"only {len(runs)} training runs have a gap, and the paper's recipe needs "
            f"{max(folds, 5)}; add some with `dbnets-astro simulate`"
        )
    return _Discs(
        np.array([face_on(idealised_scene(one.dust, 0, rng).view()) for one in gapped]),
        normalise([one.dust.parameters for one in gapped]).astype(np.float32),
        rng.permutation(len(runs))[run],
    )


def _teach_fold(
    network: ResidualCNN, fold: int, discs: _Discs, settings: PaperSettings, saved: Checkpoints
) -> Iterator[float]:
    """Train until the fold's own discs stop improving, yielding each epoch's RMSE on them."""
    held_out = discs.run % settings.folds == fold
    model, name = network.model, f"fold-{fold}"
    model.compile(keras.optimizers.Adam(settings.learning_rate), "mse")
    model.optimizer.build(model.trainable_variables)
    variables = [*model.variables, *model.optimizer.variables]
    best, state = model.get_weights(), {"epoch": 0, "best_epoch": 0, "best_error": np.inf}
    if restored := saved.restore(name):
        arrays, state = restored
        for k, variable in enumerate(variables):
            variable.assign(arrays[f"now/{k}"])
        best = [arrays[f"best/{k}"] for k in range(len(best))]

    while state["epoch"] < min(settings.epochs, state["best_epoch"] + settings.patience):
        state["epoch"] += 1
        rng = np.random.default_rng([settings.seed, fold, int(state["epoch"])])
        order = rng.permutation(np.flatnonzero(~held_out))
        for images, beams, truth in discs.batches(order, settings.batch, rng):
            model.train_on_batch([images[..., None], beams[:, None]], truth)
        same = np.random.default_rng(settings.seed)  # so that epochs are judged on equal terms
        misses = [
            model.predict_on_batch([images[..., None], beams[:, None]]) - truth
            for images, beams, truth in discs.batches(
                np.flatnonzero(held_out), settings.batch, same
            )
        ]
        error = float(np.sqrt(np.mean(np.concatenate(misses) ** 2)))
        if error < state["best_error"]:
            best, state["best_epoch"], state["best_error"] = (
                model.get_weights(),
                state["epoch"],
                error,
            )
        arrays = {f"now/{k}": variable.numpy() for k, variable in enumerate(variables)}
        saved.save(name, arrays | {f"best/{k}": array for k, array in enumerate(best)}, state)
        yield error
    model.set_weights(best)


def _summaries(
    engine: PaperCNN, discs: _Discs, settings: PaperSettings, rng: Generator
) -> tuple[Floats, NDArray[np.intp]]:
    """``[n, outputs, 4]`` dropout samples by the fold that did not train on each, and its disc."""
    samples, indices = [], []
    for fold, network in enumerate(engine.folds):
        index = np.repeat(np.flatnonzero(discs.run % settings.folds == fold), settings.flow_copies)
        indices.append(index)
        for images, beams, _ in discs.batches(index, settings.batch, rng):
            samples.append(network.dropout_samples(images, beams, settings.outputs, rng))
    return np.concatenate(samples), np.concatenate(indices)


def _fit_flow(
    flow: BoundedFlow, data: Sequence[torch.Tensor], held_out: torch.Tensor, least_epochs: int
) -> float:
    """Fit to (truth, summary) for ``least_epochs``, and then until the held-out loss stalls."""
    estimator, rest = flow.estimator(), torch.nonzero(~held_out)[:, 0]
    optimiser = torch.optim.Adam(estimator.parameters(), _FLOW_RATE, fused=True)
    best, best_epoch, epoch, best_state = np.inf, 0, 0, estimator.state_dict()
    while epoch < max(least_epochs, best_epoch + _FLOW_PATIENCE):
        epoch += 1
        for index in rest[torch.randperm(len(rest))].split(_FLOW_BATCH):
            descend(optimiser, estimator, estimator.loss(*(x[index] for x in data)).mean())
        with torch.no_grad():
            loss = float(estimator.loss(*(x[held_out] for x in data)).mean())
        if loss < best:
            best, best_epoch, best_state = loss, epoch, copy.deepcopy(estimator.state_dict())
    estimator.load_state_dict(best_state)
    flow.adopt(estimator)
    return best


def fit(
    examples: Sequence[Example], settings: PaperSettings, saved: Checkpoints, using: Resources
) -> tuple[Engine, dict[str, Any]]:
    """The trained engine, and its cross-validation errors."""
    keras.utils.set_random_seed(settings.seed)
    torch.manual_seed(settings.seed)
    rng = np.random.default_rng(settings.seed)
    discs = _discs(examples, settings.folds, rng)
    engine = PaperCNN(
        settings.folds, settings.channels, settings.dense, settings.outputs,
        settings.flow_count, settings.flow_transforms, settings.flow_width,
    )  # fmt: skip
    for fold, network in enumerate(engine.folds):
        label = f"fold {fold + 1} of {settings.folds}"
        with tqdm(desc=label, unit="epoch", disable=not using.progress) as bar:
            for error in _teach_fold(network, fold, discs, settings, saved):
                bar.set_postfix(held_out_rmse=error, refresh=False)
                bar.update()

    samples, index = _summaries(engine, discs, settings, rng)
    truth, losses = discs.truth[index], []
    data = torch.from_numpy(truth).clamp(-0.9999, 0.9999), torch.from_numpy(samples).flatten(1)
    for flow in tqdm(engine.flows, unit="flow", disable=not using.progress):
        held_out = rng.permutation(discs.run.max() + 1)[discs.run[index]] % 5 == 0
        losses.append(_fit_flow(flow, data, torch.from_numpy(held_out), settings.flow_epochs))
    rmse = np.sqrt(np.mean((samples.mean(axis=1, dtype=float) - truth) ** 2, axis=0))
    return engine, {"gap_rmse": rmse.round(4).tolist(), "flow_loss": round(np.mean(losses), 4)}

"""The two things that are fitted: the CNNs, and then the flow.

The gas runs are dealt into folds, and CNN ``k`` never sees fold ``k``. The flow learns from
each view's summary by the CNN that did not train on its run, so the posterior's width
reflects the errors made on new discs.
"""

import copy
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..engine.features import Features, features
from ..engine.network import gaussian_loss
from ..engine.polar_cnn import PolarCNN
from ..parameters import normalise
from .maps import Example, lenders
from .mixture import draw_scene
from .settings import TrainingSettings

#: Blurs the labels, so that a network gains nothing by recognising a particular run.
LABEL_NOISE = 0.02


class Lot(NamedTuple):
    """Freshly drawn views, with their labels."""

    views: Features
    truth: Tensor
    run: Tensor
    has_gap: Tensor


class Summaries(NamedTuple):
    """A `Lot` as the CNNs that did not train on it see it."""

    summary: Tensor
    truth: Tensor
    run: Tensor
    has_gap: Tensor

    def gap_rmse(self) -> list[float]:
        """The CNN's own error in each parameter, on the discs that have a gap."""
        miss = (self.summary[:, :4] - self.truth)[self.has_gap]
        return [round(value, 4) for value in miss.square().mean(dim=0).sqrt().tolist()]


def draw_lot(examples: Sequence[Example], count: int, rng: np.random.Generator) -> Lot:
    """``count`` views from the training mixture."""
    drawn = [examples[k] for k in rng.integers(len(examples), size=count)]
    views = [draw_scene(one.dust, lenders(examples, one, rng), rng).view() for one in drawn]
    return Lot(
        features(views),
        torch.tensor(normalise([one.dust.parameters for one in drawn]), dtype=torch.float32),
        torch.tensor([one.run for one in drawn]),
        torch.tensor([one.has_gap for one in drawn]),
    )


def fold_of(run: Any, folds: int) -> Any:
    """Each run's fold: staggered, since every n-th point of a Sobol sequence is badly spread."""
    return (run + run // 4 + run // 16) % folds


def descend(optimiser: torch.optim.Optimizer, network: torch.nn.Module, loss: Tensor) -> None:
    """One step down the gradient."""
    optimiser.zero_grad()
    loss.backward()
    torch.nn.utils.clip_grad_norm_(network.parameters(), 2.0)
    optimiser.step()


def teach_members(
    engine: PolarCNN, optimiser: torch.optim.Optimizer, lot: Lot, settings: TrainingSettings
) -> None:
    """Pass each CNN over the views of its own folds."""
    for k, member in enumerate(engine.members):
        own = torch.nonzero(fold_of(lot.run, settings.folds) != k)[:, 0]
        member.train()
        for _ in range(settings.passes):
            batches = max(1, len(own) // settings.batch)
            for index in own[torch.randperm(len(own))].tensor_split(batches):
                truth = lot.truth[index] + LABEL_NOISE * torch.randn(len(index), 4)
                summary = member(lot.views.take(index))
                descend(optimiser, member, gaussian_loss(summary, truth).mean())
        member.eval()


@torch.no_grad()
def summarise(engine: PolarCNN, lot: Lot) -> Summaries:
    """Each view's summary by the CNN that never trained on its run."""
    fold = fold_of(lot.run, len(engine.members))
    order = fold.argsort(stable=True)
    summary = [member(lot.views.take(fold == k)) for k, member in enumerate(engine.members)]
    return Summaries(torch.cat(summary), lot.truth[order], lot.run[order], lot.has_gap[order])


def _jittered(truth: Tensor) -> Tensor:
    """Labels blurred, and reflected at the prior's edges so that it stays uniform."""
    moved = truth + LABEL_NOISE * torch.randn_like(truth)
    return (2 * moved.clamp(-1, 1) - moved).clamp(-0.9999, 0.9999)


def fit_flow(engine: PolarCNN, data: Summaries, steps: int) -> float:
    """Fit the flow, and keep the state that best explains the runs held out from it."""
    flow = engine.flows[0].estimator()
    held_out = data.run % 7 == 0
    rest = torch.nonzero(~held_out)[:, 0]
    check = _jittered(data.truth[held_out]), data.summary[held_out]
    optimiser = torch.optim.AdamW(flow.parameters(), weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 3e-3, total_steps=steps)
    best, best_state = np.inf, flow.state_dict()
    for step in range(steps):
        index = rest[torch.randint(len(rest), (256,))]
        loss = flow.loss(_jittered(data.truth[index]), data.summary[index]).mean()
        descend(optimiser, flow, loss)
        schedule.step()
        if (steps - 1 - step) % 100 == 0:
            with torch.no_grad():
                score = float(flow.loss(*check).mean())
            if score < best:
                best, best_state = score, copy.deepcopy(flow.state_dict())
    flow.load_state_dict(best_state)
    engine.flows[0].adopt(flow)
    return best

"""The two things that are fitted: the CNNs, and then the flow.

The gas runs are dealt into folds, and CNN ``k`` never sees fold ``k``. The flow learns from
each view's summary by the CNN that did not train on its run, so the posterior's width
reflects the errors made on new discs.
"""

import copy
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..engine.network import gaussian_loss
from ..engine.polar_cnn import PolarCNN
from .lots import Lot
from .settings import TrainingSettings

#: Blurs the labels, so that a network gains nothing by recognising a particular run.
LABEL_NOISE = 0.02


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
            batches = own[torch.randperm(len(own))].split(settings.batch)
            for index in batches[: max(1, len(own) // settings.batch)]:
                truth = lot.truth[index]
                truth += LABEL_NOISE * torch.randn_like(truth)
                summary = member(lot.views.take(index))
                descend(optimiser, member, gaussian_loss(summary, truth).mean())
        member.eval()


@torch.no_grad()
def summarise(engine: PolarCNN, lot: Lot) -> Summaries:
    """Each view's summary by the CNN that never trained on its run."""
    fold = fold_of(lot.run, len(engine.members))
    order = fold.argsort(stable=True)
    summary = [member(lot.views.take(fold == k)) for k, member in enumerate(engine.members)]
    return Summaries(torch.cat(summary).cpu(), *(label[order].cpu() for label in lot[1:]))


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

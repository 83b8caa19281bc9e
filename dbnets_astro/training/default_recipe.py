"""The default recipe: CNNs on fresh views from the mixture, and then the flow."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from tqdm.auto import tqdm

from ..engine import Engine
from ..engine.polar_cnn import PolarCNN
from .checkpoint import Arrays, Checkpoints
from .lots import Rounds
from .maps import Example, alone, finest, hold_back, pairs
from .mixture import SCOPE
from .settings import Resources, TrainingSettings
from .stages import Summaries, fit_flow, summarise, teach_members
from .validation import validate

__all__ = ["SCOPE", "fit"]


def _learning_rate(settings: TrainingSettings, round_: int) -> float:
    """A short warm-up, then a cosine."""
    progress = (round_ + 0.5) / settings.rounds
    return float(
        settings.learning_rate * min(1, progress / 0.02) * np.cos(np.pi / 2 * progress) ** 2
    )


def _pack(network: torch.nn.Module, optimiser: torch.optim.Optimizer) -> Arrays:
    tensors = {f"network/{name}": value for name, value in network.state_dict().items()}
    for index, state in optimiser.state_dict()["state"].items():
        tensors |= {f"optimiser/{index}/{name}": value for name, value in state.items()}
    return {name: tensor.cpu().numpy() for name, tensor in tensors.items()}


def _unpack(arrays: Arrays, network: torch.nn.Module, optimiser: torch.optim.Optimizer) -> None:
    weights, state = {}, optimiser.state_dict()
    for name, array in arrays.items():
        owner, *keys = name.split("/")
        if owner == "network":
            weights[keys[0]] = torch.tensor(array)
        else:
            state["state"].setdefault(int(keys[0]), {})[keys[1]] = torch.tensor(array)
    network.load_state_dict(weights)
    optimiser.load_state_dict(state)


def fit(
    examples: Sequence[Example], settings: TrainingSettings, saved: Checkpoints, using: Resources
) -> tuple[Engine, dict[str, Any]]:
    """The trained engine, and its errors on runs that it did not learn from."""
    torch.manual_seed(settings.seed)
    engine = PolarCNN(settings.folds, settings.width, settings.flow_transforms, settings.flow_width)
    optimiser = torch.optim.AdamW(
        engine.members.to(using.device).parameters(), weight_decay=settings.weight_decay, fused=True
    )
    first = 0
    if restored := saved.restore("cnns"):
        _unpack(restored[0], engine.members, optimiser)
        first = restored[1]["round"]

    taught, unseen = hold_back(examples)
    total = settings.rounds + settings.flow_rounds
    early = round(min(settings.pretraining, 1) * settings.rounds)
    pools = [alone(taught)] * early + [finest(taught)] * (total - early)
    rounds = Rounds(pools, settings.views_per_round, settings.seed, pairs(taught), settings.pairs)
    parts = []
    with tqdm(total=total, initial=first, unit="round", disable=not using.progress) as bar:
        for round_, lot in enumerate(rounds.lots(first, using.workers, using.device), first):
            if round_ < settings.rounds:
                torch.manual_seed(settings.seed * settings.rounds + round_)
                optimiser.param_groups[0]["lr"] = _learning_rate(settings, round_)
                teach_members(engine, optimiser, lot, settings)
                saved.save("cnns", _pack(engine.members, optimiser), {"round": round_ + 1})
            else:
                parts.append(summarise(engine, lot))
            if using.progress and round_ % 5 == 0:
                bar.set_postfix(held_out_rmse=summarise(engine, lot).gap_rmse(), refresh=False)
            bar.update()
        summaries = Summaries(*map(torch.cat, zip(*parts, strict=True)))
        bar.set_description("fitting the flow")
        torch.manual_seed(settings.seed)
        flow_loss = fit_flow(engine.cpu(), summaries, settings.flow_steps)
    return engine, {
        "gap_rmse": summaries.gap_rmse(),
        "flow_loss": round(flow_loss, 4),
        "validation": validate(engine, unseen, settings.calibration_views),
    }

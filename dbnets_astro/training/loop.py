"""A whole training run."""

import hashlib
import os
import time
from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch
from tqdm.auto import tqdm

from .. import __version__
from ..engine.polar_cnn import PolarCNN
from ..model import GapModel
from ..simulation import Corpus
from .checkpoint import Checkpoint
from .maps import load_examples
from .mixture import SCOPE
from .settings import TrainingSettings
from .stages import Lot, Summaries, draw_lot, fit_flow, summarise, teach_members

MIN_RUNS = 8


def _learning_rate(settings: TrainingSettings, round_: int) -> float:
    """A short warm-up, then a cosine."""
    progress = (round_ + 0.5) / settings.rounds
    return float(
        settings.learning_rate * min(1, progress / 0.02) * np.cos(np.pi / 2 * progress) ** 2
    )


def train(
    corpus: Corpus | os.PathLike[str] | str,
    path: os.PathLike[str] | str,
    settings: TrainingSettings = TrainingSettings(),  # noqa: B008 - it is frozen
    *,
    progress: bool = True,
) -> GapModel:
    """Train on the corpus's training runs, and write the model in the folder ``path``.

    The same call resumes after an interruption, and ends with the same weights.
    """
    corpus = corpus if isinstance(corpus, Corpus) else Corpus(corpus)
    folder = Path(path)
    if GapModel.exists(folder):
        raise FileExistsError(f"{path} already holds a finished model; train into another folder")
    runs = corpus.finished("train")
    if len(runs) < max(MIN_RUNS, 2 * settings.members):
        raise ValueError(
            f"{corpus.path} has {len(runs)} finished training runs, and training needs at least "
            f"{max(MIN_RUNS, 2 * settings.members)}; add some with `dbnets-astro simulate`"
        )
    fingerprint = repr([runs[name].tolist() for name in ("name", "mass_ratio", "solver_version")])
    used = {
        "runs": len(runs),
        "coarse_runs": int(runs["coarse"].sum()),
        "solver_versions": sorted(set(runs["solver_version"].tolist())),
        "hash": hashlib.sha256(fingerprint.encode()).hexdigest()[:16],
    }
    folder.mkdir(parents=True, exist_ok=True)

    torch.manual_seed(settings.seed)
    engine = PolarCNN(
        settings.members, settings.width, settings.flow_transforms, settings.flow_width
    )
    optimiser = torch.optim.AdamW(
        engine.members.parameters(), weight_decay=settings.weight_decay, fused=True
    )
    # The flow is fitted afresh at the end, so its settings may change between attempts.
    identity = {k: v for k, v in asdict(settings).items() if not k.startswith("flow_")}
    identity["corpus"] = used
    checkpoint = Checkpoint(folder / "checkpoint.safetensors", identity, engine.members, optimiser)
    state = checkpoint.restore() or {"round": 0, "cpu_seconds": 0.0}
    started = time.process_time() - state["cpu_seconds"]
    examples = load_examples(corpus, "train")

    def draw(round_: int) -> Lot:
        rng = np.random.default_rng([settings.seed, round_])
        torch.manual_seed(int(rng.integers(2**62)))
        return draw_lot(examples, settings.views_per_round, rng)

    total = settings.rounds + settings.flow_rounds
    with tqdm(total=total, initial=state["round"], unit="round", disable=not progress) as bar:
        for round_ in range(state["round"], settings.rounds):
            lot = draw(round_)
            optimiser.param_groups[0]["lr"] = _learning_rate(settings, round_)
            teach_members(engine, optimiser, lot, settings)
            checkpoint.save({"round": round_ + 1, "cpu_seconds": time.process_time() - started})
            if progress and round_ % 5 == 0:
                bar.set_postfix(held_out_rmse=summarise(engine, lot).gap_rmse(), refresh=False)
            bar.update()
        parts = []
        for round_ in range(settings.rounds, total):
            parts.append(summarise(engine, draw(round_)))
            bar.update()
        summaries = Summaries(*map(torch.cat, zip(*parts, strict=True)))
        bar.set_description("fitting the flow")
        flow_loss = fit_flow(engine, summaries, settings.flow_steps)

    provenance = {
        "package_version": __version__,
        "corpus": used,
        "settings": asdict(settings),
        "cpu_seconds": round(time.process_time() - started),
        "cross_validation": {"gap_rmse": summaries.gap_rmse(), "flow_loss": round(flow_loss, 4)},
    }
    model = GapModel(engine, SCOPE, provenance)
    model.write(folder)
    checkpoint.path.unlink()
    return model

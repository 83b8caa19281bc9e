"""A whole training run, by either recipe."""

import hashlib
import os
from dataclasses import asdict, replace
from importlib import import_module
from pathlib import Path
from typing import Any

import torch
from astropy.table import Table

from .. import __version__
from ..model import GapModel
from ..simulation import Corpus
from .checkpoint import Checkpoints
from .checks import fit_checks
from .maps import Example, load_examples
from .settings import PaperSettings, Resources, TrainingSettings

MIN_RUNS = 8
#: What these settings size is fitted afresh at the end, so they may change between attempts.
_LATE = ("flow_", "emulator_", "critic_", "calibration_")

Settings = TrainingSettings | PaperSettings


def _needed(settings: Settings) -> int:
    return max(MIN_RUNS, 2 * settings.folds)


def _chosen_runs(corpus: Corpus, settings: Settings) -> Table:
    """The training runs, if there are enough."""
    runs = corpus.finished("train")
    runs = runs[runs["index"] < settings.max_runs]
    if (alone := (runs["planets"] == 1).sum()) < _needed(settings):
        raise ValueError(
            f"{corpus.path} has {alone} finished training runs of one planet, and training "
            f"needs at least {_needed(settings)}; add some with `dbnets-astro simulate`"
        )
    return runs


def _examples(corpus: Corpus, runs: Table, settings: Settings) -> list[Example]:
    """Their maps. Fine runs count as coarse while they are too few to finish a model alone."""
    coarse = runs["coarse"][runs["planets"] == 1].astype(bool)
    examples = load_examples(corpus, runs)
    if (~coarse).sum() < max(_needed(settings), coarse.sum() / 2):
        return [replace(example, coarse=True) for example in examples]
    return examples


def _description(runs: Table) -> dict[str, Any]:
    fingerprint = repr([runs[name].tolist() for name in ("name", "mass_ratio", "solver_version")])
    return {
        "runs": len(runs),
        "coarse_runs": int(runs["coarse"].sum()),
        "two_planet_runs": int((runs["planets"] > 1).sum()),
        "solver_versions": sorted(set(runs["solver_version"].tolist())),
        "hash": hashlib.sha256(fingerprint.encode()).hexdigest()[:16],
    }


def train(
    corpus: Corpus | os.PathLike[str] | str,
    path: os.PathLike[str] | str,
    settings: TrainingSettings | PaperSettings = TrainingSettings(),  # noqa: B008 - it is frozen
    *,
    device: str = "cpu",
    workers: int = 0,
    progress: bool = True,
) -> GapModel:
    """Train on the corpus's training runs, and write the model in the folder ``path``.

    The class of the ``settings`` chooses the recipe. The same call resumes after an
    interruption, and on the CPU it ends with the same weights.

    The default recipe trains its CNNs on the torch ``device``, such as ``"cuda"``, while
    ``workers`` further processes draw their images.
    """
    if workers < 0:
        raise ValueError(f"workers must be 0 or more, not {workers}")
    try:
        torch.empty(1, device=device)
    except (AssertionError, RuntimeError) as error:
        raise ValueError(f"torch cannot use the device {device!r} here; try 'cpu'") from error
    corpus = corpus if isinstance(corpus, Corpus) else Corpus(corpus)
    folder = Path(path)
    if GapModel.exists(folder):
        raise FileExistsError(f"{path} already holds a finished model; train into another folder")
    recipe = import_module(f".{settings.recipe}_recipe", __package__)
    runs = _chosen_runs(corpus, settings)
    folder.mkdir(parents=True, exist_ok=True)
    identity = {k: v for k, v in asdict(settings).items() if not k.startswith(_LATE)}
    saved = Checkpoints(folder, identity | {"corpus": _description(runs)})

    examples = _examples(corpus, runs, settings)
    using = Resources(device, workers, progress)
    engine, errors = recipe.fit(examples, settings, saved, using)
    engine_seconds = saved.cpu_seconds
    checks = fit_checks(engine, examples, settings, using)
    provenance = {
        "package_version": __version__,
        "recipe": settings.recipe,
        "corpus": _description(runs),
        "settings": asdict(settings),
        "cpu_seconds": round(engine_seconds),
        "check_cpu_seconds": round(saved.cpu_seconds - engine_seconds),
        "cross_validation": errors,
    }
    model = GapModel(engine, checks, recipe.SCOPE, provenance)
    model.write(folder)
    saved.clear()
    return model

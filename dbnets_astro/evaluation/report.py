"""A whole evaluation, as a folder of tables and figures."""

import io
import os
import re
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from astropy.table import Table

from .. import __version__
from ..files import as_ecsv, write_atomically
from ..model import GapModel
from ..plot.common import render
from ..simulation import Corpus
from ..training.maps import Example, load_examples
from . import calibration, degeneracies, figures, scores, stress
from .protocols import run_protocols

FORMAT_VERSION = 1
#: What an earlier evaluation may have left that this one would not replace.
_OPTIONAL = re.compile(r"refusals\.(ecsv|txt)|(estimates|tarp|confidence)-\d+\.png")


def _examples(corpus: Corpus, split: str, coarse: bool, max_runs: int | None) -> list[Example]:
    runs, grid = corpus.finished(split), "coarse" if coarse else "fine"
    examples = load_examples(corpus, runs[runs["coarse"] == coarse][:max_runs]) if len(runs) else []
    if not any(example.has_gap for example in examples):
        raise ValueError(
            f"{corpus.path} has no {grid} {split} run with a gap; add runs with `dbnets-astro "
            "simulate`, or choose others with --split and --coarse"
        )
    return examples


def _check_empty(folder: Path, overwrite: bool) -> None:
    if folder.exists() and any(folder.iterdir()) and not overwrite:
        raise FileExistsError(
            f"{folder} is not empty; choose another folder, or replace the evaluation in it with "
            "overwrite=True (--overwrite)"
        )


def _files(name: str, table: Table) -> dict[str, bytes]:
    """A table as ECSV, and as reStructuredText for a manual to include."""
    shown = Table(table)
    if len(set(shown["model"])) == 1:
        del shown["model"]
    shown.write(text := io.StringIO(), format="ascii.rst")
    return {f"{name}.ecsv": as_ecsv(table), f"{name}.txt": text.getvalue().encode()}


def evaluate(
    corpus: Corpus | os.PathLike[str] | str,
    out: os.PathLike[str] | str | None = None,
    *,
    models: Mapping[str, Any] | None = None,
    split: str = "test",
    coarse: bool = False,
    max_runs: int | None = None,
    stress_images: int = 300,
    overwrite: bool = False,
    progress: bool = True,
) -> dict[str, Table]:
    """Score models on a corpus's runs, and return the tables by name.

    Parameters
    ----------
    corpus : Corpus or path
    out : path-like, optional
        A folder for the tables and the figures.
    models : dict, optional
        Each `GapModel` or its folder, by the name that it has in the tables. The default is
        the package's own.
    split : str
        The runs to use.
    coarse : bool
        Use the coarse runs of that split, not the fine ones.
    max_runs : int, optional
        Use only the first so many.
    stress_images : int
        How many images to make of each thing that should get no planet; 0 skips them.
    overwrite : bool
        Write in ``out`` even if it holds files.
    progress : bool
    """
    corpus = corpus if isinstance(corpus, Corpus) else Corpus(corpus)
    if stress_images < 0 or (max_runs is not None and max_runs < 1):
        raise ValueError("max_runs must be 1 or more, and stress_images 0 or more")
    loaded = {name: GapModel.of(model) for name, model in (models or {"default": None}).items()}
    examples = _examples(corpus, split, coarse, max_runs)
    if folder := None if out is None else Path(out).expanduser():
        _check_empty(folder, overwrite)
        folder.mkdir(parents=True, exist_ok=True)

    rows: dict[str, list[dict[str, Any]]] = defaultdict(list)
    files = {}
    for k, (name, model) in enumerate(loaded.items()):
        images = run_protocols(model, examples, progress)
        answers = stress.run_stress(model, examples, stress_images, progress)
        tarps = list(calibration.curves(images))
        trained = {"training (CPU min)": round(model.provenance["cpu_seconds"] / 60)}
        parts = {
            "headline": (row | trained for row in scores.headline(images)),
            "accuracy": scores.accuracy(images),
            "breakdown": scores.breakdown(images),
            "coverage": calibration.coverage_rows(images),
            "tarp": calibration.tarp_rows(tarps),
            "degeneracies": degeneracies.degeneracies(images),
            "priors": degeneracies.prior_gain(images),
            "refusals": stress.stress_rows(answers),
        }
        for part, found in parts.items():
            rows[part] += [{"model": name} | row for row in found]
        if folder:
            end = f"-{k + 1}.png" if k else ".png"
            files["estimates" + end] = render(figures.estimates, images)
            files["tarp" + end] = render(figures.tarp_curves, tarps)
            files["confidence" + end] = render(figures.confidences, images, answers)

    meta = {"format_version": FORMAT_VERSION, "package_version": __version__, "split": split}
    meta |= {"coarse": coarse, "runs": len({example.run for example in examples})}
    meta["models"] = {name: model.hash for name, model in loaded.items()}
    tables = {name: Table(found, meta=meta) for name, found in rows.items() if found}
    for name, table in tables.items():
        for column in table.itercols():
            column.format = ".3f" if column.dtype.kind == "f" else None
        files |= _files(name, table)
    if folder:
        for path in folder.iterdir():
            if _OPTIONAL.fullmatch(path.name):
                path.unlink()
        for name, content in files.items():
            write_atomically(folder / name, content)
    return tables

"""One function for each subcommand. Those that work through many rows return their failures.

Each saves its files before it prints, since the reader of a pipe may not wait.
"""

import json
import sys
from argparse import Namespace
from collections import Counter
from pathlib import Path
from typing import Any

from astropy.table import QTable, Table

from ..files import as_ecsv, check_free, write_atomically
from . import values

_PICTURES = (".png", ".pdf", ".svg")


def _target(path: str | None, overwrite: bool, *suffixes: str) -> Path | None:
    """Check a file that will be written, before the work that it would waste."""
    if path is not None and Path(path).suffix.lower() not in suffixes:
        raise ValueError(f"the name {path} must end in {' or '.join(suffixes)}")
    return None if path is None else check_free(path, overwrite)


def _save_figure(path: Path, name: str, *arguments: Any) -> None:
    from .. import plot
    from ..plot.common import render

    write_atomically(path, render(getattr(plot, name), *arguments, format=path.suffix[1:].lower()))


def _units(table: QTable) -> dict[str, str]:
    return {name: str(column.unit) for name, column in table.items() if column.unit}


def demo(arguments: Namespace) -> None:
    """The simulated example, beside its truth."""
    import numpy as np

    from .. import example
    from ..wording import significant

    figure = _target(arguments.plot, arguments.overwrite, *_PICTURES) or Path("dbnets-demo.png")
    observation, truth = example.observation(), example.truth()
    posterior = observation.infer_gap(truth["r"])
    _save_figure(figure, "summary", observation, posterior, truth)
    print(posterior, f"\n\n  {'':<21}{'truth':<10}{'median':<10}68% interval", sep="")
    for name, column in posterior.samples.items():
        numbers = [truth[name], *np.percentile(column, [50, 16, 84])]
        true, median, low, high = (significant(getattr(x, "value", x)) for x in numbers)
        label = name + " [M_jup]" * (name == "planet_mass")
        print(f"  {label:<21}{true:<10}{median:<10}{low} to {high}")
    print(f"\nSaved {figure}")


def infer(arguments: Namespace) -> None:
    """One gap."""
    from ..wording import as_plain

    out = _target(arguments.out, arguments.overwrite, ".fits", ".ecsv")
    figure = _target(arguments.plot, arguments.overwrite, *_PICTURES)
    if out and out.exists() and out.samefile(Path(arguments.file).expanduser()):
        raise ValueError(f"--out {out} would replace the image itself; choose another name")
    r, priors = values.quantity("r", arguments.r), values.priors(arguments.prior)
    observation = values.observation(arguments)
    posterior = observation.infer_gap(
        r,
        model=arguments.model,
        n_samples=arguments.n_samples,
        seed=arguments.seed,
        check=arguments.check,
    )
    if priors:
        posterior = posterior.with_prior(seed=arguments.seed, **priors)
    if out:
        posterior.write(out, arguments.overwrite)
    if figure:
        _save_figure(figure, "summary", observation, posterior)
    if arguments.json:
        summary = posterior.summary()
        print(json.dumps(as_plain(summary[0]) | {"units": _units(summary)}, indent=1))
    else:
        print(posterior)


def gaps(arguments: Namespace) -> None:
    """The geometry and the gaps."""
    from ..wording import as_plain

    out = _target(arguments.out, arguments.overwrite, ".ecsv")
    figure = _target(arguments.plot, arguments.overwrite, *_PICTURES)
    regions = _target(arguments.regions, arguments.overwrite, ".reg", ".crtf")
    observation = values.observation(arguments)
    table = observation.find_gaps()
    if out:
        write_atomically(out, as_ecsv(table))
    if figure:
        _save_figure(figure, "profile", observation)
    if regions:
        observation.write_regions(regions, overwrite=arguments.overwrite)
    if arguments.json:
        found: dict[str, Any] = {
            "name": observation.name,
            "geometry": observation.geometry.to_record(),
        }
        found |= {"gaps": [as_plain(gap) for gap in table], "units": _units(table)}
        print(json.dumps(found, indent=1))
    else:
        shown = Table(table)
        for name in set(shown.colnames) - {"cavity"}:
            shown[name].format = ".3g"
        print(f"{observation.name}: {observation.geometry}")
        print("\n".join(shown.pformat(max_lines=-1, max_width=-1)) if shown else "No gap found.")


def survey(arguments: Namespace) -> int:
    """A catalogue."""
    from ..survey import run_survey

    options = ("model", "n_samples", "seed", "check", "figures", "scheduler")
    results = run_survey(
        arguments.catalogue, arguments.out, **{name: getattr(arguments, name) for name in options}
    )
    failed = [row for row in results if row["status"] in ("refused", "error")]
    for row in failed:
        print(
            f"row {row['row']} ({row['name']}): {row['status']}: {row['reasons']}", file=sys.stderr
        )
    counts = ", ".join(f"{n} {status}" for status, n in Counter(results["status"].tolist()).items())
    print(f"{counts}. See {Path(arguments.out) / 'report.html'}")
    return len(failed)


def simulate(arguments: Namespace) -> int:
    """A campaign."""
    from ..simulation import run_campaign

    options = ("train", "test", "coarse", "pairs", "workers", "scheduler")
    runs = run_campaign(
        arguments.corpus, **{name: getattr(arguments, name) for name in options}
    ).runs
    failed = [run["name"] for run in runs if run["status"] == "failed"]
    hours = runs["cpu_seconds"].sum() / 3600
    print(f"{arguments.corpus} holds {len(runs) - len(failed)} runs, from {hours:.2f} core-hours")
    if failed:
        print(
            f"failed: {', '.join(failed)}; run it again to retry with shorter steps",
            file=sys.stderr,
        )
    return len(failed)


def train(arguments: Namespace) -> None:
    """A model."""
    from .. import training

    settings = values.training_settings(arguments.recipe, arguments.set)
    model = training.train(
        arguments.corpus,
        arguments.out,
        settings,
        device=arguments.device,
        workers=arguments.workers,
    )
    errors = model.provenance["cross_validation"]["gap_rmse"]
    print(f"Wrote {arguments.out}. Held-out RMSE of q, α, h and St (normalised): {errors}")


def evaluate(arguments: Namespace) -> None:
    """A model's scores."""
    from .. import evaluation

    options = ("split", "coarse", "max_runs", "stress_images", "overwrite")
    tables = evaluation.evaluate(
        arguments.corpus,
        arguments.out,
        models={name: None if name == "default" else name for name in arguments.model},
        **{name: getattr(arguments, name) for name in options},
    )
    for name in ("headline", "coverage", "tarp", "refusals"):
        if name in tables:
            print("\n".join(tables[name].pformat(max_lines=-1, max_width=-1)), end="\n\n")
    if arguments.out:
        print(f"Every table and figure is in {arguments.out}")

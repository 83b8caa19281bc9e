"""Fill a corpus, resuming from whatever it already holds."""

import os
import time
from collections.abc import Sequence
from pathlib import Path

from ..errors import SolverError
from ..files import write_atomically
from ..parallel import as_finished
from .corpus import Corpus, pack_shard
from .plan import RunPlan, plan_pairs, plan_runs
from .run import COURANT, simulate

ATTEMPTS = 3


def _execute(job: tuple[RunPlan, int]) -> tuple[str, bytes]:
    """Make one shard. Each failure, here or in an earlier campaign, shortens the time step."""
    plan, earlier = job
    simulate(mass_ratio=0, alpha=0, aspect_ratio=0.1, stokes=[], orbits=0.01, shape=(16, 32))
    start = time.thread_time()  # after that call, which may have had to compile the solver
    for failures in range(earlier, earlier + ATTEMPTS):
        courant = max(COURANT * 0.6**failures, 0.05)
        try:
            run = simulate(
                mass_ratio=plan.mass_ratio,
                alpha=plan.alpha,
                aspect_ratio=plan.aspect_ratio,
                stokes=plan.stokes,
                sigma_slope=plan.sigma_slope,
                flaring=plan.flaring,
                companions=plan.companions,
                orbits=plan.orbits,
                shape=plan.grid,
                courant=courant,
            )
        except SolverError:
            continue
        return pack_shard(plan, run, time.thread_time() - start, courant, failures)
    return pack_shard(plan, None, time.thread_time() - start, courant, earlier + ATTEMPTS)


def run_plans(
    path: os.PathLike[str] | str,
    plans: Sequence[RunPlan],
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: bool = True,
) -> Corpus:
    """Make those of ``plans`` that the corpus at ``path`` lacks."""
    from tqdm.auto import tqdm

    folder = Path(path)
    folder.mkdir(parents=True, exist_ok=True)
    runs = Corpus(folder).runs
    done = {run["name"] for run in runs if run["status"] == "done"}
    failures = {run["name"]: int(run["failures"]) for run in runs}
    jobs = [(plan, failures.get(plan.name, 0)) for plan in plans if plan.name not in done]
    for name, content in tqdm(
        as_finished(_execute, jobs, workers, scheduler),
        total=len(plans),
        initial=len(plans) - len(jobs),
        unit="run",
        smoothing=0,
        disable=not progress,
    ):
        write_atomically(folder / name, content)
    return Corpus(folder)


def run_campaign(
    path: os.PathLike[str] | str,
    *,
    train: int = 650,
    test: int = 150,
    coarse: bool = False,
    pairs: int = 0,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: bool = True,
) -> Corpus:
    """Simulate until the corpus at ``path`` holds this many runs, the test runs first.

    It can be killed at any moment, and loses only the runs in flight.

    Parameters
    ----------
    path : path-like
        The corpus folder, made if need be.
    train, test : int
        How many gas runs each split should hold, counting those already there.
    coarse : bool
        Make cheap runs, marked ``coarse``, from sequences of their own.
    pairs : int
        How many coarse training runs with a second planet it should hold as well.
    workers : int, optional
        Local cores to use; all of them by default.
    scheduler : str, optional
        The address of a dask.distributed scheduler, to use its workers instead.
    progress : bool
        Show the runs done and the time left.
    """
    if min(train, test, pairs) < 0:
        raise ValueError(f"the numbers of runs cannot be negative: {train=}, {test=}, {pairs=}")
    if workers is not None and workers < 1:
        raise ValueError(f"workers must be 1 or more, not {workers}")
    plans = plan_runs("test", test, coarse) + plan_runs("train", train, coarse) + plan_pairs(pairs)
    return run_plans(path, plans, workers=workers, scheduler=scheduler, progress=progress)

"""Independent jobs, on the local cores or on a dask.distributed cluster."""

import os
from collections.abc import Callable, Iterator, Sequence
from multiprocessing.pool import ThreadPool
from typing import TypeVar

Job = TypeVar("Job")
Result = TypeVar("Result")


def local_cores() -> int:
    """The cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def as_finished(
    function: Callable[[Job], Result],
    jobs: Sequence[Job],
    workers: int | None = None,
    scheduler: str | None = None,
) -> Iterator[Result]:
    """Start the jobs in order and yield each result as it arrives.

    Locally the jobs run in threads, so ``function`` should release the GIL. On a cluster,
    the jobs of a worker that dies go to another.
    """
    if scheduler is None and workers == 1:
        yield from map(function, jobs)
        return
    if scheduler is None:
        with ThreadPool(local_cores() if workers is None else workers) as pool:
            yield from pool.imap_unordered(function, jobs)
        return
    try:
        from distributed import Client, as_completed
    except ImportError as error:
        raise ImportError(
            "a scheduler needs dask.distributed: install dbnets-astro with its [cluster] extra"
        ) from error
    with Client(scheduler) as client:
        futures = as_completed(
            [client.submit(function, job, priority=-k, pure=False) for k, job in enumerate(jobs)]
        )
        for future in futures:
            yield future.result()

"""A folder of simulations: one shard for each gas run, written once and never changed."""

import io
import json
import os
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from functools import cached_property
from lzma import LZMAError
from pathlib import Path
from typing import Any

import numpy as np
from astropy.table import Table
from numpy.typing import NDArray

from ..files import check_version
from .codec import Encoded, decode, encode
from .plan import RunPlan
from .run import Run
from .solver import SOLVER_VERSION

FORMAT_VERSION = 1
_COLUMNS = (
    *("name", "split", "coarse", "index", "status", "cpu_seconds", "grid"),
    *("mass_ratio", "alpha", "aspect_ratio", "stokes", "sigma_slope", "flaring", "orbits"),
    *("planets", "courant", "failures", "solver_version"),
)


def pack_shard(
    plan: RunPlan, run: Run | None, cpu_seconds: float, courant: float, failures: int
) -> tuple[str, bytes]:
    """The file name and content that record a run, or its failure if ``run`` is None."""
    record = asdict(plan) | {
        "format_version": FORMAT_VERSION,
        "solver_version": SOLVER_VERSION,
        "name": plan.name,
        "status": "failed" if run is None else "done",
        "cpu_seconds": round(cpu_seconds, 2),
        "courant": courant,
        "failures": failures,
    }
    arrays: dict[str, NDArray[Any]] = {}
    if run is not None:
        maps = [[encode(run.radius, species) for species in snapshot] for snapshot in run.dust]
        for field in Encoded._fields:
            arrays[field] = np.array([[getattr(one, field) for one in some] for some in maps])
        modes = arrays["modes"]
        arrays["modes"] = modes.astype(np.min_scalar_type(-1 - np.abs(modes).max()))
        arrays["radius"] = run.radius
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_LZMA) as archive:
        archive.writestr("run.json", json.dumps(record), zipfile.ZIP_STORED)
        for field, array in arrays.items():
            with archive.open(f"{field}.npy", "w") as member:
                np.save(member, array, allow_pickle=False)
    return plan.name + (f".failed-{failures}" if run is None else "") + ".npz", content.getvalue()


@contextmanager
def _open_shard(path: Path) -> Iterator[tuple[dict[str, Any], Any]]:
    try:
        with path.open("rb") as stream, np.lib.npyio.NpzFile(stream) as shard:
            record = json.loads(bytes(shard["run.json"]))
            check_version(path, record["format_version"], FORMAT_VERSION)
            yield record, shard
    except (zipfile.BadZipFile, KeyError, LZMAError) as error:
        raise ValueError(
            f"{path} is damaged or is not a shard ({error}); move it out of the corpus, and "
            "`dbnets-astro simulate` will make any missing run again"
        ) from error


class Corpus:
    """The simulations stored in a folder.

    Parameters
    ----------
    path : path-like
        A folder written by ``dbnets-astro simulate`` or `run_campaign`.
    """

    def __init__(self, path: os.PathLike[str] | str) -> None:
        self.path = Path(path)
        if not self.path.is_dir():
            raise FileNotFoundError(
                f"there is no corpus folder at {path}; `dbnets-astro simulate` makes one"
            )

    @cached_property
    def runs(self) -> Table:
        """One row for each gas run: its split, status, cost, grid and parameters."""
        records = []
        for path in self.path.glob("[!.]*.npz"):
            with _open_shard(path) as (record, _):
                records.append({"planets": 1 + len(record.get("companions", ()))} | record)
        records.sort(key=lambda r: (r["name"], r["status"] == "done", r["failures"]))
        latest = {record["name"]: record for record in records}.values()
        return Table({column: [record[column] for record in latest] for column in _COLUMNS})

    def finished(self, split: str) -> Table:
        """The rows of `runs` that are done and belong to ``split``."""
        keep = [run["split"] == split and run["status"] == "done" for run in self.runs]
        return self.runs[np.array(keep, bool)]

    def dust(self, name: str) -> tuple[NDArray[np.float64], NDArray[np.float32]]:
        """The radii and the ``[time, species, r, phi]`` dust densities of the run ``name``."""
        with _open_shard(self.path / f"{name}.npz") as (record, shard):
            encoded = Encoded(*(shard[field] for field in Encoded._fields))
            return shard["radius"], decode(encoded, record["grid"][1])

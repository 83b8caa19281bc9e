"""Training state on disk, so that an interrupted run resumes exactly."""

import json
import os
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy
from numpy.typing import NDArray

from ..files import check_version, write_atomically

FORMAT_VERSION = 1

Arrays = dict[str, NDArray[Any]]


def _cpu_seconds() -> float:
    return sum(os.times()[:4])  # with that of any workers that have ended


class Checkpoints:
    """Named files in a folder. ``identity`` is what must be unchanged for a resume to be valid."""

    def __init__(self, folder: Path, identity: dict[str, Any]) -> None:
        self._folder, self._identity = folder, json.loads(json.dumps(identity))
        self._started, self._earlier = _cpu_seconds(), 0.0

    @property
    def cpu_seconds(self) -> float:
        """The time spent so far, counting what came before any interruption."""
        return self._earlier + _cpu_seconds() - self._started

    def _path(self, name: str) -> Path:
        return self._folder / f"{name}.checkpoint.safetensors"

    def save(self, name: str, arrays: Arrays, progress: dict[str, Any]) -> None:
        """Record some arrays, and how far training has got."""
        notes = {"format_version": FORMAT_VERSION, "identity": self._identity}
        notes |= {"progress": progress, "cpu_seconds": self.cpu_seconds}
        arrays = {key: np.array(array, order="C") for key, array in arrays.items()}
        content = safetensors.numpy.save(arrays, {"notes": json.dumps(notes)})
        write_atomically(self._path(name), content)

    def restore(self, name: str) -> tuple[Arrays, dict[str, Any]] | None:
        """What `save` recorded, if anything."""
        if not (path := self._path(name)).exists():
            return None
        with safetensors.safe_open(path, "np") as file:
            notes = json.loads(file.metadata()["notes"])
        check_version(path, notes["format_version"], FORMAT_VERSION)
        changed = [k for k, value in self._identity.items() if notes["identity"].get(k) != value]
        if changed:
            raise ValueError(
                f"{path} comes from a training run with different {', '.join(changed)}; "
                "repeat the first command to resume it, or train into another folder"
            )
        self._earlier = max(self._earlier, notes["cpu_seconds"])
        return safetensors.numpy.load(path.read_bytes()), notes["progress"]

    def clear(self) -> None:
        """Delete them all."""
        for path in self._folder.glob(self._path("*").name):
            path.unlink()

"""Training state on disk, so that an interrupted run resumes exactly."""

import json
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
import torch

from ..files import check_version, write_atomically

FORMAT_VERSION = 1


class Checkpoint:
    """One file. ``identity`` is everything that must be unchanged for a resume to be valid."""

    def __init__(
        self,
        path: Path,
        identity: dict[str, Any],
        network: torch.nn.Module,
        optimiser: torch.optim.Optimizer,
    ) -> None:
        self.path, self._identity = path, json.loads(json.dumps(identity))
        self._network, self._optimiser = network, optimiser

    def save(self, progress: dict[str, Any]) -> None:
        """Record the network, the optimiser and ``progress``."""
        tensors = {f"network/{k}": v.contiguous() for k, v in self._network.state_dict().items()}
        for index, state in self._optimiser.state_dict()["state"].items():
            tensors |= {f"optimiser/{index}/{k}": v.contiguous() for k, v in state.items()}
        notes = {"format_version": FORMAT_VERSION, "identity": self._identity, "progress": progress}
        write_atomically(self.path, safetensors.torch.save(tensors, {"notes": json.dumps(notes)}))

    def restore(self) -> dict[str, Any] | None:
        """Load what `save` recorded and return its progress, or None if there is no file."""
        if not self.path.exists():
            return None
        with safetensors.safe_open(self.path, "pt") as file:
            notes = json.loads(file.metadata()["notes"])
        check_version(self.path, notes["format_version"], FORMAT_VERSION)
        changed = [key for key, value in self._identity.items() if notes["identity"][key] != value]
        if changed:
            raise ValueError(
                f"{self.path} comes from a training run with different {', '.join(changed)}; "
                "repeat the first command to resume it, or train into another folder"
            )
        network, optimiser = {}, self._optimiser.state_dict()
        for name, tensor in safetensors.torch.load(self.path.read_bytes()).items():
            owner, *keys = name.split("/")
            if owner == "network":
                network[keys[0]] = tensor
            else:
                optimiser["state"].setdefault(int(keys[0]), {})[keys[1]] = tensor.clone()
        self._network.load_state_dict(network)
        self._optimiser.load_state_dict(optimiser)
        return dict(notes["progress"])

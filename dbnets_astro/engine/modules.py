"""How the package runs and stores its torch networks."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import torch
from numpy.typing import NDArray
from torch import nn


@contextmanager
def inference() -> Iterator[None]:
    """No gradients, and one thread: on work this small, more of them stall on a busy machine."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with torch.inference_mode():
            yield
    finally:
        torch.set_num_threads(threads)


class Weighted(nn.Module):
    """A network whose state goes in and out as plain arrays."""

    def weights(self) -> dict[str, NDArray[Any]]:
        """Every trained array."""
        return {name: array.numpy().copy() for name, array in self.state_dict().items()}

    def set_weights(self, weights: Mapping[str, NDArray[Any]]) -> None:
        """The inverse of `weights`."""
        self.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})

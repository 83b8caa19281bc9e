"""The default engine: an ensemble of CNNs on the polar view, and a masked autoregressive flow."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from ..imaging.view import View
from .features import features
from .flow import BoundedFlow
from .network import SummaryNetwork

Floats = NDArray[np.floating]


@contextmanager
def _inference() -> Iterator[None]:
    """No gradients, and one thread: on work this small, more of them stall on a busy machine."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with torch.inference_mode():
            yield
    finally:
        torch.set_num_threads(threads)


class PolarCNN(nn.Module):
    """``members`` CNNs, whose mean summary conditions a flow that is bounded by the prior."""

    name = "polar-cnn"

    def __init__(self, members: int, width: int, transforms: int, hidden: int) -> None:
        super().__init__()
        self.config = {
            "members": members,
            "width": width,
            "transforms": transforms,
            "hidden": hidden,
        }
        with torch.random.fork_rng(devices=[]):  # leave the caller's random numbers alone
            self.members = nn.ModuleList([SummaryNetwork(width) for _ in range(members)])
            self.flow = BoundedFlow(transforms, hidden)
        self.eval()

    @_inference()
    def embed(self, view: View) -> Floats:
        """The members' mean summary."""
        batch = features([view])
        return torch.cat([member(batch) for member in self.members]).mean(dim=0).numpy()

    @_inference()
    def sample(self, embedding: Floats, count: int, seed: int) -> Floats:
        """``[count, 4]`` draws from the posterior."""
        noise = np.random.default_rng(seed).standard_normal((count, 4))
        batches = _tensor(noise).split(2048)
        return torch.cat([self.flow.sample(_tensor(embedding), batch) for batch in batches]).numpy()

    @_inference()
    def log_prob(self, embedding: Floats, parameters: Floats) -> Floats:
        """The posterior's log density at ``[n, 4]`` points."""
        inside = np.all(np.abs(parameters) < 1, axis=-1)
        points = torch.from_numpy(np.where(inside[:, None], parameters, 0.0))
        return np.where(inside, self.flow.log_prob(_tensor(embedding), points).numpy(), -np.inf)

    def to_sbi(self, embedding: Floats) -> Any:
        """The posterior as an ``sbi`` object, with a copy of the flow."""
        from sbi.inference import DirectPosterior
        from sbi.utils import BoxUniform

        prior = BoxUniform(-torch.ones(4), torch.ones(4))
        return DirectPosterior(self.flow.estimator(), prior).set_default_x(_tensor(embedding)[None])

    def weights(self) -> dict[str, NDArray[Any]]:
        """Every trained array."""
        return {name: array.numpy().copy() for name, array in self.state_dict().items()}

    def set_weights(self, weights: Mapping[str, NDArray[Any]]) -> None:
        """The inverse of `weights`."""
        self.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})


def _tensor(array: Floats) -> Tensor:
    return torch.tensor(np.asarray(array, np.float32))

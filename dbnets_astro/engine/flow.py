"""Masked autoregressive flows, from a summary to the four normalised parameters.

sbi builds the estimator that is trained, and that users are handed. Importing sbi takes as
long as importing torch, though, so inference runs the same weights through zuko alone.
"""

from typing import Any

import numpy as np
import torch
import zuko
from torch import Tensor, nn

from ..arrays import Floats
from .modules import Weighted, inference


class BoundedFlow(nn.Module):
    """A flow over logits, so that every sample lies inside the prior's box of ±1."""

    def __init__(self, summary_size: int, transforms: int, hidden: int) -> None:
        super().__init__()
        self._summary_size, self._hidden = summary_size, hidden
        flow = zuko.flows.MAF(4, summary_size, transforms=transforms, hidden_features=[hidden] * 2)
        self.transforms = flow.transform.transforms

    def estimator(self) -> Any:
        """A copy, as an sbi density estimator."""
        from sbi.neural_nets import ZukoMAFConfig
        from sbi.utils import BoxUniform

        estimator = ZukoMAFConfig(
            hidden_features=self._hidden,
            num_transforms=len(self.transforms),
            z_score_condition="none",
            z_score_input="transform_to_unconstrained",
            x_dist=BoxUniform(-torch.ones(4), torch.ones(4)),
        ).build(torch.eye(4) / 2, torch.zeros(4, self._summary_size))
        estimator.net.transform.transforms[1:].load_state_dict(self.transforms.state_dict())
        return estimator

    def adopt(self, estimator: Any) -> None:
        """Take the weights of an `estimator` that has been trained."""
        self.transforms.load_state_dict(estimator.net.transform.transforms[1:].state_dict())

    def sample(self, summary: Tensor, noise: Tensor) -> Tensor:
        """The parameters that these unit Gaussian draws map to."""
        for transform in reversed(self.transforms):
            noise = transform(summary).inv(noise)
        return torch.tanh(noise.double() / 2)

    def log_prob(self, summary: Tensor, parameters: Tensor) -> Tensor:
        """The log density at points inside the box."""
        x = (2 * torch.atanh(parameters)).float()
        density = torch.log(2 / (1 - parameters**2)).sum(dim=-1)
        for transform in self.transforms:
            x, stretch = transform(summary).call_and_ladj(x)
            density = density + stretch
        return density + torch.distributions.Normal(0.0, 1.0).log_prob(x).sum(dim=-1)


class FlowEngine(Weighted):
    """The half of an engine that turns an embedding into a posterior: an equal mix of flows."""

    flows: Any

    @inference()
    def sample(self, embedding: Floats, count: int, seed: int) -> Floats:
        """``[count, 4]`` draws from the posterior."""
        noise = _tensor(np.random.default_rng(seed).standard_normal((count, 4)))
        samples = np.empty((count, 4))
        for k, flow in enumerate(self.flows):
            own = slice(k, None, len(self.flows))
            batches = [flow.sample(_tensor(embedding), batch) for batch in noise[own].split(2048)]
            samples[own] = torch.cat(batches).numpy()
        return samples

    @inference()
    def log_prob(self, embedding: Floats, parameters: Floats) -> Floats:
        """The posterior's log density at ``[n, 4]`` points."""
        inside = np.all(np.abs(parameters) < 1, axis=-1)
        points = torch.from_numpy(np.where(inside[:, None], parameters, 0.0))
        each = torch.stack([flow.log_prob(_tensor(embedding), points) for flow in self.flows])
        return np.where(inside, each.logsumexp(dim=0).numpy() - np.log(len(each)), -np.inf)

    def to_sbi(self, embedding: Floats) -> Any:
        """The posterior as an ``sbi`` object, with copies of the flows."""
        from sbi.inference import DirectPosterior, EnsemblePosterior
        from sbi.utils import BoxUniform

        prior = BoxUniform(-torch.ones(4), torch.ones(4))
        each = [DirectPosterior(flow.estimator(), prior) for flow in self.flows]
        posterior = each[0] if len(each) == 1 else EnsemblePosterior(each)
        return posterior.set_default_x(_tensor(embedding)[None])


def _tensor(array: Floats) -> Tensor:
    return torch.tensor(np.asarray(array, np.float32))

"""The masked autoregressive flow, from a summary to the four normalised parameters.

sbi builds the estimator that is trained, and that users are handed. Importing sbi takes as
long as importing torch, though, so inference runs the same weights through zuko alone.
"""

from typing import Any

import torch
import zuko
from torch import Tensor, nn

from .network import SUMMARY_SIZE


class BoundedFlow(nn.Module):
    """A flow over logits, so that every sample lies inside the prior's box of ±1."""

    def __init__(self, transforms: int, hidden: int) -> None:
        super().__init__()
        self._hidden = hidden
        flow = zuko.flows.MAF(4, SUMMARY_SIZE, transforms=transforms, hidden_features=[hidden] * 2)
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
        ).build(torch.eye(4) / 2, torch.zeros(4, SUMMARY_SIZE))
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

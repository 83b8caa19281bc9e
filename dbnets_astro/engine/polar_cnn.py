"""The default engine: an ensemble of CNNs on the polar view, and a masked autoregressive flow."""

import numpy as np
import torch
from torch import Tensor, nn

from ..arrays import Floats
from ..imaging.view import View
from .features import Features, features
from .flow import BoundedFlow, FlowEngine
from .modules import inference
from .network import SUMMARY_SIZE, SummaryNetwork, gaussian_samples


class PolarCNN(FlowEngine):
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
            self.flows = nn.ModuleList([BoundedFlow(SUMMARY_SIZE, transforms, hidden)])
        self.eval()

    def summaries(self, batch: Features) -> Tensor:
        """The members' mean summary of each view."""
        return torch.stack([member(batch) for member in self.members]).mean(dim=0)

    @inference()
    def embed(self, view: View) -> Floats:
        """One view's summary."""
        return self.summaries(features([view]))[0].numpy()

    def sample_without_flow(self, embedding: Floats, count: int, seed: int) -> Floats:
        """Draws from the Gaussian that the summary describes."""
        noise = np.random.default_rng(seed).standard_normal((count, 4))
        return gaussian_samples(embedding, noise)

"""Engines turn a view into an embedding, and an embedding into a posterior.

They work on plain arrays, with the parameters normalised to [-1, 1].
"""

from collections.abc import Mapping
from importlib import import_module
from typing import Any, Protocol

from numpy.typing import NDArray

from ..arrays import Floats
from ..imaging.view import View

_ENGINES = {"polar-cnn": (".polar_cnn", "PolarCNN"), "paper-cnn": (".paper_cnn", "PaperCNN")}


class Engine(Protocol):
    """What a model needs of its networks."""

    name: str
    #: The keyword arguments that build it again.
    config: dict[str, Any]

    def embed(self, view: View) -> Floats:
        """Summarise a view."""

    def sample(self, embedding: Floats, count: int, seed: int) -> Floats:
        """``[count, 4]`` draws from the posterior."""

    def sample_without_flow(self, embedding: Floats, count: int, seed: int) -> Floats:
        """``[count, 4]`` draws from what the CNNs alone believe, to show what the flow adds."""

    def log_prob(self, embedding: Floats, parameters: Floats) -> Floats:
        """The posterior's log density at ``[n, 4]`` points."""

    def to_sbi(self, embedding: Floats) -> Any:
        """The posterior as an ``sbi`` object."""

    def weights(self) -> dict[str, NDArray[Any]]:
        """Every trained array."""

    def set_weights(self, weights: Mapping[str, NDArray[Any]]) -> None:
        """The inverse of `weights`."""


def build_engine(name: str, config: Mapping[str, Any]) -> Engine:
    """An untrained engine. Only its own framework is imported."""
    if name not in _ENGINES:
        raise ValueError(f"this release has no engine called {name!r}; upgrade dbnets-astro")
    module, attribute = _ENGINES[name]
    engine: Engine = getattr(import_module(module, __name__), attribute)(**config)
    return engine

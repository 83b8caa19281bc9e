"""Score a model on simulations that it has not seen."""

from .protocols import run_protocols
from .scores import score

__all__ = ["run_protocols", "score"]

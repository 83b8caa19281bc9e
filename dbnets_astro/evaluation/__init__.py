"""Score a model on simulations that it has not seen."""

from .report import evaluate

__all__ = ["evaluate"]

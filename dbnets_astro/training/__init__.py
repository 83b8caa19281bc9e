"""Make a model from a corpus."""

from .loop import train
from .settings import TrainingSettings

__all__ = ["TrainingSettings", "train"]

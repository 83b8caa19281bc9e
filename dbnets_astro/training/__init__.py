"""Make a model from a corpus."""

from .loop import train
from .settings import PaperSettings, TrainingSettings

__all__ = ["PaperSettings", "TrainingSettings", "train"]

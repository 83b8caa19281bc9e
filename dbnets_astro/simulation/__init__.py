"""Planet-disc simulations: one run, a campaign of them, and the corpus that stores them."""

from .campaign import run_campaign
from .corpus import Corpus
from .grids import campaign_shape, coarse_shape, paper_shape
from .run import Run, SolverError, simulate

__all__ = [
    "Corpus",
    "Run",
    "SolverError",
    "campaign_shape",
    "coarse_shape",
    "paper_shape",
    "run_campaign",
    "simulate",
]

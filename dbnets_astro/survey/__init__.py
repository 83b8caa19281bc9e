"""Every gap of a catalogue, with one table and one report."""

from .catalogue import read_catalogue
from .runner import run_survey

__all__ = ["read_catalogue", "run_survey"]

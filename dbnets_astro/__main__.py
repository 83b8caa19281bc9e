"""``python -m dbnets_astro``."""

from .cli import run

run()

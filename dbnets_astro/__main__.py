"""``python -m dbnets_astro``."""

import sys

from .cli import main

sys.exit(main())

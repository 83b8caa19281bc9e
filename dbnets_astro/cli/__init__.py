"""The ``dbnets-astro`` command. Nothing heavy is imported until a subcommand runs."""

import gc
import os
import sys
import warnings
from collections.abc import Sequence
from typing import Any

from ..errors import OutOfScopeError, SolverError, describe
from .parser import build_parser

#: Exit statuses, besides 0. argparse also exits with 2.
FAILED_ROWS, BAD_INPUT, REFUSED, INTERRUPTED, PIPE_CLOSED = 1, 2, 3, 130, 141


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    print(f"dbnets-astro: warning: {message}", file=sys.stderr)


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    arguments = build_parser().parse_args(argv)
    from . import commands

    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            failures = getattr(commands, arguments.command)(arguments)
        sys.stdout.flush()
        return FAILED_ROWS if failures else 0
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes it at exit
        return PIPE_CLOSED
    except OutOfScopeError as error:
        print(f"dbnets-astro: refused, {error}", file=sys.stderr)
        return REFUSED
    except (ValueError, TypeError, OSError, ImportError, SolverError) as error:
        print(f"dbnets-astro: error: {describe(error)}", file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        resumes = arguments.command in ("survey", "simulate", "train")
        print("\ndbnets-astro: interrupted" + "; run it again to resume" * resumes, file=sys.stderr)
        return INTERRUPTED


def run() -> None:
    """Be the program."""
    if sys.argv[1:2] in (["demo"], ["infer"], ["gaps"]):
        # These end too soon to gain from scanning the million objects that the imports make.
        gc.set_threshold(200_000)
    status = main()
    gc.freeze()
    sys.exit(status)

"""The package's own exceptions."""

from collections.abc import Iterable


class OutOfScopeError(ValueError):
    """The observation lies outside what the model was trained on.

    Attributes
    ----------
    reasons : tuple of str
        Each names its figure, the limit and the remedy.
    """

    def __init__(self, reasons: Iterable[str]) -> None:
        self.reasons = tuple(reasons)
        super().__init__(self.reasons)

    def __str__(self) -> str:
        return "outside the model's scope:" + "".join(f"\n- {reason}" for reason in self.reasons)


class SolverError(RuntimeError):
    """A simulation's flow became too violent for its grid and time step."""


def describe(error: BaseException) -> str:
    """An error as one message for a user."""
    if isinstance(error, OSError) and error.filename:
        return f"cannot use {error.filename}: {error.strerror}"
    return str(error) or type(error).__name__

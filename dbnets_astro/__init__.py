"""Planet masses from gaps in ALMA images of protoplanetary discs."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .errors import OutOfScopeError
    from .geometry import DiscGeometry
    from .model import GapModel
    from .observation import DiscObservation
    from .posterior import PosteriorResult

__version__ = "0.1.0"
__all__ = ["DiscGeometry", "DiscObservation", "GapModel", "OutOfScopeError", "PosteriorResult"]

# Imported on first use, so that the command's help and a simulation start quickly.
_MODULES = {
    "DiscGeometry": ".geometry",
    "DiscObservation": ".observation",
    "GapModel": ".model",
    "OutOfScopeError": ".errors",
    "PosteriorResult": ".posterior",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_MODULES[name], __name__), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]

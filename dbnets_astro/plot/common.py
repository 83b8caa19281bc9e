"""What the figures share."""

import io
from typing import Any

import astropy.units as u
import numpy as np
from numpy.typing import NDArray

Canvas = Any  # a matplotlib Figure or SubFigure

BLUE, ORANGE, RED = "#2b6cb0", "#dd7a1f", "#c53030"
LABELS = {
    "planet_mass": r"$\log_{10} M_\mathrm{p}/M_\mathrm{jup}$",
    "mass_ratio": r"$\log_{10} q$",
    "alpha": r"$\log_{10} \alpha$",
    "aspect_ratio": "$h$",
    "stokes": r"$\log_{10} \mathrm{St}$",
    "K": r"$\log_{10} K$",
    "K_prime": r"$\log_{10} K'$",
    "viscous_time": r"$\log_{10} t_\mathrm{visc}$/yr",
}


def canvas(figure: Canvas | None, width: float, height: float) -> Canvas:
    """``figure``, or a new pyplot figure; a whole figure is given this size."""
    if figure is None:
        import matplotlib.pyplot as plt

        figure = plt.figure()
    if hasattr(figure, "set_size_inches"):
        figure.set_size_inches(width, height)
        figure.set_layout_engine("constrained")
    return figure


def scaled(name: str, values: Any) -> NDArray[np.floating]:
    """Values as `LABELS` describes them."""
    plain = np.asarray(u.Quantity(getattr(values, "distribution", values)).value)
    return plain if name == "aspect_ratio" else np.log10(plain)


def unit_label(unit: u.UnitBase) -> str:
    """A unit, for an axis."""
    return str(unit.to_string().replace("AU", "au").replace(" / ", "/"))


def render(draw: Any, *arguments: Any, format: str = "png", **options: Any) -> bytes:
    """The file that a plotting function makes, drawn without pyplot or a screen."""
    from matplotlib.figure import Figure

    content = io.BytesIO()
    draw(*arguments, figure=Figure(), **options).savefig(content, format=format, dpi=100)
    return content.getvalue()

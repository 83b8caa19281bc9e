"""A posterior's models, over the data."""

import astropy.units as u
import numpy as np
from matplotlib.colors import CenteredNorm

from ..observation import DiscObservation
from ..prediction import Prediction
from .common import BLUE, ORANGE, Canvas, canvas, unit_label
from .images import draw_profile, sky_stretch


def model_images(
    observation: DiscObservation, prediction: Prediction, figure: Canvas | None = None
) -> Canvas:
    """The best model on the sky, and what it leaves of the data."""
    figure, model = canvas(figure, 11, 4.6), prediction.image()
    residual = prediction.residual(observation).data
    reach = model.wcs.wcs.cdelt[1] * u.deg.to(u.arcsec) * len(model.data) / 2
    shown = min(reach, 1.15 * observation.extent.value)
    # The innermost disc is not fitted, so it does not set the scale.
    outside = np.hypot(*(np.indices(residual.shape) / len(residual) - 0.5)) > 0.07
    limit = max(
        np.percentile(np.nan_to_num(abs(residual[outside])), 99.8), 3 * observation.noise.value
    )
    panels = (
        ("best model", model.data, "inferno", sky_stretch(observation)),
        ("data - model", residual, "RdBu_r", CenteredNorm(0, limit)),
    )
    for axes, (title, values, colours, norm) in zip(figure.subplots(1, 2), panels, strict=True):
        box = (reach, -reach, -reach, reach)
        picture = axes.imshow(values, colours, norm, origin="lower", extent=box)
        axes.set(title=title, xlim=(shown, -shown), ylim=(-shown, shown))
        axes.set(xlabel="east [arcsec]", ylabel="north [arcsec]")
        figure.colorbar(picture, ax=axes, label=unit_label(model.unit), shrink=0.8)
    return figure


def model_profiles(
    observation: DiscObservation, prediction: Prediction, figure: Canvas | None = None
) -> Canvas:
    """Every model's radial profile over the observed one, and their residuals."""
    figure, table = canvas(figure, 7, 5), prediction.profiles
    above, below = figure.subplots(2, 1, sharex=True, height_ratios=(3, 1))
    radius, observed, error, models = (column.value for column in table.itercols())
    residuals = observed[:, None] - models
    for axes, curves in ((above, models), (below, residuals)):
        axes.plot(radius, curves, color=ORANGE, alpha=0.25, linewidth=0.7)
        axes.plot(radius, curves[:, prediction.best], color=ORANGE, label="models")
    draw_profile(above, observation, prediction.radius)
    above.label_outer()
    below.fill_between(radius, -error, error, color=BLUE, alpha=0.25, linewidth=0)
    below.axhline(0, color=BLUE, linewidth=0.7)
    near = radius > 0.6 * prediction.radius.value
    limit = 1.5 * np.abs([residuals[near, prediction.best], error[near]]).max(initial=0)
    below.set(xlabel=f"r [{unit_label(table['r'].unit)}]", ylabel="residual")
    if limit:
        below.set_ylim(-limit, limit)
    return figure

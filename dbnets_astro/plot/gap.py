"""One gap's posterior."""

import textwrap
from collections.abc import Mapping

import numpy as np

from .. import wording
from ..observation import DiscObservation
from ..parameters import RANGES
from ..posterior import PosteriorResult
from . import images
from .common import BLUE, LABELS, ORANGE, RED, Canvas, canvas, scaled
from .prediction import model_images, model_profiles


def corner(
    posterior: PosteriorResult,
    truths: Mapping[str, float] | None = None,
    figure: Canvas | None = None,
) -> Canvas:
    """The 68% and 95% regions over the model's whole range, with any ``truths`` marked."""
    import corner as library

    figure, samples = canvas(figure, 7, 7), posterior.samples
    names = [samples.colnames[0], *list(RANGES)[1:]]
    data = np.column_stack([scaled(name, samples[name]) for name in names])
    limits = np.array([scaled(name, ends) for name, ends in RANGES.items()])
    limits[0] += np.median(data[:, 0] - scaled("mass_ratio", samples["mass_ratio"]))
    marks = truths or {}
    axes = figure.subplots(4, 4, sharex="col")
    for i, j in np.ndindex(4, 4):
        panel = axes[i, j]
        panel.set_visible(j <= i)
        if i == j:
            panel.hist(data[:, i], 40, range=limits[i], color=BLUE, alpha=0.7)
            panel.set_yticks([])
        elif j < i:
            library.hist2d(
                data[:, j], data[:, i], ax=panel, bins=28, range=limits[[j, i]], smooth=1,
                levels=(0.68, 0.95), color=BLUE, fill_contours=True, plot_datapoints=False,
                quiet=True,
            )  # fmt: skip
            panel.set_ylabel(LABELS[names[i]])
        if j <= i and names[j] in marks:
            panel.axvline(scaled(names[j], marks[names[j]]), color=ORANGE)
        if j < i and names[i] in marks:
            panel.axhline(scaled(names[i], marks[names[i]]), color=ORANGE)
        panel.set_xlabel(LABELS[names[j]])
        panel.label_outer()
    if posterior.is_upper_limit:
        axes[0, 0].axvline(np.percentile(data[:, 0], 95), color="k", linestyle=":")
    heading = [
        wording.title(posterior),
        " ".join(wording.rows(posterior)[0]).replace(" (95", "\n(95"),
    ]
    heading += ["OUT OF SCOPE"] if posterior.reasons else []
    colour = RED if posterior.reasons else "k"
    figure.text(
        0.97, 0.95, "\n".join(heading), ha="right", va="top", color=colour, parse_math=False
    )
    return figure


def summary(
    observation: DiscObservation,
    posterior: PosteriorResult,
    truths: Mapping[str, float] | None = None,
    figure: Canvas | None = None,
) -> Canvas:
    """One page: the image and its profile beside the model's, the corner plot and the numbers."""
    figure, orbit = canvas(figure, 16, 10), posterior.subject.angle
    left, right = figure.subfigures(1, 2, width_ratios=(1.15, 1))
    data, models, profiles = left.subfigures(3, 1)
    for draw, panel in zip((images.image, images.deprojected), data.subfigures(1, 2), strict=True):
        draw(observation, orbit, panel)
    prediction = posterior.predict()
    model_images(observation, prediction, models)
    model_profiles(observation, prediction, profiles)
    top, bottom = right.subfigures(2, 1, height_ratios=(2.6, 1))
    corner(posterior, truths, top)
    lines = [
        textwrap.fill(f"{label:<15} {text}", 98, subsequent_indent=" " * 16)
        for label, text in wording.rows(posterior)
    ]
    bottom.text(
        0.04, 0.95, "\n".join(lines), va="top", family="monospace", size=8.5, parse_math=False
    )
    return figure

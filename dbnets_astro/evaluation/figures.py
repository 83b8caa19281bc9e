"""The figures of one model's evaluation."""

from collections.abc import Sequence

import numpy as np
from astropy.table import Table

from ..parameters import NAMES, denormalise
from ..plot.common import BLUE, LABELS, ORANGE, Canvas, canvas, scaled
from .calibration import LEVELS, Tarp
from .scores import SYMBOLS, by_protocol


def estimates(images: Table, figure: Canvas) -> Canvas:
    """Each median against its truth, for the discs that have a gap."""
    panels = canvas(figure, 12, 6).subplots(2, 4, sharex="col", sharey="col")
    for row, (protocol, group) in zip(panels, by_protocol(images[images["has_gap"]]), strict=True):
        limit = np.asarray(group["upper_limit"])
        for k, (axes, name) in enumerate(zip(row, NAMES, strict=True)):
            truth, median = (scaled(name, denormalise(group[c])[:, k]) for c in ("truth", "median"))
            for chosen, colour, label in ((~limit, BLUE, "planet"), (limit, ORANGE, "upper limit")):
                axes.plot(
                    truth[chosen], median[chosen], ".", c=colour, ms=2, alpha=0.5, label=label
                )
            axes.axline((truth[0], truth[0]), slope=1, color="k", linewidth=0.6)
            axes.set(xlabel=f"true {LABELS[name]}", ylabel="median" if k else f"{protocol}: median")
    panels[0, 0].legend(frameon=False, markerscale=4)
    return figure


def tarp_curves(tarps: Sequence[tuple[str, str, Tarp]], figure: Canvas) -> Canvas:
    """Each curve less the diagonal, with its band."""
    panels = canvas(figure, 12, 6).subplots(2, 3, sharex=True, sharey=True)
    for protocol, name, one in tarps:
        column = 0 if name.startswith("joint") else 1 if name in SYMBOLS else 2
        axes, excess = panels[int(protocol != "paper"), column], one.curve - LEVELS
        axes.plot(LEVELS, excess, label=name)
        axes.fill_between(LEVELS, excess - one.band, excess + one.band, alpha=0.12)
        axes.set(title=protocol, xlabel="credibility", ylabel="coverage - credibility")
        axes.axhline(0, color="k", linewidth=0.6)
        axes.legend(frameon=False, fontsize=8)
    panels[1, 2].set_visible(False)
    return figure


def confidences(images: Table, answers: Table, figure: Canvas) -> Canvas:
    """The paper's score, for the test images and for what ought to be refused."""
    scores = {f"{name} protocol": group["confidence"] for name, group in by_protocol(images)}
    for case in dict.fromkeys(answers["case"].tolist()):
        scores[case] = answers["confidence"][answers["case"] == case]
    axes = canvas(figure, 8, 5).add_subplot()
    for k, values in enumerate(scores.values()):
        low, lower, median, upper, high = np.percentile(values, [2.5, 25, 50, 75, 97.5])
        axes.hlines([k, k], [low, lower], [high, upper], BLUE, linewidths=[1, 6])
        axes.plot(median, k, "|", color="white")
    axes.axvline(0.6, color=ORANGE, linestyle="--")
    axes.set_yticks(range(len(scores)), list(scores))
    axes.set(xlabel="confidence: the central 50% and 95%", xlim=(0, 1), ylim=(len(scores), -1))
    return figure

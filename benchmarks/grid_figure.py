"""Draw the results of ``campaign_grid.py`` and ``published_slopes.py`` for the manual.

python benchmarks/grid_figure.py
"""

import numpy as np
from astropy.table import Table
from matplotlib.figure import Figure
from reporting import MANUAL, RESULTS

if __name__ == "__main__":
    figure = Figure((10, 4), layout="constrained")
    left, right = figure.subplots(1, 2)
    for species in Table.read(RESULTS / "campaign_grid.csv").group_by("stokes").groups:
        label = f"St = {species['stokes'][0]:g}"
        left.semilogx(species["mass_ratio"], species["distance"], "o", label=label)
    left.axhline(0.15, color="k", linestyle="--", linewidth=0.8)
    left.set(title="against the paper's grid", xlabel="q", ylabel="profile distance [dex]")
    left.legend(loc=(0.03, 0.55))

    slopes, line = Table.read(RESULTS / "published_slopes.csv"), np.linspace(-1, 25, 200)
    allowed = np.maximum(0.2 * np.abs(line), 0.4)
    right.fill_between(line, line - allowed, line + allowed, color="0.88")
    right.plot(slopes["theirs"], slopes["ours"], "o")
    for scale in (right.set_xscale, right.set_yscale):
        scale("symlog", linthresh=2)
    ticks = [-1, 0, 1, 2, 5, 10, 20]
    right.set(xticks=ticks, xticklabels=ticks, yticks=ticks, yticklabels=ticks)
    right.set(title="against the published runs", xlabel="their max_slope", ylabel="ours")
    figure.savefig(MANUAL / "grid.png", dpi=90)

"""A picture of a corpus's first fine runs, two species of each, to look over for faults.

python benchmarks/contact_sheet.py corpus sheet.png
"""

import argparse

import numpy as np
from matplotlib.figure import Figure

from dbnets_astro.imaging.emission import RADII, Laws, brightness
from dbnets_astro.simulation import Corpus
from dbnets_astro.training.maps import load_examples

COLUMNS, RUNS = 10, 50

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("out")
    arguments = parser.parse_args()
    corpus = Corpus(arguments.corpus)
    runs = corpus.runs[~corpus.runs["coarse"] & (corpus.runs["status"] == "done")][:RUNS]
    last = [one.dust for one in load_examples(corpus, runs) if one.orbits == runs["orbits"].max()]
    shown, laws = last[1::2], Laws(np.full(len(RADII), 0.4), np.ones(len(RADII)))
    rows = -(-len(shown) // COLUMNS)
    figure = Figure((2 * COLUMNS, 2.15 * rows), layout="constrained")
    for k, dust in enumerate(shown):
        axes = figure.add_subplot(rows, COLUMNS, k + 1)
        axes.imshow(brightness(dust, laws)[48:-48, 48:-48], "inferno", vmin=0, vmax=1)
        title = "q {:.0e} α {:.0e} h {:.3f} St {:.3f}".format(*dust.parameters)
        axes.set_title(title, size=8)
        axes.set_axis_off()
    figure.savefig(arguments.out, dpi=80)

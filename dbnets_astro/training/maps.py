"""A corpus as the dust maps that images are made from."""

from collections.abc import Sequence
from dataclasses import dataclass

from astropy.table import Table
from numpy.random import Generator

from ..imaging.emission import DustMap
from ..imaging.idealised import max_slope
from ..simulation import Corpus


@dataclass(frozen=True)
class Example:
    """One dust map, and where it comes from."""

    dust: DustMap
    #: Its gas run's place among those loaded.
    run: int
    orbits: float
    coarse: bool
    #: By the paper's rule, which looks at the run's last snapshot.
    has_gap: bool


def load_examples(corpus: Corpus, runs: Table) -> list[Example]:
    """Every map of these rows of `Corpus.runs`."""
    examples = []
    for run, row in enumerate(runs):
        radius, dust = corpus.dust(row["name"])
        gas = [float(row[name]) for name in ("mass_ratio", "alpha", "aspect_ratio")]
        slopes = float(row["sigma_slope"]), float(row["flaring"])
        for species, stokes in enumerate(row["stokes"].tolist()):
            has_gap = max_slope(radius, dust[-1, species], stokes, *slopes) > 0
            for density, orbits in zip(dust[:, species], row["orbits"].tolist(), strict=True):
                one = DustMap(radius, density, gas[0], gas[1], gas[2], stokes, *slopes)
                examples.append(Example(one, run, orbits, bool(row["coarse"]), has_gap))
    return examples


def finest(examples: Sequence[Example]) -> list[Example]:
    """Those that are not coarse, if there are any."""
    return [example for example in examples if not example.coarse] or list(examples)


def hold_back(examples: Sequence[Example]) -> tuple[list[Example], list[Example]]:
    """Those to learn from, and the validation runs: the last eighth of the `finest`."""
    runs = sorted({example.run for example in finest(examples)})
    kept = set(runs[-max(len(runs) // 8, 1) :])
    return [e for e in examples if e.run not in kept], [e for e in examples if e.run in kept]


def lenders(examples: Sequence[Example], borrower: Example, rng: Generator) -> list[DustMap]:
    """A few maps of other runs, whose gaps may be added to an image of ``borrower``."""
    drawn = (examples[k] for k in rng.integers(len(examples), size=8))
    return [example.dust for example in drawn if example.run != borrower.run]

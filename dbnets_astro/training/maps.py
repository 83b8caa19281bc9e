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
    #: Whether there is a second planet. The parameters are those of the one at r = 1.
    paired: bool
    #: By the paper's rule, which looks at the run's last snapshot.
    has_gap: bool


def load_examples(corpus: Corpus, runs: Table) -> list[Example]:
    """Every map of these rows of `Corpus.runs`."""
    examples = []
    for run, row in enumerate(runs):
        radius, dust = corpus.dust(row["name"])
        gas = [float(row[name]) for name in ("mass_ratio", "alpha", "aspect_ratio")]
        slopes = float(row["sigma_slope"]), float(row["flaring"])
        kind = bool(row["coarse"]), bool(row["planets"] > 1)
        for species, stokes in enumerate(row["stokes"].tolist()):
            has_gap = max_slope(radius, dust[-1, species], stokes, *slopes) > 0
            for density, orbits in zip(dust[:, species], row["orbits"].tolist(), strict=True):
                one = DustMap(radius, density, gas[0], gas[1], gas[2], stokes, *slopes)
                examples.append(Example(one, run, orbits, *kind, has_gap))
    return examples


def alone(examples: Sequence[Example]) -> list[Example]:
    """Those of one planet."""
    return [example for example in examples if not example.paired]


def pairs(examples: Sequence[Example]) -> list[Example]:
    """Those of two."""
    return [example for example in examples if example.paired]


def finest(examples: Sequence[Example]) -> list[Example]:
    """Those of one planet that are not coarse, or the coarse ones if there are no others."""
    return [example for example in alone(examples) if not example.coarse] or alone(examples)


def _last_eighth(examples: Sequence[Example]) -> list[int]:
    runs = sorted({example.run for example in examples})
    return runs[-max(len(runs) // 8, 1) :]


def hold_back(examples: Sequence[Example]) -> tuple[list[Example], list[Example]]:
    """Those to learn from, and the validation runs: the last eighth of `finest` and of `pairs`."""
    kept = {*_last_eighth(finest(examples)), *_last_eighth(pairs(examples))}
    return [e for e in examples if e.run not in kept], [e for e in examples if e.run in kept]


def lenders(examples: Sequence[Example], borrower: Example, rng: Generator) -> list[DustMap]:
    """A few maps of other runs, whose gaps may be added to an image of ``borrower``."""
    drawn = (examples[k] for k in rng.integers(len(examples), size=8))
    return [example.dust for example in drawn if example.run != borrower.run]

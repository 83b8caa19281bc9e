"""The two ways in which test images are made."""

from collections.abc import Iterator, Sequence

import numpy as np
from astropy.table import Table
from tqdm.auto import tqdm

from ..imaging.scenes import Scene, idealised_scene, realistic_scene
from ..model import GapModel
from ..parameters import NAMES, normalise
from ..simulation import Corpus
from ..training.maps import Example, lenders, load_examples
from .synthetic import ORBIT, as_observation

PAPER_BEAMS = (0.0, 0.1, 0.15, 0.2)
_SEED = 2025


def _scenes(examples: Sequence[Example], k: int) -> Iterator[tuple[str, float, Scene]]:
    example, rng = examples[k], np.random.default_rng([_SEED, k])
    for beam in PAPER_BEAMS:
        yield "paper", beam, idealised_scene(example.dust, beam, rng)
    scene = realistic_scene(example.dust, lenders(examples, example, rng), rng)
    yield "realistic", float(np.sqrt(np.linalg.eigvalsh(scene.image.beam)[1])), scene


def run_protocols(
    model: GapModel, corpus: Corpus, split: str = "test", progress: bool = True
) -> Table:
    """One row for each test image: its truth, and the posterior that a user would get.

    ``truth``, ``median``, ``sigma`` and ``rank`` (the fraction of samples under the truth)
    hold the four normalised parameters.
    """
    examples = load_examples(corpus, split)
    if not examples:
        raise ValueError(
            f"{corpus.path} has no {split} runs; add some with `dbnets-astro simulate`"
        )
    rows = []
    for k, example in enumerate(tqdm(examples, unit="map", disable=not progress)):
        truth = normalise(example.dust.parameters)
        for protocol, beam, scene in _scenes(examples, k):
            posterior = model.infer(
                as_observation(scene), scene.radius * ORBIT, n_samples=1000, check=False
            )
            samples = normalise(np.column_stack([posterior.samples[name] for name in NAMES]))
            rows.append(
                {
                    "protocol": protocol,
                    "run": example.run,
                    "coarse": example.coarse,
                    "orbits": example.orbits,
                    "has_gap": example.has_gap,
                    "beam": beam,
                    "refused": bool(posterior.reasons),
                    "upper_limit": posterior.is_upper_limit,
                    "truth": truth,
                    "median": np.median(samples, axis=0),
                    "sigma": samples.std(axis=0),
                    "rank": (samples < truth).mean(axis=0),
                }
            )
    return Table(rows, meta={"model": model.hash})

"""The two ways in which test images are made."""

import time
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from astropy.table import Table
from tqdm.auto import tqdm

from ..imaging.projection import beam_axes
from ..imaging.scenes import PAPER_BEAMS, Scene, idealised_scene, realistic_scene
from ..model import GapModel
from ..parameters import NAMES, normalise
from ..training.maps import Example, lenders
from .synthetic import ORBIT, as_observation

SAMPLES = 1000
SEED = 2025


def _scenes(examples: Sequence[Example], k: int) -> Iterator[tuple[str, float, Scene]]:
    example, rng = examples[k], np.random.default_rng([SEED, k])
    for beam in PAPER_BEAMS:
        yield "paper", beam, idealised_scene(example.dust, beam, rng)
    scene = realistic_scene(example.dust, lenders(examples, example, rng), rng)
    yield "realistic", beam_axes(scene.image.beam)[0], scene


def run_protocols(model: GapModel, examples: Sequence[Example], progress: bool = True) -> Table:
    """One row for each test image: its truth, and the posterior that a user would get.

    ``truth``, ``median``, ``rank`` (the fraction of samples under the truth), ``samples`` and
    ``cnn_samples`` (without the flow) hold the four normalised parameters.
    """
    rows: list[dict[str, Any]] = []
    for k, example in enumerate(tqdm(examples, "protocols", unit="map", disable=not progress)):
        truth = normalise(example.dust.parameters)
        for protocol, beam, scene in _scenes(examples, k):
            observation, seed, start = as_observation(scene), len(rows), time.process_time()
            posterior = model.infer(
                observation, scene.radius * ORBIT, n_samples=SAMPLES, seed=seed, check=False
            )
            seconds, table, subject = (
                time.process_time() - start,
                posterior.samples,
                posterior.subject,
            )
            samples = normalise(np.column_stack([table[name] for name in NAMES]))
            without_flow = model.engine.sample_without_flow(subject.embedding, SAMPLES // 4, seed)
            rows.append(
                {
                    "protocol": protocol,
                    "run": example.run,
                    "orbits": example.orbits,
                    "has_gap": example.has_gap,
                    "beam": beam,
                    "inclination": np.degrees(scene.inclination),
                    "noise": subject.observed.noise,
                    "seconds": seconds,
                    "refused": bool(posterior.reasons),
                    "upper_limit": posterior.is_upper_limit,
                    "confidence": posterior.confidence,
                    "truth": truth,
                    "median": np.median(samples, axis=0),
                    "rank": (samples < truth).mean(axis=0),
                    "samples": samples.astype(np.float32),
                    "cnn_samples": without_flow.astype(np.float32),
                }
            )
    return Table(rows)

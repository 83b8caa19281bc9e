"""Images and questions that must not get a planet's mass, each asked as a user would."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from astropy.table import Table
from numpy.random import Generator
from scipy.signal import find_peaks
from tqdm.auto import tqdm

from ..imaging.emission import SIZE
from ..imaging.impostors import minima, other_source
from ..imaging.scenes import Ranges, Scene, draw_inclination, draw_telescope, realistic_scene
from ..imaging.telescope import observe
from ..model import GapModel
from ..training.maps import Example
from .protocols import SAMPLES, SEED
from .scores import Rows
from .synthetic import ORBIT, as_observation

#: Makes a case's scene from a disc that has a gap, or gives None if that disc will not do.
Maker = Callable[[Example, Generator], Scene | None]

#: Attempts at a scene, for each that is wanted, before a case makes do with fewer.
_PATIENCE = 30
_LONE = "lone planet, all its gaps"


def _lone(example: Example, rng: Generator) -> Scene:
    return realistic_scene(example.dust, [], rng)


def _noise(_: Example, rng: Generator) -> Scene:
    telescope = draw_telescope(rng, Ranges(), draw_inclination(rng, Ranges()), 0.0, 1.0)
    image = observe(np.zeros((SIZE, SIZE), np.float32), telescope, rng)
    return Scene(image, 1.0, telescope.inclination, telescope.position_angle, telescope.noise)


def _source(kind: str, _: Example, rng: Generator) -> Scene:
    return other_source(kind, rng, Ranges())


def _misjudged(
    tilt: float, turn: float, inclined: bool, example: Example, rng: Generator
) -> Scene | None:
    """A ringed disc, inclined by at least 40° or else by less, whose angles are given wrongly."""
    scene = _lone(example, rng)
    true, sign = np.degrees(scene.inclination), rng.choice([-1, 1])
    given = true + sign * tilt
    if (true >= 40) != inclined or not 0 <= given <= 70:  # the scope alone refuses those beyond
        return None
    angle = scene.position_angle + sign * np.radians(turn)
    return replace(scene, inclination=np.radians(given), position_angle=angle)


def _smooth(example: Example, rng: Generator) -> Scene:
    dust = example.dust
    untouched = np.ones_like(dust.density) * dust.radius[:, None] ** -dust.sigma_slope
    return realistic_scene(replace(dust, density=untouched), [], rng)


def _beyond_ring(example: Example, rng: Generator) -> Scene | None:
    dust = example.dust
    rings = find_peaks(np.log(dust.contrast + 0.05), prominence=0.05)[0]
    rings = rings[(dust.radius[rings] > 1.03) & (dust.radius[rings] < 2.4)]
    if not len(rings):
        return None
    ring = dust.radius[rings[dust.contrast[rings].argmax()]]
    return replace(_lone(example, rng), radius=ring * rng.uniform(1.1, 1.6))


def _secondary_gap(example: Example, rng: Generator) -> Scene | None:
    radii = minima(example.dust)[1]
    return replace(_lone(example, rng), radius=rng.choice(radii)) if len(radii) else None


CASES: dict[str, Maker] = {
    "pure noise": _noise,
    "spiral galaxy": partial(_source, "spiral"),
    "binary": partial(_source, "binary"),
    "inclination 25° off, from over 40°": partial(_misjudged, 25, 0, True),
    "inclination 25° off, from under 40°": partial(_misjudged, 25, 0, False),
    "position angle 45° off, at over 40°": partial(_misjudged, 0, 45, True),
    "smooth disc": _smooth,
    "beyond the outer ring": _beyond_ring,
    "at a secondary gap": _secondary_gap,
    _LONE: _lone,
}


def _ask(model: GapModel, case: str, scene: Scene) -> dict[str, float]:
    observation = as_observation(scene)
    post = model.infer(observation, scene.radius * ORBIT, n_samples=SAMPLES, check=False)
    planets = int(not (post.reasons or post.is_upper_limit))
    if case == _LONE:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "the gap at")
            found = observation.infer_gaps(model=model, n_samples=SAMPLES)
        planets = sum(not one.is_upper_limit for one in found)
    return {"refused": bool(post.reasons), "planets": planets, "confidence": post.confidence}


def run_stress(
    model: GapModel, examples: Sequence[Example], count: int, progress: bool = True
) -> Table:
    """A row for each of up to ``count`` images of each case."""
    gapped = [example for example in examples if example.has_gap]
    rows: list[dict[str, Any]] = []
    for k, (case, make) in enumerate(tqdm(CASES.items(), "refusals", disable=not progress)):
        rng, wanted = np.random.default_rng([SEED, k, 1]), len(rows) + count
        for index in rng.integers(len(gapped), size=_PATIENCE * count):
            if len(rows) < wanted and (scene := make(gapped[index], rng)) is not None:
                rows.append({"case": case} | _ask(model, case, scene))
    return Table(rows=rows or None, names=("case", "refused", "planets", "confidence"))


def stress_rows(answers: Table) -> Rows:
    """How often each case is refused, gets no planet, gets one, or gets several."""
    for case in dict.fromkeys(answers["case"].tolist()):
        some = answers[answers["case"] == case]
        refused = some["refused"] & (some["planets"] == 0)
        yield {
            "case": case,
            "images": len(some),
            "refused": refused.mean(),
            "no planet": np.mean(~refused & (some["planets"] == 0)),
            "one planet": np.mean(some["planets"] == 1),
            "several": np.mean(some["planets"] > 1),
            "confidence under 0.6": np.mean(some["confidence"] < 0.6),
        }

"""Fit a model's checks, and calibrate their limits on the validation runs, which they never see."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional
from torch.utils.data import DataLoader, Dataset
from tqdm.auto import tqdm

from ..engine import Engine, emulator
from ..engine.checks import Checks, Doubts
from ..engine.critic import ORBIT_KINDS, Kind, harmonics
from ..imaging.emission import DustMap
from ..imaging.impostors import SOURCES, minima, misaligned, other_source
from ..imaging.scenes import Scene, log_uniform, realistic_scene
from ..parameters import normalise
from .maps import Example, alone, finest, hold_back, lenders
from .mixture import BROAD, draw_scene
from .settings import CommonSettings, Resources
from .stages import descend

#: The share of realistic images that each limit may refuse. Of the broader training mixture it
#: may refuse three times as many.
FALSE_ALARMS = Doubts(unlike=0.004, elsewhere=0.008, misfit=0.003)
#: Whatever the calibration finds, an image is not refused at better than even odds, or for
#: residuals within the tolerance.
_LEAST = Doubts(unlike=0.0, elsewhere=0.0, misfit=1.0)
_CHUNK = 256


def _minimise(
    network: torch.nn.Module, loss: Callable[[Tensor], Tensor], rows: int, steps: int
) -> None:
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 3e-3, total_steps=steps)
    network.train()
    for _ in range(steps):
        descend(optimiser, network, loss(torch.randint(rows, (128,))))
        schedule.step()
    network.eval()


def teach_emulator(checks: Checks, examples: Sequence[Example], steps: int) -> None:
    """Regress the maps on their parameters."""
    maps = [example.dust.without_planet() for example in examples]
    coarse = np.array([example.coarse for example in examples], float)
    inputs = emulator.inputs(
        normalise([dust.parameters for dust in maps]),
        np.array([dust.sigma_slope for dust in maps]),
        np.array([example.orbits for example in examples], float),
        coarse - coarse.min(),
    )
    targets = emulator.targets(maps)

    def loss(index: Tensor) -> Tensor:
        return functional.smooth_l1_loss(checks.emulator(inputs[index]), targets[index], beta=0.2)

    _minimise(checks.emulator, loss, len(maps), steps)


def _wrong_radius(one: Example, others: Sequence[DustMap], rng: Generator) -> tuple[Scene, float]:
    """A scene that is asked at a secondary gap or anywhere off the orbit, and orbit over r."""
    secondary = minima(one.dust)[1]
    if len(secondary) and rng.random() < 0.7:
        r = rng.choice(secondary) * rng.lognormal(0, 0.02)
    else:
        r = log_uniform(rng, *((0.42, 0.72) if rng.random() < 0.4 else (1.38, 2.8)))
    if rng.random() < 0.5:
        # With the planet moved instead of r, the disc's own edges give nothing away.
        return draw_scene(one.dust, others, rng, orbit=1 / r), 1 / r
    return replace(draw_scene(one.dust, others, rng), radius=r), 1 / r


def _draw_case(
    examples: Sequence[Example], gapped: Sequence[Example], rng: Generator
) -> tuple[Scene, Kind, float]:
    """A scene, its kind, and its planet's orbit over r (NaN if the image does not show it)."""
    case = rng.choice(["genuine", "radius", "geometry", "source"], p=(0.46, 0.24, 0.16, 0.14))
    if case == "source":
        source = rng.choice(list(SOURCES), p=(0.25, 0.4, 0.25, 0.1))
        kind = Kind.GENUINE if source == "smooth" else Kind.NOT_A_DISC
        return other_source(source, rng, BROAD), kind, np.nan
    pool = gapped if case == "radius" else examples
    one = pool[int(rng.integers(len(pool)))]
    others = lenders(examples, one, rng)
    if case == "radius":
        scene, orbit = _wrong_radius(one, others, rng)
        return scene, Kind.PLANET_OUTSIDE if orbit > 1 else Kind.PLANET_INSIDE, orbit
    scene = draw_scene(one.dust, others, rng)
    if case == "geometry":
        return misaligned(scene, rng), Kind.WRONG_GEOMETRY, np.nan
    if len(own := minima(one.dust)[0]) and rng.random() < 0.25:
        scene = replace(scene, radius=rng.choice(own) * rng.lognormal(0, 0.02))
    return scene, Kind.GENUINE, 1 / scene.radius if one.has_gap else np.nan


@dataclass(frozen=True)
class _Cases(Dataset[tuple[Tensor, Tensor]]):
    """Chunks of the critic's inputs and labels, which do not depend on who draws them."""

    examples: Sequence[Example]
    count: int
    seed: int

    def __len__(self) -> int:
        return math.ceil(self.count / _CHUNK)

    def __getitem__(self, index: int) -> tuple[Tensor, Tensor]:
        gapped = [example for example in self.examples if example.has_gap] or self.examples
        rng, size = np.random.default_rng([self.seed, index, 3]), self.count - index * _CHUNK
        cases = [_draw_case(self.examples, gapped, rng) for _ in range(min(_CHUNK, size))]
        labels = torch.tensor([label for _, *label in cases], dtype=torch.float32)
        return harmonics([scene.view() for scene, *_ in cases]).half(), labels


def draw_cases(
    examples: Sequence[Example], count: int, seed: int, using: Resources
) -> tuple[Tensor, ...]:
    """The critic's inputs for ``count`` views, their kinds, and the logs of their orbits."""
    # This process only waits for the workers, so one more can have its core.
    workers = using.workers and using.workers + 1
    chunks = DataLoader(_Cases(examples, count, seed), batch_size=None, num_workers=workers)
    # Copies, since each tensor that comes from a worker holds a file open.
    kept = [
        [part.clone() for part in chunk]
        for chunk in tqdm(chunks, "fit check", disable=not using.progress)
    ]
    inputs, labels = map(torch.cat, zip(*kept, strict=True))
    return inputs, labels[:, 0].long(), labels[:, 1].log()


def teach_critic(checks: Checks, cases: Sequence[Tensor], steps: int) -> None:
    """Classify the `draw_cases`, and regress their orbits."""
    inputs, kinds, orbits = cases

    def loss(index: Tensor) -> Tensor:
        logits, estimates = checks.critic(inputs[index].float())
        kind, orbit = kinds[index], orbits[index]
        estimate = estimates.gather(1, kind.clamp(max=ORBIT_KINDS - 1)[:, None])[:, 0]
        miss = torch.where(orbit.isnan(), 0, estimate - orbit.nan_to_num())
        return functional.cross_entropy(logits, kind) + 5 * miss.abs().mean()

    _minimise(checks.critic, loss, len(inputs), steps)


def calibrate(
    checks: Checks, engine: Engine, examples: Sequence[Example], count: int, rng: Generator
) -> None:
    """Set each limit as low as the `FALSE_ALARMS` allow, on ``count`` images of each kind."""
    limits = []
    for draw, allowance in ((realistic_scene, 1), (draw_scene, 3)):
        doubts = []
        for k in rng.integers(len(examples), size=count):
            view = draw(examples[k].dust, lenders(examples, examples[k], rng), rng).view()
            verdict = checks.examine(view, engine, engine.embed(view))
            found = verdict.doubts
            doubts.append(found._replace(elsewhere=0) if verdict.needs_no_planet else found)
        kept = 1 - allowance * np.array(FALSE_ALARMS)
        limits.append(list(map(np.quantile, np.maximum(doubts, _LEAST).T, kept)))
    checks.limits = Doubts(*np.max(limits, axis=0).round(3).tolist())


def fit_checks(
    engine: Engine, examples: Sequence[Example], settings: CommonSettings, using: Resources
) -> Checks:
    """Everything, for a trained engine."""
    torch.manual_seed(settings.seed)
    rng = np.random.default_rng([settings.seed, 0, 1])
    checks = Checks(settings.emulator_width, settings.critic_width)
    taught, unseen = hold_back(alone(examples))
    teach_emulator(checks, taught, settings.emulator_steps)
    cases = draw_cases(finest(taught), settings.critic_views, settings.seed, using)
    teach_critic(checks, cases, settings.critic_steps)
    calibrate(checks, engine, unseen, settings.calibration_views, rng)
    return checks

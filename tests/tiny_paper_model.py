"""Train the paper's recipe on discs whose gap widens with the mass, and print what it can do."""

import json
import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from scipy import stats

from dbnets_astro import GapModel
from dbnets_astro.evaluation.synthetic import ORBIT, as_observation
from dbnets_astro.imaging.emission import DustMap
from dbnets_astro.imaging.scenes import idealised_scene
from dbnets_astro.parameters import normalise
from dbnets_astro.simulation.corpus import pack_shard
from dbnets_astro.simulation.plan import plan_runs
from dbnets_astro.simulation.run import Run
from dbnets_astro.training import PaperSettings, checkpoint, train

RADIUS = np.geomspace(0.41, 2.95, 64)
TINY = PaperSettings(
    epochs=12, batch=8, learning_rate=3e-3, folds=2, channels=2, dense=32, outputs=20,
    flow_count=2, flow_copies=2, flow_epochs=60, flow_transforms=2, flow_width=16,
    emulator_width=8, emulator_steps=10, critic_width=4, critic_views=16, critic_steps=10,
    calibration_views=2,
)  # fmt: skip


def dust(mass_ratio):
    ring = 1.15 + 0.3 * np.log10(mass_ratio / 1e-5)
    return np.outer(0.1 + 3 * np.exp(-0.5 * ((RADIUS - ring) / 0.2) ** 2), np.ones(32))


def ask(model, mass_ratio):
    one = DustMap(RADIUS, dust(mass_ratio), mass_ratio, 1e-3, 0.06, 0.01, 1.0, 0.25)
    scene = idealised_scene(one, 0.1, np.random.default_rng(0))
    return as_observation(scene).infer_gap(ORBIT, model=model, check=False, n_samples=1000)


def mass(posterior):
    return np.median(np.log10(posterior.samples["mass_ratio"]) + 3.5) / 1.5


def interrupted(corpus, out, settings):
    save = checkpoint.Checkpoints.save

    def save_and_stop(*arguments):
        save(*arguments)
        checkpoint.Checkpoints.save = save
        raise KeyboardInterrupt

    checkpoint.Checkpoints.save = save_and_stop
    with suppress(KeyboardInterrupt):
        train(corpus, out, settings, progress=False)
    return train(corpus, out, settings, progress=False)


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    for plan in plan_runs("train", 96):
        plan = replace(plan, grid=(64, 32), orbits=(1500,), stokes=plan.stokes[1:2])
        run = Run(RADIUS, plan.orbits, plan.stokes, None, dust(plan.mass_ratio)[None, None])
        name, content = pack_shard(plan, run, 0, 0.8, 0)
        (folder / name).write_bytes(content)
    train(folder, folder / "model", TINY, progress=False)
    model = GapModel.read(folder / "model")
    light, heavy = ask(model, 3e-5), ask(model, 3e-3)
    point = normalise([[3e-3, 1e-3, 0.06, 0.01]])
    brief = replace(TINY, epochs=2, max_runs=10, flow_count=1, flow_epochs=1)
    found = {
        "held-out error": model.provenance["cross_validation"]["gap_rmse"][0],
        "light": mass(light),
        "heavy": mass(heavy),
        "repeatable": mass(ask(model, 3e-3)) == mass(heavy),
        "prior": np.median(
            np.log10(heavy.with_prior(log_alpha=stats.norm(-3, 0.2)).samples["alpha"])
        ),
        "density": model.engine.log_prob(heavy.subject.embedding, point)[0],
        "sbi": heavy.to_sbi().log_prob(torch.tensor(point).float()).item(),
        "uninterrupted": train(folder, folder / "a", brief, progress=False).hash,
        "resumed": interrupted(folder, folder / "b", brief).hash,
    }
    print(json.dumps(found, default=lambda value: value.item()))

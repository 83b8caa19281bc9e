import json
import shutil
import subprocess
import sys
import threading
import time
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import qmc

from dbnets_astro.parameters import normalise
from dbnets_astro.simulation import Corpus, SolverError, campaign, codec, simulate
from dbnets_astro.simulation.campaign import run_plans
from dbnets_astro.simulation.plan import plan_pairs, plan_runs

RADIUS = np.geomspace(0.4, 3, 96)


def assert_faithful(radius, density):
    decoded = codec.decode(codec.encode(radius, density), density.shape[1])
    assert np.abs(np.log10(decoded.mean(axis=1) / density.mean(axis=1))).max() < 0.01
    blurred = codec.smooth(radius, density)
    assert np.abs(codec.smooth(radius, decoded) - blurred).max() < 0.02 * blurred.max()


@given(st.floats(0, 4), st.floats(0.02, 1), st.floats(0, 0.2), st.floats(-8, 0))
def test_clumps_and_eccentric_rings_survive_storage(log_peak, length, eccentricity, log_floor):
    r, phi = RADIUS[:, None], np.linspace(-np.pi, np.pi, 144, endpoint=False)
    ring = np.exp(-0.5 * ((r - 1.4 * (1 + eccentricity * np.cos(phi))) / 0.04) ** 2)
    clump = 10**log_peak * np.exp(-0.5 * (((r - 1) / 0.03) ** 2 + ((phi - 1) / length) ** 2))
    assert_faithful(RADIUS, 10**log_floor / r + 5 * ring + clump)


def test_a_simulated_vortex_survives_storage():
    run = simulate(
        mass_ratio=3e-3, alpha=1e-4, aspect_ratio=0.06, stokes=0.05, orbits=40, shape=(96, 144)
    )
    assert_faithful(run.radius, run.dust[0, 0])


def test_a_longer_campaign_begins_with_the_shorter_one():
    assert plan_runs("train", 100)[:37] == plan_runs("train", 37)


def test_the_committed_corpus_follows_todays_plans():
    runs = Corpus(Path(__file__).parents[1] / "corpus").runs
    for group in runs.group_by(["split", "coarse", "planets"]).groups:
        last = group[-1]
        plans = plan_runs(last["split"], last["index"] + 1, bool(last["coarse"]))
        plans = plans if last["planets"] == 1 else plan_pairs(len(plans))
        expected = [plans[k] for k in group["index"]]
        np.testing.assert_allclose(group["stokes"], [plan.stokes for plan in expected])
        np.testing.assert_allclose(group["mass_ratio"], [plan.mass_ratio for plan in expected])
        np.testing.assert_array_equal(group["grid"], [plan.grid for plan in expected])


def test_plans_cover_the_ranges_evenly_and_the_splits_differ():
    plans = plan_runs("train", 50)
    discs = [(p.mass_ratio, p.alpha, p.aspect_ratio, s) for p in plans for s in p.stokes]
    points = (normalise(discs) + 1) / 2
    assert qmc.discrepancy(points) < 0.004  # 50 random points give about 0.02
    assert all(p.sigma_slope == pytest.approx(2 * p.flaring + 0.5) for p in plans)
    assert not {p.mass_ratio for p in plans} & {p.mass_ratio for p in plan_runs("test", 150)}


def test_pairs_are_stable_and_have_names_of_their_own():
    plans = plan_pairs(256)
    first = np.array([plan.mass_ratio for plan in plans])
    second, radius = np.array([plan.companions[0] for plan in plans]).T
    hill = np.cbrt((first + second) / 3) * (1 + radius) / 2
    assert np.all(np.abs(radius - 1) > 3.46 * hill)
    assert 0.5 <= radius.min() < 1 < radius.max() <= 2.3
    assert not {p.name for p in plans} & {p.name for p in plan_runs("train", 256, coarse=True)}


def test_the_table_describes_each_run(tiny_corpus, tiny_plans):
    runs = tiny_corpus.runs
    assert runs["name"].tolist() == sorted(plan.name for plan in tiny_plans)
    assert set(runs["status"]) == {"done"}
    assert np.all(runs["cpu_seconds"] > 0)
    assert tiny_corpus.dust("train-00003")[1].shape == (2, 4, 32, 48)


def test_resuming_makes_only_what_is_missing(tiny_corpus, tiny_plans, tmp_path):
    folder = shutil.copytree(tiny_corpus.path, tmp_path / "corpus")
    (folder / "train-00005.npz").rename(folder / ".left-by-a-kill.partial")
    before = {path: path.stat().st_mtime_ns for path in folder.glob("*.npz")}
    resumed = run_plans(folder, tiny_plans, progress=False)
    assert {path: path.stat().st_mtime_ns for path in before} == before
    np.testing.assert_array_equal(
        resumed.dust("train-00005")[1], tiny_corpus.dust("train-00005")[1]
    )


def test_a_failed_run_is_recorded_and_rerun_with_shorter_steps(tiny_plans, tmp_path, monkeypatch):
    def fragile(**options):
        if options.get("courant", 0) > 0.2:
            raise SolverError("blew up")
        return simulate(**options)

    monkeypatch.setattr(campaign, "simulate", fragile)
    (first,) = run_plans(tmp_path, tiny_plans[:1], progress=False).runs
    (second,) = run_plans(tmp_path, tiny_plans[:1], progress=False).runs
    assert (first["status"], second["status"], second["failures"]) == ("failed", "done", 3)
    assert second["courant"] < 0.2


def test_damaged_and_future_shards_are_named(tiny_corpus, tmp_path):
    shard = tmp_path / "train-00000.npz"
    shard.write_bytes((tiny_corpus.path / shard.name).read_bytes()[:300])
    with pytest.raises(ValueError, match="train-00000.npz is damaged"):
        len(Corpus(tmp_path).runs)
    with zipfile.ZipFile(shard, "w") as archive:
        archive.writestr("run.json", json.dumps({"format_version": 99}))
    with pytest.raises(ValueError, match="upgrade"):
        len(Corpus(tmp_path).runs)


def test_a_cluster_finishes_the_campaign_when_a_worker_is_killed(tiny_plans, tmp_path):
    distributed = pytest.importorskip("distributed")
    plans = [replace(plan, orbits=(300,)) for plan in tiny_plans[:8]]
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp"}
    with distributed.LocalCluster(n_workers=0, scheduler_port=0, **local) as cluster:
        command = [sys.executable, "-m", "distributed.cli.dask_worker", cluster.scheduler_address]
        command += ["--nthreads=1", "--no-nanny", "--no-dashboard", "--host=127.0.0.1"]
        command += ["--dashboard-address=127.0.0.1:0"]
        workers = [
            subprocess.Popen([*command, f"--name=w{k}"], stderr=subprocess.DEVNULL) for k in (0, 1)
        ]
        killed = threading.Event()

        def kill_a_busy_worker():
            for _ in range(6000):
                states = list(cluster.scheduler.workers.values())
                if any(state.name == "w0" and state.processing for state in states):
                    workers[0].kill()
                    return killed.set()
                time.sleep(0.01)
            return None

        try:
            cluster.wait_for_workers(2, timeout=120)
            killer = threading.Thread(target=kill_a_busy_worker)
            killer.start()
            corpus = run_plans(tmp_path, plans, scheduler=cluster.scheduler_address, progress=False)
            killer.join()
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()
    assert killed.is_set()
    assert corpus.runs["status"].tolist() == ["done"] * 8

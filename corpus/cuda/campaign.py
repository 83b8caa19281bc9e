"""Make the campaign's missing runs on a GPU, as many as fit in a given time.

    nvcc -O3 -arch=sm_90 --use_fast_math -maxrregcount 128 -shared -Xcompiler -fPIC \
        -o solver.so solver.cu
    python campaign.py ./solver.so CORPUS FIRST_TEST_RUN SECONDS CELL_UPDATES_PER_SECOND
"""

import ctypes
import io
import json
import multiprocessing
import os
import sys
import time
import zipfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from jobs import disc_of

from dbnets_astro.parameters import SNAPSHOTS
from dbnets_astro.simulation.corpus import pack_shard
from dbnets_astro.simulation.plan import RunPlan, plan_runs
from dbnets_astro.simulation.run import Run

THREADS, COLUMNS = 128, 114


def cost(plan: RunPlan) -> float:
    """Roughly the run's cell updates: a fit to the CPU solver's."""
    (n_r, n_phi), thermal = plan.grid, plan.mass_ratio / plan.aspect_ratio**3
    refined = disc_of(plan)._cells.max() > n_phi
    heavy = 1 + 0.35 * refined + 1.15 * (plan.mass_ratio / 8e-3) ** 0.7 + 0.02 * min(thermal, 20)
    return 1.06e10 * n_r * n_phi**1.6 / (193 * 304**1.6) * heavy * (plan.aspect_ratio / 0.07) ** 0.6


def store(corpus: str, plan: RunPlan, run: Run, gpu_seconds: float) -> None:
    """Write a shard, whose cost is the run's share of the GPU's time."""
    name, content = pack_shard(plan, run, 0.0, 0.8, 0)
    partial = Path(corpus, "." + name)
    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(partial, "w") as new:
        for entry in old.infolist():
            member = old.read(entry)
            if entry.filename == "run.json":
                cost = {"gpu_seconds": round(gpu_seconds, 2)}
                member = json.dumps(json.loads(member) | cost).encode()
            new.writestr(entry, member)
    partial.rename(Path(corpus, name))


def main(library: str, corpus: str, first: float, seconds: float, speed: float) -> None:
    deadline = time.time() + seconds
    pool = ProcessPoolExecutor(12, multiprocessing.get_context("fork"))
    plans = plan_runs("test", 150)[int(first) :] + plan_runs("train", 650)
    plans = [plan for plan in plans if not Path(corpus, plan.name + ".npz").exists()]
    costs = np.array([cost(plan) for plan in plans[:1]] + list(pool.map(cost, plans[1:])))
    count = int(np.searchsorted(costs.cumsum(), speed * (deadline - time.time() - 20)))
    classes: dict[tuple[bool, int], list[RunPlan]] = {}
    for k in np.argsort(-costs[:count]):
        strips = -(-plans[k].grid[1] // COLUMNS)
        # The dearest runs get twice the blocks, so that none outlasts the others.
        wide = costs[k] / strips > 0.45 * seconds * speed / 528
        classes.setdefault((strips == 3 and not wide, -strips * (1 + wide)), []).append(plans[k])

    from batch import Batch

    batches = {key: Batch(classes[key], 2 * np.pi * np.array(SNAPSHOTS)) for key in sorted(classes)}
    solver = ctypes.CDLL(library)
    for (_, ranks), batch in batches.items():
        batch.launch(solver, THREADS, int(-ranks), len(batch.plans))
        print(-ranks, "blocks:", len(batch.plans), "runs", flush=True)
        time.sleep(0.05)
    running = {(batch, k) for batch in batches.values() for k in range(len(batch.plans))}
    packing, shown, began = set(), 0.0, time.time()
    while (running or packing) and time.time() < deadline:
        time.sleep(0.3)
        made = sum(batch.reports[:, 2].sum() for batch in batches.values())
        for batch, k in [(batch, k) for batch, k in running if batch.reports[k, 0]]:
            running.remove((batch, k))
            plan, dust = batch.plans[k], batch.dust(k).copy()
            if batch.reports[k, 0] > 0 and np.isfinite(dust).all():
                run = Run(batch.radii[k], np.array(SNAPSHOTS), plan.stokes, None, dust)
                share = float(batch.reports[k, 2] / made * (time.time() - began))
                packing.add(pool.submit(store, corpus, plan, run, share))
            else:
                print("failed:", plan.name, flush=True)
        for future in [future for future in packing if future.done()]:
            packing.remove(future)
            if future.exception():
                print(repr(future.exception()), flush=True)
        if time.time() > shown + 20:
            shown = time.time()
            print(f"{deadline - shown:.0f} s left, {len(running)} runs, {made:.3g}", flush=True)
    print("unfinished:", sorted(round(batch.reports[k, 1] / 94.25) for batch, k in running))
    print(f"{deadline - time.time():.0f} s to spare", flush=True)
    for child in multiprocessing.active_children():
        child.kill()
    os._exit(0)  # without waiting for the unfinished runs


if __name__ == "__main__":
    main(*sys.argv[1:3], *map(float, sys.argv[3:]))

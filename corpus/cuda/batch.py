"""Runs in flight on the GPU."""

import ctypes
from collections.abc import Sequence

import cupy
import cupyx
import numpy as np
from jobs import describe, disc_of

from dbnets_astro.simulation.plan import RunPlan


class Batch:
    """Runs that share a launch. Their reports and snapshots are in the host's memory."""

    def __init__(self, plans: Sequence[RunPlan], times: Sequence[float]) -> None:
        self.plans, self.arrays, self.radii, jobs = plans, [], [], []
        self.reports = cupyx.zeros_pinned((len(plans), 4))
        for plan, report in zip(plans, self.reports, strict=True):
            disc = disc_of(plan)
            self.arrays.append({"report": report})
            self.radii.append(disc.radius)
            jobs.append(describe(plan, times, 0.8, self._place))
            self.arrays[-1]["rings"].set(disc._rings.view("f4"))
        self.jobs = cupy.asarray(np.stack(jobs).view("u1"))
        self.stream = cupy.cuda.Stream(non_blocking=True)
        cupy.cuda.Device().synchronize()

    def _place(self, name: str, size: int) -> int:
        arrays = self.arrays[-1]
        if name == "out":
            arrays[name] = cupyx.empty_pinned(size, "f4")
        elif name != "report":
            arrays[name] = cupy.zeros(size, "f4")
            return arrays[name].data.ptr
        return arrays[name].ctypes.data

    def launch(self, library: ctypes.CDLL, threads: int, ranks: int, count: int) -> int:
        """Start the first ``count`` runs, and return how many the GPU holds at once."""
        resident, address = ctypes.c_int(), ctypes.c_void_p
        error = library.launch(
            address(self.jobs.data.ptr), count, threads, ranks,
            address(self.stream.ptr), ctypes.byref(resident),
        )  # fmt: skip
        if error:
            raise RuntimeError(f"CUDA error {error}")
        return resident.value

    def dust(self, index: int) -> np.ndarray:
        return self.arrays[index]["out"].reshape(3, 4, *self.plans[index].grid)

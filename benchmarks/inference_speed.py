"""The time that inference takes, warm and cold, on large images, and in surveys.

python benchmarks/inference_speed.py
"""

import resource
import subprocess
import sys
import tempfile
import timeit
from collections.abc import Callable
from pathlib import Path

import astropy.units as u
import numpy as np
from astropy.io import fits
from astropy.table import Table

from dbnets_astro import DiscObservation, example

COMMAND = [sys.executable, "-m", "dbnets_astro"]


def best(action: Callable[[], object], repeats: int = 3) -> float:
    """The shortest of a few timings, in seconds."""
    return min(timeit.repeat(action, number=1, repeat=repeats))


def timed(command: list[str], repeats: int = 3) -> float:
    """`best`, for a new process."""
    return best(lambda: subprocess.run(command, check=True, capture_output=True), repeats)


def in_a_wide_field(path: Path, size: int) -> Path:
    """The example in the middle of a large image."""
    data, header = fits.getdata(example.PATH, header=True)
    margin = (size - len(data)) // 2
    header.update(CRPIX1=header["CRPIX1"] + margin, CRPIX2=header["CRPIX2"] + margin)
    field = np.random.default_rng(0).standard_normal((size, size), np.float32) * np.float32(1e-5)
    middle = field[margin:-margin, margin:-margin]
    np.copyto(middle, data, where=np.isfinite(data))
    fits.writeto(path, field, header)
    return path


if __name__ == "__main__":
    r = example.truth()["r"] / example.truth()["distance"] * u.pc / u.au * u.arcsec
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        imports = timed([sys.executable, "-c", "import torch, astropy.nddata, astropy.wcs"])
        cold = timed([*COMMAND, "infer", str(example.PATH), "--r", str(r)])
        print(f"cold infer {cold:.2f} s: {cold / imports:.2f} times the imports' {imports:.2f} s")
        for gaps in (50, 500):
            rows = {
                "name": [f"disc {k // 5}" for k in range(gaps)],
                "file": [str(example.PATH)] * gaps,
            }
            rows["r"] = r * np.linspace(0.9, 1.1, gaps)
            Table(rows).write(catalogue := folder / f"{gaps}.ecsv")
            survey = ["survey", str(catalogue), "--no-figures", "--out", str(folder / str(gaps))]
            seconds = timed([*COMMAND, *survey], repeats=1)
            memory = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
            print(f"survey of {gaps} gaps: {seconds:.1f} s, {memory:.0f} MiB")

        observation = example.observation()
        print(f"warm infer_gap {best(lambda: observation.infer_gap(r), 9):.3f} s")
        for path in (example.PATH, in_a_wide_field(folder / "wide.fits", 8192)):
            seconds = best(lambda path=path: DiscObservation.from_fits(path).infer_gap(r))
            print(
                f"open, fit and infer, {fits.getval(path, 'NAXIS1')} pixels a side: {seconds:.2f} s"
            )

"""Masses for images that our solver did not make.

    python benchmarks/outside_data.py DATA

DATA holds ``fargo3d/*.npz`` (runs of FARGO3D), ``dsharp/catalogue.csv`` with its images, and
``published/dbnets2_masses.csv`` (Table E.1 of Ruzza et al. 2025). Tables go in ``docs/results``.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import astropy.units as u
import numpy as np
from astropy.table import Table
from reporting import answer, publish
from scipy import stats

from dbnets_astro import DiscObservation, GapModel, PosteriorResult
from dbnets_astro.evaluation.synthetic import ORBIT, as_observation
from dbnets_astro.imaging.emission import DustMap
from dbnets_astro.imaging.scenes import idealised_scene
from dbnets_astro.survey import read_catalogue

BEAM = 0.1
GAS = ("mass_ratio", "alpha", "aspect_ratio", "sigma_slope", "flaring")


def fargo3d(folder: Path, model: GapModel) -> Iterator[dict[str, str]]:
    """The last snapshot of each species of each run, as one of the paper's images."""
    for path in sorted(folder.glob("*.npz")):
        run = np.load(path)
        for stokes, density in zip(run["stokes"], run["dust"][-1], strict=True):
            gas = {name: float(run[name]) for name in GAS}
            dust = DustMap(run["radius"], density.astype(np.float32), stokes=stokes, **gas)
            observation = as_observation(idealised_scene(dust, BEAM, np.random.default_rng(0)))
            yield {
                "grid": "{} × {}".format(*density.shape),
                "orbits": f"{run['orbits'][-1]:g}",
                "St": f"{stokes:g}",
                "log q": f"{np.log10(dust.mass_ratio):.2f}",
                "inferred": answer(observation.infer_gap(ORBIT, model=model, check=False)),
            }


def dsharp(catalogue: Path, model: GapModel) -> Iterator[PosteriorResult]:
    """Each gap of the catalogue that has a radius."""
    for entry in read_catalogue(catalogue):
        if (r := entry.quantity("r")) is not None:
            observation = DiscObservation.from_fits(entry.cells["file"], **entry.options())
            yield observation.infer_gap(r, model=model, check=False)


def beside_published(posterior: PosteriorResult, published: Table) -> dict[str, str]:
    """A row with the published planet of the same disc within 15% of the radius, if any."""
    r = posterior.radius.to_value(u.au)
    same = published[published["disc"] == posterior.subject.name]
    theirs = [
        f"{row['mass_mjup']} (+{row['plus']} / -{row['minus']}) at {row['gap_au']} au"
        for row in same[np.abs(same["gap_au"] / r - 1) < 0.15]
    ]
    return {
        "gap": f"{posterior.subject.name}, {r:.0f} au",
        "ours": answer(posterior, "planet_mass"),
        "confidence": f"{posterior.confidence:.2f}",
        "published": "".join(theirs) or "none",
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model")
    arguments = parser.parse_args()
    model, data = GapModel.of(arguments.model), arguments.data
    publish("fargo3d", list(fargo3d(data / "fargo3d", model)))
    posteriors = list(dsharp(data / "dsharp" / "catalogue.csv", model))
    published = Table.read(data / "published" / "dbnets2_masses.csv")
    publish("dsharp", [beside_published(posterior, published) for posterior in posteriors])
    for posterior in posteriors:
        if posterior.reasons:
            print(posterior)
        if posterior.subject.name == "HD 142666":
            priors = {"the default": posterior}
            for mean in (-3, -4):  # 0.1 in normalised units is 0.1 dex for α
                priors[f"{mean} ± 0.1"] = posterior.with_prior(log_alpha=stats.norm(mean, 0.1))
            rows = [
                {
                    "prior on log α": name,
                    "log q": answer(one),
                    "median": f"{np.log10(np.median(one.samples['mass_ratio'])):.2f}",
                }
                for name, one in priors.items()
            ]
            publish("hd142666", rows)

"""The work for one disc: each of its catalogue rows, turned into files."""

import hashlib
import json
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import astropy.units as u

from .. import __version__, plot, wording
from ..errors import OutOfScopeError, describe
from ..model import GapModel
from ..observation import DiscObservation
from ..plot.common import render
from .catalogue import Entry

FORMAT_VERSION = 1

Record = dict[str, Any]
Files = dict[str, bytes]


class Outcome(NamedTuple):
    """A row's key, a record for each of its gaps, and the files that those name."""

    key: str
    records: list[Record]
    files: Files


@dataclass(frozen=True)
class Options:
    """What is the same for every row."""

    #: As the user gave it, so that a cluster's workers can load their own.
    model: Any
    model_hash: str
    n_samples: int
    seed: int
    check: bool
    figures: bool

    def key(self, entry: Entry) -> str:
        """Changes whenever anything that a row's results depend on does."""
        paths = [Path(entry.cells[column]) for column in ("file", "mask") if column in entry.cells]
        stamps = [(path.stat().st_size, path.stat().st_mtime_ns) for path in paths if path.exists()]
        settings = [self.model_hash, self.n_samples, self.seed, self.check, self.figures]
        text = json.dumps([entry.cells, stamps, settings, __version__, FORMAT_VERSION])
        return hashlib.sha256(text.encode()).hexdigest()[:12]


def _radius_columns(observation: DiscObservation, r: u.Quantity) -> Record:
    angle = observation.angle_of(r)
    length = None if observation.distance is None else float(observation.radius_of(angle).value)
    return {"r": length, "r_angle": float(angle.value)}


def _gap(
    observation: DiscObservation, r: u.Quantity, key: str, options: Options, files: Files
) -> Record:
    where = _radius_columns(observation, r)
    try:
        posterior = observation.infer_gap(
            r,
            model=options.model,
            n_samples=options.n_samples,
            seed=options.seed,
            check=options.check,
        )
    except OutOfScopeError as error:
        return where | _failure(error)
    slug = re.sub(r"[^A-Za-z0-9]+", "-", observation.name).strip("-")[:40] or "disc"
    stem = f"{slug}_{where['r'] or where['r_angle']:.4g}_{key}"
    record = wording.as_plain(posterior.summary()[0]) | where
    record["status"] = "upper_limit" if posterior.is_upper_limit else "ok"
    if posterior.is_upper_limit:  # a blank cell cannot be mistaken for a detection
        record |= {k: None for k in record if re.fullmatch(r"(planet_mass|mass_ratio)(_p..)?", k)}
    if posterior.reasons:
        record["status"] = "out_of_scope"
    record["posterior"] = f"posteriors/{stem}.fits"
    files[record["posterior"]] = posterior.to_bytes("fits")
    if options.figures:
        record["figure"] = f"figures/{stem}.png"
        files[record["figure"]] = render(plot.summary, observation, posterior)
    return record


def _failure(error: Exception) -> Record:
    if isinstance(error, OutOfScopeError):
        return {"status": "refused", "reasons": "; ".join(error.reasons)}
    return {"status": "error", "reasons": describe(error)}


def _row(observation: DiscObservation, entry: Entry, key: str, options: Options) -> Outcome:
    files: Files = {}
    extras = {name: entry.number(name) for name in ("accretion_rate", "disc_mass")}
    r = entry.quantity("r")
    radii = [g.orbit * u.arcsec for g in observation.groups(options.model)] if r is None else [r]
    records = [_gap(observation, radius, key, options, files) | extras for radius in radii]
    nothing = {"status": "no_gap", "reasons": "the radial profile shows no significant gap"}
    return Outcome(key, records or [nothing], files)


def analyse_disc(job: tuple[dict[str, Entry], Options]) -> list[Outcome]:
    """The outcome of each keyed entry, all of one `Entry.disc`. No error escapes its row."""
    entries, options = job
    options = replace(options, model=GapModel.of(options.model))
    try:
        first = next(iter(entries.values()))
        if "file" not in first.cells:
            raise ValueError("the row names no file")
        observation = DiscObservation.from_fits(first.cells["file"], **first.options())
    except Exception as error:
        return [Outcome(key, [_failure(error)], {}) for key in entries]
    outcomes = []
    for key, entry in entries.items():
        try:
            outcomes.append(_row(observation, entry, key, options))
        except Exception as error:
            outcomes.append(Outcome(key, [_failure(error)], {}))
    return outcomes

"""A trained model: its networks, its scope and where it came from."""

import hashlib
import json
import os
from collections.abc import Sequence
from dataclasses import asdict
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import astropy.units as u
import safetensors.numpy

from . import __version__
from .engine import Engine, build_engine
from .files import check_version, write_atomically
from .gaps import Gap
from .grouping import Group, group_at, group_gaps
from .imaging.profile_fit import Observed
from .imaging.view import View
from .parameters import RANGES, SIGMA_SLOPE, SNAPSHOTS
from .posterior import PosteriorResult
from .scope import Scope
from .subject import Subject

if TYPE_CHECKING:
    from .engine.checks import Checks
    from .observation import DiscObservation

FORMAT_VERSION = 2
DEFAULT_PATH = Path(__file__).parent / "data" / "model"
_DESCRIPTION, _WEIGHTS = "model.json", "weights.safetensors"
_CHECKS = "checks."


class GapModel:
    """Turns an image of a gap into a posterior.

    Get one from `default`, `read` or `dbnets_astro.training.train`.

    Attributes
    ----------
    scope : `~dbnets_astro.scope.Scope`
        The observations that it may be asked about.
    provenance : dict
        The corpus and settings that trained it, and its cross-validation errors.
    """

    def __init__(
        self, engine: Engine, checks: "Checks", scope: Scope, provenance: dict[str, Any]
    ) -> None:
        self.engine, self.checks, self.scope, self.provenance = engine, checks, scope, provenance

    def __repr__(self) -> str:
        return f"<GapModel {self.engine.name} {self.hash}>"

    @cached_property
    def hash(self) -> str:
        """Identifies the weights. Every result records it."""
        return _digest(self._weights())

    def _weights(self) -> bytes:
        checks = {_CHECKS + name: array for name, array in self.checks.weights().items()}
        return safetensors.numpy.save(self.engine.weights() | checks)

    @classmethod
    @cache
    def default(cls) -> "GapModel":
        """The model that comes with the package."""
        return cls.read(DEFAULT_PATH)

    @classmethod
    def of(cls, model: "GapModel | os.PathLike[str] | str | None") -> "GapModel":
        """The model that a ``model=`` argument means: itself, a folder's, or the default."""
        if isinstance(model, GapModel):
            return model
        return cls.default() if model is None else cls.read(model)

    @classmethod
    def read(cls, path: os.PathLike[str] | str) -> "GapModel":
        """Open a model's folder."""
        from .engine.checks import Checks, Doubts  # torch is slow to import

        folder = Path(path)
        if not (folder / _DESCRIPTION).is_file():
            raise FileNotFoundError(
                f"{path} is not a model: give the folder that holds {_DESCRIPTION} and {_WEIGHTS}"
            )
        try:
            description = json.loads((folder / _DESCRIPTION).read_bytes())
        except ValueError as error:
            raise ValueError(f"{folder / _DESCRIPTION} is damaged: {error}") from error
        check_version(folder / _DESCRIPTION, description.get("format_version"), FORMAT_VERSION)
        weights = (folder / _WEIGHTS).read_bytes()
        if _digest(weights) != description["hash"]:
            raise ValueError(
                f"{folder / _WEIGHTS} is not the file that {_DESCRIPTION} describes; "
                "copy the model again"
            )
        engine = build_engine(description["engine"], description["config"])
        checks, arrays = Checks(**description["checks"]["config"]), safetensors.numpy.load(weights)
        checks.limits = Doubts(**description["checks"]["limits"])
        checks.set_weights({name: arrays.pop(_CHECKS + name) for name in checks.state_dict()})
        engine.set_weights(arrays)
        limits = description["scope"] | {"wavelengths": tuple(description["scope"]["wavelengths"])}
        model = cls(engine, checks, Scope(**limits), description["provenance"])
        model.hash = description["hash"]
        return model

    @staticmethod
    def exists(path: os.PathLike[str] | str) -> bool:
        """Whether the folder holds a finished model."""
        return (Path(path) / _DESCRIPTION).exists()

    def write(self, path: os.PathLike[str] | str, overwrite: bool = False) -> None:
        """Save the model in a folder, as safetensors and JSON."""
        if self.exists(path) and not overwrite:
            raise FileExistsError(
                f"{path} already holds a model; pass overwrite=True to replace it"
            )
        weights = self._weights()
        description = {
            "format_version": FORMAT_VERSION,
            "engine": self.engine.name,
            "config": self.engine.config,
            "checks": {"config": self.checks.config, "limits": self.checks.limits._asdict()},
            "hash": _digest(weights),
            "ranges": RANGES | {"sigma_slope": SIGMA_SLOPE, "orbits": SNAPSHOTS},
            "scope": asdict(self.scope),
            "provenance": self.provenance,
        }
        folder = Path(path)
        folder.mkdir(parents=True, exist_ok=True)
        write_atomically(folder / _WEIGHTS, weights)
        write_atomically(folder / _DESCRIPTION, json.dumps(description, indent=1).encode() + b"\n")

    def infer(
        self,
        observation: "DiscObservation",
        r: u.Quantity,
        *,
        n_samples: int = 5000,
        seed: int = 0,
        check: bool = True,
    ) -> PosteriorResult:
        """The posterior for the gap at ``r``; see `DiscObservation.infer_gap`."""
        radius = observation.angle_of(r)
        group = group_at(observation.groups(self), radius.value, observation.gap_at(radius))
        subject = self._subject(observation, radius, group, check)
        return PosteriorResult.drawn(subject, self, n_samples, seed)

    def _beyond_scope(self, observation: "DiscObservation", radius: float, view: View) -> list[str]:
        wavelength = observation.wavelength
        millimetres = None if wavelength is None else wavelength.to_value(u.mm)
        return self.scope.violations(observation.sky, radius, view, millimetres)

    def _subject(
        self, observation: "DiscObservation", radius: u.Quantity, group: Group | None, check: bool
    ) -> Subject:
        view, gap = observation.view(radius), observation.gap_at(radius)
        embedding = self.engine.embed(view)
        verdict = self.checks.examine(view, self.engine, embedding)
        beyond = self._beyond_scope(observation, radius.value, view)
        unlike = beyond or verdict.doubts.unlike > self.checks.limits.unlike
        objections = self.checks.objections(verdict, radius.value, in_gap=bool(gap or group))
        host = {"distance": observation.distance, "stellar_mass": observation.stellar_mass}
        return Subject(
            name=observation.name,
            angle=radius,
            host={name: value for name, value in host.items() if value is not None},
            geometry=observation.geometry,
            gap=gap,
            reasons=tuple(beyond or self.checks.violations(verdict)),
            objections=() if unlike else tuple(objections),
            check=check,
            group=group,
            needs_no_planet=verdict.needs_no_planet,
            confidence=verdict.confidence,
            observed=Observed.of(view),
            unit=observation.noise.unit,
            embedding=embedding,
            model_hash=self.hash,
            package_version=__version__,
        )

    def _finds_planet(self, observation: "DiscObservation", group: Group) -> bool:
        subject = self._subject(observation, group.orbit * u.arcsec, group, check=False)
        posterior = PosteriorResult.drawn(subject, self, 1000, 0)
        return not (posterior.reasons or posterior.is_upper_limit)

    def group(self, observation: "DiscObservation", gaps: Sequence[Gap]) -> list[Group]:
        """Sort an observation's gaps, in arcsec, among the planets that explain them.

        A gap stands alone if it is outside the scope, or if its group's planet is not found.
        """
        views = {gap: observation.view(gap.r * u.arcsec) for gap in gaps if len(gaps) > 1}
        judged = [gap for gap in views if not self._beyond_scope(observation, gap.r, views[gap])]
        opinions = self.checks.opinions([views[gap] for gap in judged])
        groups = [
            group
            for group in group_gaps(judged, opinions, self.checks.limits.elsewhere)
            if len(group.gaps) > 1 and self._finds_planet(observation, group)
        ]
        grouped = {r for group in groups for r in group.gaps}
        return sorted(groups + [Group(gap.r, (gap.r,)) for gap in gaps if gap.r not in grouped])


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]

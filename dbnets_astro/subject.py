"""What a posterior is about, apart from its samples."""

from dataclasses import dataclass
from typing import Any

import astropy.units as u
import numpy as np
from astropy.uncertainty import Distribution
from numpy.typing import NDArray

from .gaps import Gap
from .geometry import DiscGeometry
from .grouping import Group
from .imaging.profile_fit import Observed
from .quantities import draws_of

HOST_UNITS = {"distance": u.pc, "stellar_mass": u.M_sun}


@dataclass(frozen=True)
class Subject:
    """One gap of one image, and the model that looked at it."""

    name: str
    #: The planet's orbit.
    angle: u.Quantity
    #: Whichever of ``distance`` and ``stellar_mass`` the user gave.
    host: dict[str, u.Quantity]
    geometry: DiscGeometry
    #: The detected gap that the orbit lies in, in arcsec.
    gap: Gap | None
    #: Why the model should not have been asked.
    reasons: tuple[str, ...]
    #: Further reasons, which count only if the samples claim a planet.
    objections: tuple[str, ...]
    #: Whether a reason is a refusal.
    check: bool
    #: The gaps that this one's planet opens, if there are several.
    group: Group | None
    #: Whether the image gives an upper limit under the default prior.
    needs_no_planet: bool
    confidence: float
    #: The radial profile and beam, and the image's unit.
    observed: Observed
    unit: u.UnitBase
    embedding: NDArray[np.floating]
    model_hash: str
    package_version: str

    def draw_host(self, count: int, rng: np.random.Generator) -> dict[str, u.Quantity]:
        """Draws of the host. Distributions of one size stay paired, and so correlated."""
        position = rng.random(count)
        return {
            name: draws_of(value)[(position * len(draws_of(value))).astype(int)]
            for name, value in self.host.items()
        }

    def to_record(self) -> dict[str, Any]:
        """Plain numbers and text."""
        return {
            "name": self.name,
            "angle": float(self.angle.to_value(u.arcsec)),
            "host": {name: draws_of(value).value.tolist() for name, value in self.host.items()},
            "geometry": self.geometry.to_record(),
            "gap": self.gap and {k: np.asarray(v).item() for k, v in self.gap._asdict().items()},
            "reasons": list(self.reasons),
            "objections": list(self.objections),
            "check": bool(self.check),
            "group": self.group and {"orbit": self.group.orbit, "gaps": list(self.group.gaps)},
            "needs_no_planet": self.needs_no_planet,
            "confidence": self.confidence,
            "observed": self.observed.to_record(),
            "unit": self.unit.to_string(),
            "embedding": self.embedding.tolist(),
            "model_hash": self.model_hash,
            "package_version": self.package_version,
        }

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> "Subject":
        """The inverse of `to_record`."""
        draws = {name: values * HOST_UNITS[name] for name, values in record["host"].items()}
        return cls(
            name=record["name"],
            angle=record["angle"] * u.arcsec,
            host={name: Distribution(v) if len(v) > 1 else v[0] for name, v in draws.items()},
            geometry=DiscGeometry.from_record(record["geometry"]),
            gap=record["gap"] and Gap(**record["gap"]),
            reasons=tuple(record["reasons"]),
            objections=tuple(record["objections"]),
            check=record["check"],
            group=(group := record["group"]) and Group(group["orbit"], tuple(group["gaps"])),
            needs_no_planet=record["needs_no_planet"],
            confidence=record["confidence"],
            observed=Observed.from_record(record["observed"]),
            unit=u.Unit(record["unit"]),
            embedding=np.array(record["embedding"], np.float32),
            model_hash=record["model_hash"],
            package_version=record["package_version"],
        )

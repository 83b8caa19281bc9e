"""What follows from a posterior's samples."""

from abc import ABC, abstractmethod

import astropy.units as u
import numpy as np
from astropy import constants
from astropy.uncertainty import Distribution

from .gaps import Gap
from .parameters import SNAPSHOTS
from .quantities import length_of, scalar
from .subject import Subject

#: Above this K a planet migrates outwards (Scardoni et al. 2022).
OUTWARD_K = 1.5e4
GRAIN_DENSITY = 1.6686 * u.g / u.cm**3


class NotGivenError(ValueError, AttributeError):
    """A quantity needs something that the observation was not given."""


class Relations(ABC):
    """The quantities of a `PosteriorResult`. Each has one sample for each of its rows."""

    subject: Subject

    @abstractmethod
    def _column(self, name: str) -> u.Quantity:
        """The samples of a parameter, or of the host's ``distance`` or ``stellar_mass``."""

    @property
    def mass_ratio(self) -> Distribution:
        """q, the planet's mass over the star's."""
        return Distribution(self._column("mass_ratio"))

    @property
    def alpha(self) -> Distribution:
        """The viscosity parameter α."""
        return Distribution(self._column("alpha"))

    @property
    def aspect_ratio(self) -> Distribution:
        """h = H/r at the planet."""
        return Distribution(self._column("aspect_ratio"))

    @property
    def stokes(self) -> Distribution:
        """The Stokes number of the dust that the image shows."""
        return Distribution(self._column("stokes"))

    @property
    def _star(self) -> Distribution:
        return Distribution(self._column("stellar_mass").to(u.M_jup))

    @property
    def _orbit(self) -> Distribution:
        return Distribution(length_of(self.subject.angle, self._column("distance")))

    def _exact_unless_uncertain(self, value: Distribution, *sources: str) -> u.Quantity:
        uncertain = any(isinstance(self.subject.host[name], Distribution) for name in sources)
        return value if uncertain else value.distribution[0]

    @property
    def planet_mass(self) -> Distribution:
        """In Jupiter masses."""
        return self.mass_ratio * self._star

    @property
    def radius(self) -> u.Quantity:
        """The planet's orbit, in au; an angle if the distance is not known."""
        if "distance" not in self.subject.host:
            return self.subject.angle
        return self._exact_unless_uncertain(self._orbit, "distance")

    @property
    def orbital_period(self) -> u.Quantity:
        """In years."""
        period = 2 * np.pi * np.sqrt(self._orbit**3 / (constants.G * self._star))
        return self._exact_unless_uncertain(period.to(u.yr), "distance", "stellar_mass")

    @property
    def assumed_age(self) -> u.Quantity:
        """The youngest and the oldest planet that the model was trained on, in years."""
        return self.orbital_period * np.array([SNAPSHOTS[0], SNAPSHOTS[-1]])

    @property
    def K(self) -> Distribution:
        """q² / (h⁵ α), which sets the gas gap's depth (Kanagawa et al. 2015)."""
        return self.mass_ratio**2 / (self.aspect_ratio**5 * self.alpha)

    @property
    def K_prime(self) -> Distribution:
        """q² / (h³ α), which sets the gas gap's width (Kanagawa et al. 2016)."""
        return self.K * self.aspect_ratio**2

    @property
    def gas_gap_depth(self) -> Distribution:
        """1 / (1 + 0.04 K): the gas density in the gap over its unperturbed value."""
        return 1 / (1 + 0.04 * self.K)

    @property
    def gas_gap_width(self) -> Distribution:
        """0.41 K'^(1/4) r."""
        return 0.41 * self.K_prime**0.25 * self.radius

    @property
    def alpha_h2(self) -> Distribution:
        """α h², which steady viscous accretion makes comparable to Ṁ / (M_disc Ω)."""
        return self.alpha * self.aspect_ratio**2

    @property
    def viscous_time(self) -> Distribution:
        """1 / (α h² Ω), in years."""
        return self.orbital_period / (2 * np.pi * self.alpha_h2)

    @property
    def hill_radius(self) -> Distribution:
        """(q/3)^(1/3) r."""
        return (self.mass_ratio / 3) ** (1 / 3) * self.radius

    @property
    def thermal_mass(self) -> Distribution:
        """h³ M*, in Jupiter masses."""
        return self.aspect_ratio**3 * self._star

    @property
    def outward_migration(self) -> float:
        """The probability that K exceeds 1.5e4, where migration turns outward."""
        return float(np.mean(self.K.distribution > OUTWARD_K))

    def grain_size(
        self, gas_density: u.Quantity, grain_density: u.Quantity = GRAIN_DENSITY
    ) -> Distribution:
        """2 St Σ_g / (π ρ), in mm, for this gas surface density at the gap's edge."""
        column = scalar("gas_density", gas_density, "10 * u.g / u.cm**2", u.g / u.cm**2)
        solid = scalar("grain_density", grain_density, "1.7 * u.g / u.cm**3", u.g / u.cm**3)
        if min(column.value, solid.value) <= 0:
            raise ValueError("gas_density and grain_density must be positive")
        return self.stokes * (2 * column / (np.pi * solid)).to(u.mm)

    @property
    def _gap(self) -> Gap:
        if self.subject.gap is None:
            raise NotGivenError("the radial profile shows no gap at r to measure; see find_gaps()")
        return self.subject.gap

    @property
    def lodato_mass(self) -> u.Quantity:
        """3 (Δ / 5.5 r)³ M*, with Δ from the measured gap to its ring (Lodato et al. 2019)."""
        ratio = 3 * ((self._gap.ring / self._gap.r - 1) / 5.5) ** 3
        return self._exact_unless_uncertain(ratio * self._star, "stellar_mass")

    @property
    def kanagawa_mass(self) -> Distribution:
        """The mass whose `gas_gap_width` is the measured dust gap's, at this α and h."""
        width = self._gap.width / self._gap.r
        return (width / 0.41) ** 2 * np.sqrt(self.aspect_ratio**3 * self.alpha) * self._star

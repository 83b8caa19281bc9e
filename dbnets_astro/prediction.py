"""What a posterior says the image should look like."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import astropy.units as u
import numpy as np
from astropy.nddata import CCDData
from astropy.table import QTable
from astropy.wcs import WCS

from .arrays import Floats
from .imaging.emission import DustMap
from .imaging.profile_fit import THICKNESSES, Fit, Observed, fit_profiles
from .imaging.projection import beam_axes, transform_covariance
from .imaging.resample import Image, cartesian
from .imaging.view import RADII
from .parameters import NAMES, SIGMA_SLOPE, flaring_of
from .sky import beam_cards
from .subject import Subject

if TYPE_CHECKING:
    from .observation import DiscObservation

MAX_MODELS = 200
_REACH = 3.6


def simulated_fits(observed: Observed, parameters: Floats, **options: Any) -> list[Fit]:
    """Run the solver at these four parameters, and fit each snapshot to the profile."""
    from .simulation import simulate

    slope = float(options.pop("sigma_slope", np.mean(SIGMA_SLOPE)))
    slopes = {"sigma_slope": slope, "flaring": flaring_of(slope)}
    given: dict[str, Any] = dict(zip(NAMES, parameters.tolist(), strict=True)) | slopes
    run, fits = simulate(**given, **options), []
    for density in run.dust[:, 0]:
        dust = DustMap(run.radius, density, **given).without_planet()
        tries = fit_profiles(observed, [dust] * 2 * len(THICKNESSES))
        fits.append(min(tries, key=lambda fit: fit.misfit))
    return fits


class Prediction:
    """Model discs at an observation's geometry and beam. Get one from `PosteriorResult.predict`.

    Each model's temperature, optical depth and outer taper are fitted to the observed profile.
    Its gap and rings are not: they follow from the four parameters.

    Attributes
    ----------
    radius : Quantity
        The planet's orbit.
    misfits : array
        Each model's rms residual from 0.65 to 1.55 r, over the noise and a tenth of the
        brightness together.
    best : int
        The model with the least misfit.
    """

    def __init__(self, subject: Subject, radius: u.Quantity, fits: Sequence[Fit]) -> None:
        self._subject, self.radius, self._fits = subject, radius, fits
        self._beam = transform_covariance(subject.geometry.projection, subject.observed.beam)
        self.misfits = np.array([fit.misfit for fit in fits])
        self.best = int(self.misfits.argmin())

    def __len__(self) -> int:
        return len(self._fits)

    def __repr__(self) -> str:
        return f"<Prediction of {len(self)} models; the best misfit is {self.misfits.min():.2f}>"

    @cached_property
    def profiles(self) -> QTable:
        """A row a ring: ``r``, ``observed``, its ``error``, and every model in ``models``."""
        observed = self._subject.observed
        scale, seen = observed.scale * self._subject.unit, observed.coverage > 0
        models = np.transpose([fit.profile for fit in self._fits])
        brightness = (column * scale for column in (observed.profile, observed.error, models))
        names = ("r", "observed", "error", "models")
        return QTable([RADII * self.radius, *brightness], names=names)[seen]

    @cached_property
    def _wcs(self) -> WCS:
        geometry = self._subject.geometry
        size = int(np.clip(3 * _REACH / beam_axes(self._beam)[1], 96, 360))
        pixel = 2 * _REACH * self._subject.angle.to_value(u.deg) / size
        wcs = WCS(naxis=2)
        wcs.wcs.ctype, wcs.wcs.cunit = ["RA---SIN", "DEC--SIN"], ["deg", "deg"]
        wcs.wcs.crval = [geometry.center.ra.deg, geometry.center.dec.deg]
        wcs.wcs.crpix, wcs.wcs.cdelt = [(size + 1) / 2] * 2, [-pixel, pixel]
        wcs.array_shape = size, size
        return wcs

    def _regrid(self, sky: Image) -> Floats:
        return cartesian(sky, _REACH, self._wcs.array_shape[0])[:, ::-1]

    def _as_data(self, values: Floats) -> CCDData:
        unit, meta = self._subject.unit, beam_cards(self._beam, self._subject.angle)
        return CCDData(values, wcs=self._wcs, unit=unit, mask=np.isnan(values), meta=meta)

    def image(self, index: int | None = None) -> CCDData:
        """One model on the sky, with north up; by default the `best`."""
        fit = self._fits[self.best if index is None else index]
        angle = self._subject.geometry.position_angle.to_value(u.rad)
        return self._as_data(self._regrid(fit.image(angle)))

    @cached_property
    def images(self) -> list[CCDData]:
        """Every model's `image`."""
        return [self.image(index) for index in range(len(self))]

    def residual(self, observation: "DiscObservation", index: int | None = None) -> CCDData:
        """The observation less one model, on the pixels of `image`."""
        sky = observation.sky.in_coordinates(self._subject.angle.to_value(u.arcsec) * np.eye(2))
        return self._as_data(self._regrid(sky) - self.image(index).data)

"""A continuum image of a disc, and everything that can be asked of it."""

import os
import warnings
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import astropy.units as u
import numpy as np
from astropy.nddata import CCDData
from astropy.table import QTable
from astropy.uncertainty import Distribution
from astropy.wcs import WCS
from radio_beam import Beam

from . import gaps
from .errors import OutOfScopeError
from .files import write_new
from .geometry import DiscGeometry, complete_geometry, given_geometry
from .grouping import Group
from .imaging.locate import clear_round, find_source, measure_noise, strided
from .imaging.resample import Image, cartesian
from .imaging.view import View, polar_view
from .io.images import as_plane, read_plane
from .io.planes import Reading
from .io.regions import apply_mask, orbit_region, pack_regions
from .model import GapModel
from .posterior import PosteriorResult
from .quantities import checked_distance, checked_stellar_mass, length_of, scalar, typical
from .sky import check_center, check_not_blank, reference_point, sky_image

if TYPE_CHECKING:
    from regions import Regions


class DiscObservation:
    """A dust-continuum image of a disc, with its beam and geometry.

    Parameters
    ----------
    image : CCDData, Cutout2D, HDU, HDUList or array
        For a file, use `from_fits`. An array needs ``wcs`` and ``beam``.
    distance, stellar_mass : Quantity or astropy.uncertainty.Distribution, optional
        Without a distance, radii are angles. Without a mass, there is no ``planet_mass``.
    inclination, position_angle : Quantity, optional
        The position angle is the major axis's, east of north. Fitted when left out.
    center : Quantity or SkyCoord, optional
        Offsets east and north of the reference pixel, or a position. Fitted when left out.
    beam : radio_beam.Beam, optional
        Overrides the image's own.
    mask : regions, path or boolean array, optional
        What to ignore. A path is a DS9 or CRTF file.
    channels : specutils.SpectralRegion, optional
        The line-free part of a cube, which is averaged.
    wcs : WCS, optional
        Overrides the image's own.
    name : str, optional
        For results and figures. The default is the header's OBJECT.

    Attributes
    ----------
    geometry : DiscGeometry
    beam : radio_beam.Beam
    wavelength : Quantity or None
    wcs : WCS
        That of the two sky axes.
    """

    def __init__(
        self,
        image: Any,
        *,
        distance: u.Quantity | None = None,
        stellar_mass: u.Quantity | None = None,
        inclination: u.Quantity | None = None,
        position_angle: u.Quantity | None = None,
        center: Any = None,
        beam: Beam | None = None,
        mask: Any = None,
        channels: Any = None,
        wcs: WCS | None = None,
        name: str | None = None,
    ) -> None:
        self.distance = checked_distance(distance)
        self.stellar_mass = checked_stellar_mass(stellar_mass)
        self._plane = plane = as_plane(image, Reading(wcs, beam, channels, self.distance))
        self.beam, self.wavelength, self.wcs = plane.beam, plane.wavelength, plane.wcs
        self.name = str(plane.header.get("OBJECT") or "").strip() if name is None else name
        given = given_geometry(plane.wcs, center, inclination, position_angle)
        if mask is not None:
            apply_mask(plane.values, plane.wcs, mask)

        field = sky_image(plane, reference_point(plane.wcs))
        check_not_blank(strided(field, 1024).values)
        if center is not None:
            check_center(field, given[:2])
        self._source = find_source(field, None if center is None else given[:2])
        if self._source is not None:
            clear_round(field, self._source)
        self.geometry: DiscGeometry = complete_geometry(plane.wcs, field, self._source, given)
        #: The pixels in arcsec east and north of the disc's centre.
        self.sky: Image = sky_image(plane, self.geometry.center)
        self._groups: dict[str, list[Group]] = {}

    @classmethod
    def from_fits(
        cls, path: os.PathLike[str] | str, *, hdu: int | str | None = None, **options: Any
    ) -> "DiscObservation":
        """Read a FITS file. The options are those of `DiscObservation`.

        ``hdu`` chooses an extension; the default is the first image in the file.
        """
        distance = checked_distance(options.get("distance"))
        wcs, beam, channels = (options.pop(name, None) for name in ("wcs", "beam", "channels"))
        observation = cls(read_plane(path, hdu, Reading(wcs, beam, channels, distance)), **options)
        observation.name = observation.name or Path(path).name.split(".fits")[0]
        return observation

    def __repr__(self) -> str:
        return f"<DiscObservation {self.name}: {self.geometry}>"

    @cached_property
    def data(self) -> CCDData:
        """The 2D image, with its celestial WCS. Blank pixels and other sources are masked."""
        plane = self._plane
        values = plane.values.astype(plane.values.dtype.newbyteorder("="))
        meta = {"OBJECT": self.name} | self.beam.to_header_keywords()
        return CCDData(values, wcs=plane.wcs, unit=plane.unit, mask=~np.isfinite(values), meta=meta)

    @cached_property
    def _disc(self) -> Image:
        return self.sky.in_coordinates(self.geometry.projection)

    @cached_property
    def extent(self) -> u.Quantity:
        """An angular radius that holds all of the disc's detected emission."""
        reach = 4 * self.beam.major.to_value(u.arcsec)
        if self._source is not None:
            astray = np.hypot(*(self._source.center - self.geometry.offset.value))
            reach = max(reach, self._source.extent + min(astray, self._source.extent))
        return reach * u.arcsec

    @cached_property
    def noise(self) -> u.Quantity:
        """The image's rms near the disc."""
        return measure_noise(self._disc, self.extent.value) * self._plane.unit

    def angle_of(self, r: u.Quantity, name: str = "r") -> u.Quantity:
        """A radius in the disc, given as a length or an angle, in arcsec."""
        radius = scalar(
            name,
            typical(r) if isinstance(r, Distribution) and not r.shape else r,
            "16 * u.au or 0.1 * u.arcsec",
            u.au,
            u.arcsec,
        )
        if radius <= 0:
            raise ValueError(f"{name} must be positive, but it is {r}")
        if radius.unit == u.arcsec:
            return radius
        if self.distance is None:
            raise ValueError(f"{name} is a length, so the distance is needed; or give an angle")
        return radius / length_of(1 * u.arcsec, typical(self.distance)) * u.arcsec

    def radius_of(self, angle: u.Quantity) -> u.Quantity:
        """An angular radius in au, if the distance is known."""
        return angle if self.distance is None else length_of(angle, typical(self.distance))

    def view(self, r: u.Quantity) -> View:
        """What a model is shown of the gap at ``r``."""
        return polar_view(
            self.sky,
            self.angle_of(r).value,
            self.geometry.inclination.to_value(u.rad),
            self.geometry.position_angle.to_value(u.rad),
            self.noise.value,
        )

    def _profile(self, r_max: u.Quantity | None, step: u.Quantity | None) -> gaps.Profile:
        reach = 1.3 * self.extent if r_max is None else self.angle_of(r_max, "r_max")
        width = self.beam.minor / 5 if step is None else self.angle_of(step, "step")
        return gaps.measure_profile(self._disc, self.noise.value, reach.value, width.value)

    def radial_profile(
        self, r_max: u.Quantity | None = None, step: u.Quantity | None = None
    ) -> QTable:
        """The azimuthal mean: ``r``, ``intensity``, its ``error``, and the ``beams`` averaged.

        By default it covers the disc in steps of a fifth of the beam's minor axis.
        """
        profile, unit = self._profile(r_max, step), self._plane.unit
        columns = (
            self.radius_of(profile.radius * u.arcsec),
            profile.brightness * unit,
            profile.error * unit,
        )
        return QTable([*columns, profile.beams], names=("r", "intensity", "error", "beams"))

    def deproject(self, r_max: u.Quantity | None = None, size: int | None = None) -> CCDData:
        """The disc seen face-on, with its major axis along x, on ``size`` pixels a side.

        Its WCS gives offsets in the disc's plane, in au or, without a distance, in arcsec.
        """
        reach = (1.2 * self.extent if r_max is None else self.angle_of(r_max, "r_max")).value
        if size is None:
            size = int(np.clip(2 * reach * np.linalg.norm(self.sky.to_pixel, 2), 32, 1024))
        if not 2 <= size <= 4096:
            raise ValueError(f"size must be from 2 to 4096 pixels, but it is {size}")
        values, cell = (
            cartesian(self._disc, reach, size),
            self.radius_of(2 * reach / size * u.arcsec),
        )
        wcs = WCS(naxis=2)
        wcs.wcs.ctype, wcs.wcs.cunit = ["MAJOR", "MINOR"], [cell.unit] * 2
        wcs.wcs.crpix, wcs.wcs.cdelt = [(size + 1) / 2] * 2, [cell.value] * 2
        return CCDData(values, wcs=wcs, unit=self._plane.unit, mask=np.isnan(values))

    @cached_property
    def _gaps(self) -> list[gaps.Gap]:
        return gaps.find_gaps(self._profile(None, None), self.noise.value)

    def gap_at(self, r: u.Quantity) -> gaps.Gap | None:
        """The detected gap whose edges enclose ``r``, in arcsec."""
        radius = self.angle_of(r).value
        return next((g for g in self._gaps if g.inner_edge <= radius <= g.outer_edge), None)

    def find_gaps(self) -> QTable:
        """The gaps in the radial profile, as Huang et al. (2018) define them.

        The columns are ``r``, ``width``, ``depth`` (the gap's intensity over its ring's),
        ``ring``, ``significance``, ``cavity``, ``inner_edge`` and ``outer_edge``.
        """
        table = QTable(meta={"geometry": str(self.geometry)})
        for name in gaps.Gap._fields:
            column = [getattr(gap, name) for gap in self._gaps]
            plain = {"depth": float, "significance": float, "cavity": bool}.get(name)
            table[name] = np.array(column, plain) if plain else self.radius_of(column * u.arcsec)
        return table

    def groups(self, model: GapModel) -> list[Group]:
        """The gaps, in arcsec, sorted among the planets that ``model`` needs to explain them."""
        if model.hash not in self._groups:
            self._groups[model.hash] = model.group(self, self._gaps)
        return self._groups[model.hash]

    def infer_gap(
        self,
        r: u.Quantity,
        *,
        model: GapModel | os.PathLike[str] | str | None = None,
        n_samples: int = 5000,
        seed: int = 0,
        check: bool = True,
    ) -> PosteriorResult:
        """The posterior for a planet that orbits at ``r``.

        Parameters
        ----------
        r : Quantity
            The gap's radius, as a length or an angle.
        model : GapModel or path, optional
            The default is the one that comes with the package.
        n_samples : int
            From 100 to a million.
        seed : int
            The same seed gives the same samples.
        check : bool
            If false, answer even outside the model's scope, and attach the reasons.

        Raises
        ------
        OutOfScopeError
            If the model was not trained on images like this one, or cannot produce it.
        """
        self.angle_of(r)  # a slip in r is reported before the networks load
        return GapModel.of(model).infer(self, r, n_samples=n_samples, seed=seed, check=check)

    def infer_gaps(self, *, model: Any = None, **options: Any) -> list[PosteriorResult]:
        """`infer_gap` for each planet that the gaps of `find_gaps` need.

        Gaps that one planet explains give one result, whose ``gaps`` lists them. A gap that is
        refused is left out, with a warning that says why.
        """
        results, model = [], GapModel.of(model)
        for group in self.groups(model):
            r = self.radius_of(group.orbit * u.arcsec)
            try:
                results.append(self.infer_gap(r, model=model, **options))
            except OutOfScopeError as error:
                warnings.warn(f"the gap at {r:.3g} is {error}", stacklevel=2)
        return results

    def to_regions(self, r: u.Quantity | None = None) -> "Regions":
        """Sky ellipses of the orbits at ``r``, or else of each gap found and its two edges."""
        from regions import Regions

        if r is None:
            kinds = {"r": "gap", "inner_edge": "inner edge", "outer_edge": "outer edge"}
            circles = [(gap[key], kind) for gap in self.find_gaps() for key, kind in kinds.items()]
        else:
            circles = [(radius, "orbit") for radius in np.atleast_1d(r)]
        return Regions(
            [
                orbit_region(self.geometry, self.angle_of(radius), f"{kind} {radius:.3g}")
                for radius, kind in circles
                if radius != 0
            ]
        )

    def write_regions(
        self, path: os.PathLike[str] | str, r: u.Quantity | None = None, overwrite: bool = False
    ) -> None:
        """Save `to_regions` for DS9 (``.reg``) or CARTA (``.crtf``)."""
        write_new(path, pack_regions(self.to_regions(r), path), overwrite)

"""The observations that a model may be asked about."""

from dataclasses import dataclass

import numpy as np

from .imaging.projection import FWHM_PER_SIGMA, beam_axes
from .imaging.resample import Image, beams_round, ring_means
from .imaging.view import RADII, View

#: How significant the emission outside a gap must be.
_DETECTION = 5.0


@dataclass(frozen=True)
class Scope:
    """The limits of what a model was trained on. Lengths are over the gap's radius."""

    #: σ of the beam's major axis, on the sky.
    max_beam: float
    #: The beam's minor axis over its major.
    min_beam_ratio: float
    #: In degrees.
    max_inclination: float
    #: In mm.
    wavelengths: tuple[float, float]
    #: The brightest ring between 0.5 and 3 r, over the rms.
    min_signal_to_noise: float
    #: The fraction of the disc between 0.6 and 1.5 r that the image must show.
    min_coverage: float
    #: A pixel's longer side, on the sky.
    max_pixel: float

    def violations(
        self, sky: Image, radius: float, view: View, wavelength: float | None
    ) -> list[str]:
        """Each limit that is broken, with its remedy. ``sky`` and ``radius`` are in arcsec."""
        return [
            *self._of_instrument(sky, radius, view, wavelength),
            *self._of_signal(radius, view),
        ]

    def _of_instrument(
        self, sky: Image, radius: float, view: View, wavelength: float | None
    ) -> list[str]:
        reasons = []
        major, minor, _ = beam_axes(sky.beam)
        if major / radius > self.max_beam * (1 + 1e-9):
            fwhm = 1e3 * FWHM_PER_SIGMA
            reasons.append(
                f"the beam ({fwhm * major:.0f} x {fwhm * minor:.0f} mas) is too large: its σ is "
                f"{major / radius:.3f} r, and the limit is {self.max_beam:g} r. Use an image with "
                f"a beam under {fwhm * self.max_beam * radius:.0f} mas, or a gap further out"
            )
        if minor / major < self.min_beam_ratio:
            reasons.append(
                f"the beam is too elongated: its axis ratio is {minor / major:.2f}, and the limit "
                f"is {self.min_beam_ratio:g}. Taper or smooth the image to a rounder beam"
            )
        pixel = np.linalg.norm(np.linalg.inv(sky.to_pixel), axis=0).max() / radius
        if pixel * np.cos(view.inclination) > self.max_pixel:
            reasons.append(
                f"the pixels are too large: {pixel:.2f} r, and the limit at this inclination is "
                f"{self.max_pixel / np.cos(view.inclination):.2f} r. Image with smaller pixels"
            )
        if np.degrees(view.inclination) > self.max_inclination + 1e-9:
            reasons.append(
                f"the inclination is {np.degrees(view.inclination):.1f} deg, and the limit is "
                f"{self.max_inclination:g} deg. A disc this close to edge-on needs 3D radiative "
                "transfer instead"
            )
        if wavelength is not None and not self.wavelengths[0] <= wavelength <= self.wavelengths[1]:
            reasons.append(
                f"the wavelength is {wavelength:.3g} mm, and the model covers "
                f"{self.wavelengths[0]:g} to {self.wavelengths[1]:g} mm. Use a millimetre "
                "continuum image"
            )
        return reasons

    def _of_signal(self, radius: float, view: View) -> list[str]:
        profile, seen = ring_means(view.brightness)
        coverage = seen[(RADII > 0.6) & (RADII < 1.5)].mean()
        if coverage < self.min_coverage:
            return [
                f"the image shows {coverage:.0%} of the disc between 0.6 and 1.5 r, and the limit "
                f"is {self.min_coverage:.0%}. Check r and the centre, or use a wider cut-out or a "
                "smaller mask"
            ]
        signal = np.nan_to_num(profile) / max(view.noise, 1e-3)
        significance = signal * np.sqrt(np.maximum(seen * beams_round(RADII, view.beam), 1))
        outside = significance[(RADII > 1.1) & (RADII < 3)].max()
        if outside < _DETECTION:
            return [
                f"r = {radius:.3g} arcsec lies beyond the emission: no ring outside it is "
                f"detected above {max(outside, 0):.1f}σ, and a gap needs one at {_DETECTION:g}σ. "
                "Check r, its unit and the distance"
            ]
        peak = signal[(RADII > 0.5) & (RADII < 3)].max()
        if peak < self.min_signal_to_noise:
            return [
                f"the disc is too faint: its brightest ring near r is {peak:.1f} times the noise, "
                f"and the limit is {self.min_signal_to_noise:g}. Use a deeper or tapered image"
            ]
        return []

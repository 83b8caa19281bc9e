"""Figures. Each function returns its matplotlib figure, and draws on ``figure=`` if given."""

from .gap import corner, summary
from .images import deprojected, image, profile
from .population import accretion, histograms, mass_comparison, mass_radius, violins
from .prediction import model_images, model_profiles

__all__ = [
    "accretion",
    "corner",
    "deprojected",
    "histograms",
    "image",
    "mass_comparison",
    "mass_radius",
    "model_images",
    "model_profiles",
    "profile",
    "summary",
    "violins",
]

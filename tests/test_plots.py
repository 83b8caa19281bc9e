import astropy.units as u
import matplotlib.pyplot as plt
import numpy as np
import pytest
from astropy.table import Table
from discs import GAP, GEOMETRY, HOST, make_hdu, smooth
from matplotlib.figure import Figure

from dbnets_astro import DiscObservation, plot


@pytest.fixture(scope="module")
def posteriors(posterior):
    limit = DiscObservation(make_hdu(smooth), **GEOMETRY, **HOST, name=r"$\bad{").infer_gap(GAP)
    return [posterior, limit]


def drawn(function, *arguments):
    figure = function(*arguments, figure=Figure())
    figure.draw_without_rendering()
    return figure


def test_a_figure_is_made_through_pyplot_by_default(observation):
    figure = plot.profile(observation, GAP)
    assert plt.gcf() is figure
    assert figure.axes[0].lines[1].get_xdata()[0] == pytest.approx(40)
    plt.close(figure)


def test_the_orbit_is_drawn_in_the_gap(observation):
    axes = drawn(plot.image, observation, GAP).axes[0]
    x, y = np.rint(axes.lines[0].get_data()).astype(int)
    assert axes.images[0].get_array()[y, x].max() < 2.5e-4
    assert (
        axes.wcs.pixel_to_world(x.mean(), y.mean()).separation(observation.geometry.center)
        < 10 * u.mas
    )
    circle = drawn(plot.deprojected, observation, GAP).axes[0].lines[0]
    np.testing.assert_allclose(np.hypot(*circle.get_data()), 40)


def test_the_summary_page_states_a_limit_as_a_limit(observation, posteriors):
    figure = drawn(plot.summary, observation, posteriors[1])
    texts = [text.get_text() for text in figure.findobj(plt.Text)]
    assert sum("planet mass" in text and "<" in text for text in texts) == 2


def test_pooled_histograms_leave_limits_out(posteriors):
    axes = drawn(plot.histograms, posteriors).axes[0]
    assert sum(bar.get_height() for bar in axes.patches) == pytest.approx(1)


def test_violins_keep_names_as_text(posteriors):
    labels = drawn(plot.violins, posteriors).axes[0].get_yticklabels()
    assert labels[1].get_text() == r"$\bad{ at 40 au (limit)"


def test_masses_are_plotted_against_radius_and_other_estimates(posteriors):
    known = Table({"r": [5.2], "planet_mass": [318]}, units={"planet_mass": u.M_earth})
    lines = drawn(plot.mass_radius, posteriors, known).axes[0].lines
    assert lines[0].get_ydata()[0] == pytest.approx(1, rel=0.01)
    assert [line.get_marker() for line in lines] == [".", "o", "v"]
    axes = drawn(plot.mass_comparison, posteriors, [2, np.nan] * u.M_jup).axes[0]
    assert [line.get_xdata()[0] for line in axes.lines if line.get_marker() != "None"] == [2]
    with pytest.raises(ValueError, match="each of the 2"):
        drawn(plot.mass_comparison, posteriors, [2] * u.M_jup)


def test_accretion_is_compared_with_viscosity(posteriors):
    rates, masses = [1e-8, 1e-8] * u.M_sun / u.yr, [0.01, 0.01] * u.M_sun
    (point,) = drawn(plot.accretion, posteriors, rates, masses).axes[0].containers
    assert point[0].get_xdata()[0] == pytest.approx(1e-6 * 40**1.5 / (2 * np.pi), rel=1e-3)

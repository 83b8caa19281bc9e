import astropy.units as u
import numpy as np
import pytest
from astropy.io import fits
from astropy.table import Table
from astropy.wcs import WCS
from discs import GEOMETRY, HOST, RMS, SHARED, gapped, header_for, make_hdu, needs_shared, smooth
from hypothesis import given
from hypothesis import strategies as st
from photutils.aperture import SkyEllipticalAnnulus
from regions import Regions

from dbnets_astro import DiscObservation


def ring(r, phi):
    return 1e-3 * np.exp(-0.5 * ((r - 0.5) / 0.05) ** 2)


def ring_and_arc(r, phi):
    return ring(r, phi) + 3e-3 * np.exp(-0.5 * (((r - 0.8) / 0.06) ** 2 + ((phi - 1) / 0.5) ** 2))


def lopsided(r, phi):
    return ring(r, phi) * (1 + 2 * np.exp(-0.5 * (phi / 0.5) ** 2))


def assert_close(geometry, inclination, position_angle, center, beam):
    assert abs(geometry.inclination.value - inclination) < 2
    assert abs((geometry.position_angle.value - position_angle + 90) % 180 - 90) < 3
    assert np.hypot(*(geometry.offset - center)) < beam.major / 5


@given(st.floats(30, 70), st.floats(0, 360), st.floats(-0.2, 0.2), st.floats(-0.2, 0.2))
def test_conventions_match_an_ellipse_drawn_by_photutils(inclination, angle, east, north):
    wcs = WCS(header_for())
    center = wcs.pixel_to_world(128, 128).spherical_offsets_by(east * u.arcsec, north * u.arcsec)
    squash, outer = np.cos(np.radians(inclination)), 0.65 * u.arcsec
    annulus = SkyEllipticalAnnulus(
        center, 0.55 * u.arcsec, outer, squash * outer, theta=angle * u.deg
    )
    hdu = fits.PrimaryHDU(annulus.to_pixel(wcs).to_mask().to_image((256, 256)), header_for())
    observation = DiscObservation(
        hdu,
        inclination=inclination * u.deg,
        position_angle=angle * u.deg,
        center=[east, north] * u.arcsec,
    )
    view = observation.view(0.6 * u.arcsec).brightness
    radii = np.geomspace(0.25, 3.6, 257)[1::2]
    assert np.nanmin(view[abs(radii - 1) < 0.015]) > 0.9 * np.nanmax(view)
    assert np.nanmax(view[abs(radii - 1) > 0.2]) < 0.01 * np.nanmax(view)
    assert observation.geometry.center.separation(center) < 0.01 * u.mas


@pytest.mark.parametrize("profile", [smooth, gapped, ring, ring_and_arc, lopsided])
@pytest.mark.parametrize(("inclination", "angle"), [(28, 100), (50, 175), (68, 40)])
def test_the_geometry_is_fitted(profile, inclination, angle):
    observation = DiscObservation(make_hdu(profile, inclination, angle))
    assert_close(observation.geometry, inclination, angle, GEOMETRY["center"], observation.beam)


def test_quoted_errors_match_the_scatter():
    fitted = [DiscObservation(make_hdu(rms=8e-5, seed=seed)).geometry for seed in range(16)]
    for name, truth in (("inclination", 45), ("position_angle", 30)):
        pulls = [(getattr(g, name).value - truth) / g.uncertainty[name].value for g in fitted]
        assert 0.5 < np.sqrt(np.mean(np.square(pulls))) < 1.7


@pytest.mark.parametrize("name", GEOMETRY)
def test_only_what_is_left_out_is_fitted_and_the_output_says_so(name, hdu):
    geometry = DiscObservation(hdu, **GEOMETRY | {name: None}).geometry
    assert geometry.fitted == (name,)
    assert (str(geometry).count("(fitted)"), str(geometry).count("(given)")) == (1, 2)
    assert geometry.inclination.value == pytest.approx(45, abs=0.5 * (name == "inclination"))
    assert geometry.position_angle.value == pytest.approx(30, abs=1 * (name == "position_angle"))


def test_the_noise_and_the_profile_are_measured(observation):
    assert observation.noise.to_value(u.Jy / u.beam) == pytest.approx(RMS, rel=0.1)
    profile = DiscObservation(make_hdu(smooth), **GEOMETRY).radial_profile()
    r = profile["r"].to_value(u.arcsec)
    np.testing.assert_allclose(profile["intensity"].value, smooth(r), atol=2e-5)


def test_profile_errors_count_beams():
    noisy, clean = (
        [DiscObservation(make_hdu(smooth, rms=rms, seed=k), **GEOMETRY) for k in seeds]
        for rms, seeds in ((RMS, range(8)), (0, [0]))
    )
    truth = clean[0].radial_profile(1 * u.arcsec)["intensity"]
    profiles = [observation.radial_profile(1 * u.arcsec) for observation in noisy]
    pulls = [((p["intensity"] - truth) / p["error"]).value for p in profiles]
    assert np.std(pulls) == pytest.approx(1, abs=0.15)


def test_deprojection_makes_the_disc_round():
    disc = DiscObservation(make_hdu(smooth), **GEOMETRY, **HOST).deproject(80 * u.au, 64)
    x, y = disc.wcs.pixel_to_world(*np.indices(disc.shape)[::-1])
    np.testing.assert_allclose(disc.data, smooth(np.hypot(x, y).to_value(u.au) / 100), atol=5e-5)


def test_a_gap_is_measured_as_huang_defines_it():
    def trough(r, phi):
        return (
            np.interp(r, [0, 0.2, 0.35, 0.5, 0.6, 0.76, 0.9], [1, 1, 0.2, 0.2, 0.8, 0.8, 0]) * 1e-3
        )

    (gap,) = DiscObservation(make_hdu(trough), **GEOMETRY, **HOST).find_gaps()
    measured = [gap[name].to_value(u.au) for name in ("r", "ring", "inner_edge", "outer_edge")]
    np.testing.assert_allclose(measured, [42.5, 68, 29.4, 55], atol=1.2)
    assert gap["depth"] == pytest.approx(0.25, abs=0.02)
    assert u.isclose(gap["width"], gap["outer_edge"] - gap["inner_edge"])
    assert not gap["cavity"]


def test_a_cavity_is_marked():
    (gap,) = DiscObservation(make_hdu(ring), **GEOMETRY).find_gaps()
    assert gap["cavity"]
    assert gap["ring"].to_value(u.arcsec) == pytest.approx(0.5, abs=0.01)


def test_a_cavitys_radius_lies_inside_it_and_the_result_says_so():
    observation = DiscObservation(make_hdu(lambda r, phi: r * smooth(r) * (r > 0.25)), **GEOMETRY)
    (gap,) = observation.find_gaps()
    assert gap["r"] < gap["outer_edge"]
    assert "cavity" in observation.infer_gap(gap["r"]).summary()["note"][0]


def test_smooth_noisy_discs_rarely_show_a_gap(rng):
    found = 0
    for seed in range(60):
        inclination, rms = rng.uniform(0, 70), 10 ** rng.uniform(-6, -3.7)
        hdu = make_hdu(smooth, inclination, 30, rms, seed)
        found += len(
            DiscObservation(hdu, **GEOMETRY | {"inclination": inclination * u.deg}).find_gaps()
        )
    assert found < 3


@pytest.mark.parametrize("suffix", [".reg", ".crtf"])
def test_exported_regions_lie_in_the_gap(suffix, observation, tmp_path):
    observation.write_regions(tmp_path / f"gaps{suffix}")
    gap, inner, outer = Regions.read(tmp_path / f"gaps{suffix}")
    inside, within = (
        r.to_pixel(observation.wcs).to_mask().to_image((256, 256)) for r in (outer, inner)
    )
    assert observation.data.data[inside > within].max() < 5e-4
    assert gap.width.to_value(u.arcsec) == pytest.approx(0.8, abs=0.02)
    with pytest.raises(FileExistsError):
        observation.write_regions(tmp_path / f"gaps{suffix}")


@needs_shared
def test_the_dsharp_discs_geometry_and_deep_gaps_are_found():
    published = Table.read(SHARED / "published" / "dsharp_gaps.csv")
    for row in {
        row["name"]: row for row in Table.read(SHARED / "dsharp" / "catalogue.csv")
    }.values():
        observation = DiscObservation.from_fits(
            SHARED / "dsharp" / row["file"], distance=row["distance"] * u.pc
        )
        center = [row["east"], row["north"]] * u.arcsec
        assert_close(
            observation.geometry,
            row["inclination"],
            row["position_angle"],
            center,
            observation.beam,
        )
        for gap in published[(published["disc"] == row["name"]) & (published["depth"] < 0.8)]:
            assert abs(observation.find_gaps()["r"].value - gap["r_au"]).min() < gap["width_au"] / 4


@needs_shared
def test_a_real_ring_is_found_beside_its_bright_arc():
    path = SHARED / "alma" / "HD135344B_band6.fits"
    observation = DiscObservation.from_fits(path, distance=135 * u.pc)
    miss = np.hypot(*(observation.geometry.offset - [0.001, 0.006] * u.arcsec))
    assert miss < observation.beam.major / 5
    cavity, gap = observation.find_gaps()
    assert cavity["cavity"]
    np.testing.assert_allclose([cavity["ring"].value, gap["r"].value], [51, 68], atol=2)

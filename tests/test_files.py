"""An image gives the same posterior however it was saved, or an error that names the cause."""

import tracemalloc

import astropy.units as u
import numpy as np
import pytest
from astropy.coordinates import SkyCoord
from astropy.io import fits
from astropy.nddata import CCDData, Cutout2D
from astropy.wcs import WCS
from discs import (
    BEAM,
    GAP,
    GEOMETRY,
    HOST,
    PIXEL,
    SHARED,
    edited,
    gapped,
    header_for,
    make_hdu,
    needs_shared,
    regrid,
    with_axes,
)  # fmt: skip
from radio_beam import Beam
from regions import CircleSkyRegion, PointSkyRegion, Regions
from specutils import SpectralRegion

from dbnets_astro import DiscObservation, OutOfScopeError
from dbnets_astro.io.beams import find_beam

NO_BEAM = ("BMAJ", "BMIN", "BPA")
TRUE_BEAM = Beam(BEAM[0] * u.arcsec, BEAM[1] * u.arcsec, BEAM[2] * u.deg)
FREQUENCY, STOKES = ("FREQ", 230e9, 1e9, [1]), ("STOKES", 1, 1, [1])
CENTER = SkyCoord(245 * u.deg, -30 * u.deg).spherical_offsets_by(*GEOMETRY["center"])
STEP = PIXEL / 3600
COS, SIN = np.cos(0.6), np.sin(0.6)


def beams_table(hdu, scale, unit):
    columns = [("BMAJ", BEAM[0] * scale, unit), ("BMIN", BEAM[1] * scale, unit), ("BPA", 70, "deg")]
    table = fits.BinTableHDU.from_columns(
        [fits.Column(name, "E", unit, array=[value]) for name, value, unit in columns], name="BEAMS"
    )
    return [edited(with_axes(hdu, FREQUENCY, STOKES), drop=NO_BEAM), table]


def history(hdu, *lines):
    hdu = edited(hdu, drop=NO_BEAM)
    for line in lines:
        hdu.header.add_history(line)
    return hdu


def scaled(hdu):
    hdu = edited(hdu)
    hdu.scale("int16", "minmax")
    return hdu


def on_grid(hdu, shape=(300, 300), drop=(), **cards):
    blank = edited(hdu, drop=drop, CRPIX1=shape[1] / 2, CRPIX2=shape[0] / 2, **cards)
    return regrid(hdu, blank.header, shape)


def galactic(hdu):
    here = SkyCoord(245 * u.deg, -30 * u.deg)
    angle = here.galactic.position_angle(here.directional_offset_by(70 * u.deg, 1 * u.arcsec)).deg
    cards = {"CRVAL1": here.galactic.l.deg, "CRVAL2": here.galactic.b.deg, "BPA": angle}
    return on_grid(hdu, drop=["RADESYS"], CTYPE1="GLON-TAN", CTYPE2="GLAT-TAN", **cards)


def distance_from(row, column):
    return np.hypot(*(np.mgrid[:256, :256] - np.reshape([row, column], (2, 1, 1)))) * PIXEL


def noisier_outside(hdu):
    gain = 1 + 4 * np.clip(distance_from(128, 128) - 1.1, 0, None)
    return edited(hdu, hdu.data + (gain - 1) * make_hdu(lambda r, phi: 0 * r).data)


def with_source(hdu, row=90, column=40, peak=5e-3):
    return edited(hdu, hdu.data + peak * np.exp(-0.5 * (distance_from(row, column) / 0.025) ** 2))


SAME_PIXELS = {
    "three axes": lambda h: with_axes(h, FREQUENCY),
    "four axes": lambda h: with_axes(h, FREQUENCY, STOKES),
    "stokes first": lambda h: with_axes(h, STOKES, FREQUENCY),
    "full stokes": lambda h: with_axes(h, FREQUENCY, ("STOKES", 4, -1, [0, 0.1, -0.2, 1])),
    "leftover cards": lambda h: edited(
        h, CTYPE3="FREQ", CRVAL3=230e9, CTYPE4="STOKES", CDELT4=0, PC03_03=1, PC004001=0, PC1_3=0
    ),
    "extension": lambda h: [fits.PrimaryHDU(), fits.ImageHDU(h.data, h.header)],
    "cd matrix": lambda h: edited(h, drop=("CDELT1", "CDELT2"), CD1_1=-STEP, CD2_2=STEP),
    "east right": lambda h: edited(h, h.data[:, ::-1], CDELT1=STEP, CRPIX1=128),
    "dec first": lambda h: edited(
        h, h.data.T, CTYPE1="DEC--SIN", CTYPE2="RA---SIN", CRVAL1=-30, CRVAL2=245, CDELT1=STEP,
        CDELT2=-STEP,
    ),
    "offsets": lambda h: edited(
        h, CTYPE1="RA offset", CTYPE2="DEC offset", CUNIT1="arcsec", CUNIT2="arcsec",
        CDELT1=-PIXEL, CDELT2=PIXEL, CRPIX1=1, CRPIX2=1, CRVAL1=1.28, CRVAL2=-1.28,
    ),
    "offsets in au": lambda h: edited(
        h, CTYPE1="X", CTYPE2="Y", CUNIT1="AU", CUNIT2="AU", CDELT1=-1, CDELT2=1, CRVAL1=0, CRVAL2=0
    ),
    "JY/BEAM": lambda h: edited(h, BUNIT="JY/BEAM", CUNIT1="DEGREE"),
    "mJy/beam": lambda h: edited(h, h.data * 1e3, BUNIT="mJy/Beam"),
    "Jy/pixel": lambda h: edited(h, h.data / 30, BUNIT="JY/PIXEL"),
    "Jy/sr": lambda h: edited(h, h.data * 1.4e13, BUNIT="Jy sr-1"),
    "W/m2": lambda h: edited(h, h.data * 1e-20, BUNIT="W.m-2.pixel-1"),
    "K": lambda h: edited(h, h.data * 8500, BUNIT="K"),
    "quoted numbers": lambda h: edited(h, CDELT1=str(-STEP), BPA="70"),
    "no unit": lambda h: edited(h, drop=["BUNIT"]),
    "beams in arcsec": lambda h: beams_table(h, 1, "arcsec"),
    "beams in degrees": lambda h: beams_table(h, 1 / 3600, "deg"),
    "casa history": lambda h: history(
        h, "Fitted beam used in", "> restoration: 0.06 by 0.045 (arcsec) at pa 70 (deg)"
    ),
    "aips history": lambda h: history(h, "AIPS   CLEAN BMAJ= 1.6667E-05 BMIN= 1.25E-05 BPA= 70.0"),
}  # fmt: skip
OTHER_PIXELS = {
    "scaled integers": scaled,
    "crota": lambda h: on_grid(h, CROTA2=35.0),
    "pc rotation": lambda h: on_grid(h, PC1_1=COS, PC1_2=-SIN, PC2_1=SIN, PC2_2=COS),
    "oblong pixels": lambda h: on_grid(h, (190, 400), CDELT1=-0.6 * STEP, CDELT2=1.3 * STEP),
    "distant reference": lambda h: on_grid(h, (256, 420), CRVAL1=245 + 0.8 / 3600),
    "galactic": galactic,
    "nan border": lambda h: edited(h, np.where(distance_from(128, 128) < 1.2, h.data, np.nan)),
    "zero border": lambda h: edited(h, h.data * (distance_from(128, 128) < 1.2)),
    "primary beam": noisier_outside,
    "tight cut-out": lambda h: edited(h, h.data[28:224, 42:208], CRPIX1=87, CRPIX2=101),
    "second source": with_source,
}


def opened(tmp_path, hdus, name="image.fits", **options):
    fits.HDUList(hdus).writeto(tmp_path / name)
    return DiscObservation.from_fits(tmp_path / name, **HOST | GEOMETRY | options)


def assert_same(observation, posterior, tolerance):
    """``tolerance`` is in units of the posterior's own width."""
    ours, theirs = (np.log(p._draws.parameters) for p in (observation.infer_gap(GAP), posterior))
    assert np.all(np.abs(ours.mean(axis=0) - theirs.mean(axis=0)) < tolerance * theirs.std(axis=0))
    np.testing.assert_allclose(ours.std(axis=0), theirs.std(axis=0), rtol=tolerance)


@pytest.mark.parametrize("variant", SAME_PIXELS)
def test_the_same_pixels_give_the_same_posterior(variant, hdu, posterior, tmp_path):
    assert_same(opened(tmp_path, SAME_PIXELS[variant](hdu)), posterior, 0.01)


@pytest.mark.parametrize("variant", OTHER_PIXELS)
@pytest.mark.parametrize("fitted", [False, True])
def test_the_same_sky_gives_the_same_posterior(variant, fitted, hdu, posterior, tmp_path):
    geometry = dict.fromkeys(GEOMETRY) if fitted else {"center": CENTER}
    assert_same(opened(tmp_path, OTHER_PIXELS[variant](hdu), **geometry), posterior, 0.3)


def test_gzip_and_a_beam_override(hdu, posterior, tmp_path):
    wrong = edited(hdu, BMAJ=1e-4, BPA=0)
    assert_same(opened(tmp_path, wrong, "image.fits.gz", beam=TRUE_BEAM), posterior, 0.01)


def test_a_malformed_card_elsewhere_is_harmless(hdu, posterior, tmp_path):
    edited(hdu, DATAMAX=123456).writeto(path := tmp_path / "image.fits")
    path.write_bytes(path.read_bytes().replace(b"123456", b"   NaN", 1))
    assert_same(DiscObservation.from_fits(path, **GEOMETRY, **HOST), posterior, 0.01)


def test_a_given_wcs_and_an_extensions_own_axes_win(hdu, posterior, tmp_path):
    wrong = edited(hdu, CD1_1=-2 * STEP, CD2_2=2 * STEP)
    assert_same(opened(tmp_path, wrong, wcs=WCS(hdu.header)), posterior, 0.01)
    both = [wrong, fits.ImageHDU(hdu.data, hdu.header)]
    assert_same(opened(tmp_path, both, "both.fits", hdu=1), posterior, 0.01)


def test_a_small_disc_at_the_reference_pixel_wins_over_a_larger_one():
    small = make_hdu(lambda r, phi: gapped(4 * r), size=512)
    large = np.roll(make_hdu(rms=0, size=512).data, (130, 130), (0, 1))
    geometry = DiscObservation(edited(small, small.data + large)).geometry
    assert u.allclose(geometry.offset, GEOMETRY["center"], atol=5 * u.mas)


def test_objects_in_memory_work_and_are_left_alone(hdu, posterior):
    hdu = with_source(hdu)
    before, wcs = hdu.data.copy(), WCS(hdu.header)
    for image, options in [
        (hdu, {}),
        (fits.HDUList(hdu), {}),
        (CCDData(hdu.data, wcs=wcs, unit="Jy/beam", meta=hdu.header), {}),
        (Cutout2D(hdu.data, (128, 128), 256, wcs), {"beam": TRUE_BEAM}),
        (hdu.data * u.K, {"wcs": wcs, "beam": TRUE_BEAM}),
        (hdu.data, {"wcs": wcs, "beam": TRUE_BEAM}),
    ]:
        assert_same(DiscObservation(image, **GEOMETRY, **HOST, **options), posterior, 0.3)
    np.testing.assert_array_equal(hdu.data, before)


def test_data_is_a_2d_ccddata_that_can_be_opened_again(hdu, posterior, tmp_path):
    data = opened(tmp_path, with_axes(edited(hdu, BUNIT="JY/BEAM"), FREQUENCY, STOKES)).data
    assert (data.shape, data.unit, data.wcs.naxis) == ((256, 256), u.Jy / u.beam, 2)
    assert not data.mask.any()
    assert_same(DiscObservation(data[10:, 5:], **GEOMETRY, **HOST), posterior, 0.1)


@pytest.mark.parametrize(
    "channels",
    [
        SpectralRegion([(229.9 * u.GHz, 231.1 * u.GHz), (233.9 * u.GHz, 235 * u.GHz)]),
        SpectralRegion(-1400 * u.km / u.s, 10 * u.km / u.s),
        SpectralRegion(1.297 * u.mm, 1.31 * u.mm),
    ],
)
def test_a_cubes_line_free_channels_are_averaged(channels, hdu, posterior, tmp_path):
    cube = with_axes(hdu, ("FREQ", 230e9, 1e9, [1] * 5), STOKES)
    cube.data[0, 2:4] += np.roll(hdu.data, 40)
    assert_same(opened(tmp_path, cube, channels=channels), posterior, 0.01)


@pytest.mark.parametrize("form", ["region", "list", "ds9", "crtf", "array"])
def test_a_mask_hides_a_source_on_the_disc(form, hdu, posterior, tmp_path):
    mask = CircleSkyRegion(WCS(hdu.header).pixel_to_world(150, 140), 0.11 * u.arcsec)
    if form in ("ds9", "crtf"):
        Regions([mask]).write(mask := tmp_path / "mask.txt", format=form)
    mask = {"list": [mask], "array": distance_from(140, 150) < 0.11}.get(form, mask)
    observation = opened(tmp_path, with_source(hdu, 140, 150), mask=mask)
    assert observation.data.mask.sum() == pytest.approx(np.pi * 11**2, rel=0.1)
    assert_same(observation, posterior, 0.6)


def point_source(hdu):
    return make_hdu(lambda r, phi: 1.0 * (r < 0.005))


BAD_FILES = {
    "no beam": lambda h: edited(h, drop=NO_BEAM),
    "no BPA": lambda h: edited(h, drop=["BPA"]),
    "in arcsec": lambda h: edited(h, BMAJ=0.06, BMIN=0.045),
    "no celestial axes": lambda h: edited(h, drop=("CTYPE1", "CTYPE2")),
    "no celestial axes: its": lambda h: edited(h, CTYPE1="OFFSET", CTYPE2="VRAD"),
    "east or to the west": lambda h: edited(h, CTYPE1="X", CTYPE2="Y", CDELT1=STEP),
    "no pixel size": lambda h: edited(h, drop=["CDELT2"]),
    "velocity or moment": lambda h: edited(h, BUNIT="Jy/beam.km/s"),
    "velocity or moment map": lambda h: edited(h, BUNIT="KM/S"),
    "not a brightness": lambda h: edited(h, BUNIT="deg"),
    "not a unit": lambda h: edited(h, BUNIT="furlongs of dust"),
    "cube of 3 channels.*channels=": lambda h: with_axes(h, ("FREQ", 230e9, 1e9, [1, 1, 1])),
    "only polarised": lambda h: with_axes(h, ("STOKES", 2, 1, [1, 1])),
    "blank": lambda h: edited(h, h.data * np.nan),
    "is blank": lambda h: edited(h, h.data * 0),
    "clipped to zero": lambda h: edited(h, h.data.clip(0)),
    "has no projection": lambda h: edited(h, CTYPE1="RA", CTYPE2="DEC"),
    "no image": lambda h: fits.PrimaryHDU(),
    "no resolved disc: it is point-like": point_source,
    "no resolved disc: nothing": lambda h: make_hdu(lambda r, phi: 0 * r),
}


@pytest.mark.parametrize("message", BAD_FILES)
def test_a_bad_file_is_explained(message, hdu, tmp_path):
    with pytest.raises(ValueError, match=message):
        opened(tmp_path, BAD_FILES[message](hdu), center=None)


@pytest.mark.parametrize("name", ["image.fits", "image.fits.gz"])
def test_truncated_and_foreign_files_are_explained(name, hdu, tmp_path):
    hdu.writeto(path := tmp_path / name)
    path.write_bytes(path.read_bytes()[:100_000])
    with pytest.raises(ValueError, match="truncated"):
        DiscObservation.from_fits(path)
    path.write_text("<html>404</html>")
    with pytest.raises(ValueError, match="not a FITS file"):
        DiscObservation.from_fits(path)


@pytest.mark.parametrize(
    ("option", "value", "message"),
    [
        ("distance", 148, "distance needs a unit"),
        ("distance", 148 * u.au, "young stars"),
        ("distance", 148 * u.kg, "units of length"),
        ("stellar_mass", 1.5 * u.M_jup, "young stars"),
        ("stellar_mass", np.nan * u.M_sun, "finite"),
        ("inclination", 45, "inclination needs a unit"),
        ("inclination", 45 * u.rad, "from 0"),
        ("position_angle", [1, 2] * u.deg, "single value"),
        ("center", [128, 128], "center needs a unit"),
        ("center", [128, 128] * u.pix, "units of angle"),
        ("center", 0.1 * u.arcsec, "two offsets"),
        ("center", [0.04, -0.02] * u.deg, "off the image"),
        ("center", SkyCoord(65 * u.deg, 30 * u.deg), "off the image"),
        ("beam", 0.05 * u.arcsec, "radio_beam.Beam"),
        ("beam", Beam(0 * u.deg), "the beam is 0"),
        ("mask", PointSkyRegion(CENTER), "no area"),
        ("mask", np.ones((3, 3), bool), "image's shape"),
        ("channels", SpectralRegion(1 * u.GHz, 2 * u.GHz), "selects nothing"),
        ("wcs", header_for(), "must be an astropy WCS"),
        ("hdu", 3, "no HDU 3"),
    ],
)
def test_a_bad_option_is_explained(option, value, message, image_file):
    with pytest.raises((ValueError, TypeError), match=message):
        DiscObservation.from_fits(image_file, **GEOMETRY | {option: value})


def sparse_file(path, size):
    header = fits.PrimaryHDU(np.zeros((2, 2), np.float32), header_for(size)).header
    header.update(NAXIS1=size, NAXIS2=size)
    header.tofile(path)
    with path.open("r+b") as stream:
        stream.truncate(len(header.tostring()) + -(-4 * size**2 // 2880) * 2880)
    return path


def test_a_huge_image_is_mapped_not_read(hdu, posterior, tmp_path):
    path = sparse_file(tmp_path / "huge.fits", 8192)
    pixels = np.memmap(path, ">f4", "r+", 2880, (8192, 8192))
    pixels[3968:4224, 3968:4224] = hdu.data
    del pixels
    tracemalloc.start()
    observation = DiscObservation.from_fits(path, **HOST)
    assert_same(observation, posterior, 0.3)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.25 * 4 * 8192**2


def test_an_image_past_the_limit_is_refused(tmp_path):
    with pytest.raises(ValueError, match="limit is 16384"):
        DiscObservation.from_fits(sparse_file(tmp_path / "vast.fits", 16385))


@needs_shared
@pytest.mark.parametrize(
    ("name", "arcsec"), [("m83.moment0.fits.gz", 1.34841), ("ngc0925_na.fits.gz", 5.936)]
)
def test_beams_in_real_histories(name, arcsec):
    header = fits.getheader(SHARED / "headers" / name)
    beam = find_beam(header, None, np.zeros(1, int), 0)
    assert beam.major.to_value(u.arcsec) == pytest.approx(arcsec, rel=1e-3)


@needs_shared
def test_a_real_unresolved_source_is_refused():
    with pytest.raises(OutOfScopeError, match="no resolved disc"):
        DiscObservation.from_fits(SHARED / "alma" / "2MASS_J16085553_unresolved.fits")

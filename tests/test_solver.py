import astropy.units as u
import numpy as np
import pytest
from discs import SHARED, needs_shared
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.sparse.linalg import spsolve

from dbnets_astro.simulation import paper_shape, simulate
from dbnets_astro.simulation.compare import profile_distance
from dbnets_astro.simulation.grids import face_radii
from dbnets_astro.simulation.solver import zones
from dbnets_astro.simulation.solver.disc import Disc, DiscParameters

JUPITER = {"mass_ratio": 1e-3, "alpha": 1e-3, "aspect_ratio": 0.07}


@pytest.mark.parametrize(("alpha", "flaring"), [(1e-4, 0.0), (1e-2, 0.35)])
def test_an_unperturbed_disc_stays_put(alpha, flaring):
    slope = 2 * flaring + 0.5
    run = simulate(
        mass_ratio=0, alpha=alpha, aspect_ratio=0.06, stokes=[], orbits=100, shape=(96, 40),
        sigma_slope=slope, flaring=flaring,
    )  # fmt: skip
    np.testing.assert_allclose(run.gas[0] * run.radius[:, None] ** slope, 1, atol=3e-3)


@pytest.mark.parametrize("stokes", [0.01, 0.1])
def test_dust_drifts_at_the_analytic_speed(stokes):
    h, slope, flaring = 0.05, 1.0, 0.25
    disc = Disc(DiscParameters(0, 0, h, slope, flaring), np.array([stokes]), (256, 32), 0.8)
    r, time = disc.radius, 3 / stokes
    disc._state[-1, 2:-2] *= 1 + np.exp(-0.5 * ((r[:, None] - 1.6) / 0.05) ** 2)
    disc.evolve_to(time)
    excess = (disc.densities[1].mean(axis=1) * r**slope - 1) * r * (abs(r - 1.6) < 0.3)
    speed = (2 * flaring - 1 - slope) * h**2 * stokes / (1 + stokes**2)  # the same at every r
    assert np.average(r, weights=excess) - 1.6 == pytest.approx(speed * time, rel=0.03)


def test_mass_changes_only_through_the_edges():
    disc = Disc(DiscParameters(3e-3, 1e-3, 0.05, 1, 0.25), np.array([0.003, 0.1]), (96, 150), 0.8)
    disc._rings["damping"] = 0  # damping is a source of its own
    area = np.diff(face_radii(3e-3, 96) ** 2) * np.pi / 150

    def masses():
        return disc.densities.sum(axis=2, dtype=float) @ area

    before = masses()
    disc.evolve_to(100)
    assert np.all(np.abs(disc.inflow) > 2e-4 * before)
    np.testing.assert_allclose(masses(), before + disc.inflow, rtol=2e-5)


@pytest.fixture(scope="module")
def small_planet():
    return simulate(
        mass_ratio=1e-5, alpha=1e-3, aspect_ratio=0.05, stokes=[], sigma_slope=1.5, flaring=0.5,
        orbits=[2, 9, 9.5, 10, 10.5], shape=(256, 512),
    )  # fmt: skip


def linear_torque(h, slope, softening):
    """Γ / (q/h)² from the linearised equations of an isothermal disc, mode by mode."""
    faces = np.linspace(0.4, 3, 1501)
    r, inner, dr = (faces[1:] + faces[:-1]) / 2, faces[1:-1], faces[1] - faces[0]
    omega, omega_face = (np.sqrt(x**-3 - slope * h**2 / x**2) for x in (r, inner))
    vorticity = np.gradient(r**2 * omega, r) / r
    phi = np.linspace(0, 2 * np.pi, 2048, endpoint=False)
    potential = -((r[:, None] ** 2 + 1 - 2 * r[:, None] * np.cos(phi) + softening**2) ** -0.5)
    modes = np.fft.rfft(potential, norm="forward").real
    gradient = sparse.diags([-1 / dr, 1 / dr], [0, 1], (len(inner), len(r)))
    mean, diag = abs(gradient) * dr / 2, sparse.diags
    divergence = diag(r ** (slope - 1)) @ -gradient.T @ diag(inner ** (1 - slope))
    torque = 0
    for m in range(1, 120):
        rate, rate_face = (
            1j * m * (w - 1) + 2e-3 * m + 50 * (0.6 - x).clip(0) ** 2 + 5 * (x - 2).clip(0) ** 2
            for x, w in ((r, omega), (inner, omega_face))
        )
        system = sparse.bmat(
            [
                [diag(rate), divergence, diag(1j * m / r)],
                [h**2 * gradient, diag(rate_face), -2 * diag(omega_face) @ mean],
                [diag(1j * m * h**2 / r), diag(vorticity) @ mean.T, diag(rate)],
            ],
            "csc",
        )
        force = np.r_[0 * r, -gradient @ modes[:, m], -1j * m * modes[:, m] / r]
        density = spsolve(system, force)[: len(r)] * r**-slope
        torque += 4 * np.pi * m * np.sum(density.imag * modes[:, m] * r) * dr
    return torque * h**2


def test_the_torque_on_a_small_planet_follows_linear_theory(small_planet):
    """This disc has no gradient of temperature or vortensity, and so no corotation torque."""
    run, q, h = small_planet, 1e-5, 0.05
    r, phi = run.radius[:, None], run.azimuth
    area = np.diff(face_radii(q, 256) ** 2)[:, None] * np.pi / 512
    distance = np.sqrt(r**2 + 1 - 2 * r * np.cos(phi) + (0.6 * h) ** 2)
    torque = np.sum(run.gas * area * q * r * np.sin(phi) / distance**3, axis=(1, 2)) / (q / h) ** 2
    expected = linear_torque(h, 1.5, 0.6 * h)
    assert torque[0] == pytest.approx(expected, rel=0.03)
    assert torque[1:].mean() == pytest.approx(expected, rel=0.1)


@pytest.mark.parametrize("radius", [0.7, 0.8, 1.25, 1.5])
def test_the_wake_of_a_small_planet_follows_linear_theory(small_planet, radius):
    """Ogilvie & Lubow (2002): the wake's azimuth is the integral of (Ω - Ω_p) / c_s."""
    ring = np.argmin(abs(small_planet.radius - radius))
    r = small_planet.radius[ring]
    expected = -np.sign(r - 1) * (r + 2 / np.sqrt(r) - 3) / 0.05
    crest = small_planet.azimuth[np.argmax(small_planet.gas[-1, ring])]
    assert abs(np.angle(np.exp(1j * (crest - expected)))) < 0.12


def test_species_share_the_gas_and_do_not_feel_each_other():
    both = simulate(**JUPITER, stokes=[0.01, 0.1], orbits=[2, 5], shape=(48, 70))
    alone = simulate(**JUPITER, stokes=0.1, orbits=[2, 5], shape=(48, 70))
    assert both.dust.shape == (2, 2, 48, 70)
    np.testing.assert_array_equal(both.gas, alone.gas)
    np.testing.assert_array_equal(both.dust[:, 1], alone.dust[:, 0])


def test_local_time_steps_agree_with_one_global_step(monkeypatch):
    local = simulate(**JUPITER, stokes=0.03, orbits=20, shape=(96, 144))
    monkeypatch.setattr(zones, "MAX_LEVEL", 0)
    uniform = simulate(**JUPITER, stokes=0.03, orbits=20, shape=(96, 144))
    assert (
        0
        < profile_distance(local.radius, local.dust[0, 0], local.radius, uniform.dust[0, 0])
        < 0.02
    )


@given(st.lists(st.floats(1, 1000), min_size=16, max_size=120))
def test_zones_tile_the_grid_and_neighbours_differ_by_one_level(rates):
    cells = np.where(zones.blocks(len(rates)) == 1, 64, 32)
    levels = zones.choose_levels(np.array(rates), cells)
    layout, copied, owned = zones.lay_out(levels, cells)
    np.testing.assert_array_equal(np.repeat(layout[:, 5], layout[:, 2] - layout[:, 1]), cells)
    assert np.all(np.abs(np.diff(levels)) <= 1)
    assert np.all(layout[:, 2] - layout[:, 1] >= zones.HALO + 2)
    np.testing.assert_array_equal(copied[owned], np.arange(len(rates)) + 2)


def test_a_heavy_planet_keeps_its_own_dust_as_on_square_cells():
    def held(n_phi):
        run = simulate(
            mass_ratio=5e-3,
            alpha=1e-3,
            aspect_ratio=0.1,
            stokes=0.05,
            orbits=15,
            shape=(128, n_phi),
        )
        near = np.hypot(run.radius[:, None] - 1, run.azimuth) < 0.15
        return run.dust[0, 0][near].sum() / n_phi

    assert held(200) == pytest.approx(held(400), rel=0.15)


def test_a_companion_opens_the_gap_that_it_would_alone():
    """The disc is self-similar, so a planet at 1.5 is one at 1 on a longer clock."""
    disc = {"alpha": 1e-3, "aspect_ratio": 0.07, "sigma_slope": 0.5, "flaring": 0, "stokes": []}
    alone = simulate(mass_ratio=5e-4, orbits=20, shape=(96, 300), **disc)
    second = simulate(
        mass_ratio=0, companions=[(5e-4, 1.5)], orbits=20 * 1.5**1.5, shape=(96, 300), **disc
    )
    x = np.linspace(0.7, 1.4, 30)
    expected, found = (
        np.interp(a * x, run.radius, run.gas[0].mean(axis=1) * run.radius**0.5)
        for a, run in ((1, alone), (1.5, second))
    )
    assert expected.min() < 0.8
    np.testing.assert_allclose(found, expected, atol=0.04)


def test_the_hardest_corner_of_the_ranges_survives():
    run = simulate(
        mass_ratio=1e-2, alpha=1e-4, aspect_ratio=0.03, stokes=0.1, orbits=20, shape=(120, 160)
    )
    assert run.dust.min() > 0
    assert np.interp(1.2, run.radius, np.median(run.gas[0], axis=1)) < 0.1


def test_the_papers_grids_are_reproduced():
    assert paper_shape(1.4e-4, 0.031715) == (319, 991)
    assert paper_shape(1e-3, 0.07) == (193, 600)
    assert paper_shape(7e-3, 0.065) == (242, 600)


@pytest.mark.parametrize(
    "change",
    [
        {"stokes": 0.5},
        {"mass_ratio": 1.0},
        {"mass_ratio": 1e-3 * u.M_jup},
        {"alpha": np.nan},
        {"orbits": [5, 2]},
        {"shape": (4, 4)},
        {"shape": (10**5, 10**5)},
        {"shape": 64},
        {"companions": (1e-3, 1.6)},
    ],
)
def test_bad_arguments_are_named(change):
    with pytest.raises(ValueError, match=next(iter(change))):
        simulate(**JUPITER | {"stokes": 0.01} | change)


@needs_shared
@pytest.mark.parametrize("name", ["jupiter", "giant", "neptune", "jupiter_fine"])
def test_fargo3d_is_matched(name):
    with np.load(SHARED / "fargo3d" / f"{name}.npz") as file:
        theirs = dict(file)
    radius, gas, dust, tolerance = (theirs.pop(k) for k in ("radius", "gas", "dust", "tolerance"))
    run = simulate(**theirs, shape=gas.shape[1:])
    np.testing.assert_allclose(run.radius, radius, rtol=1e-6)
    pairs = zip([run.gas[-1], *run.dust[-1]], [gas[-1], *dust[-1]], strict=True)
    np.testing.assert_array_less(
        [profile_distance(radius, a, radius, b) for a, b in pairs], tolerance
    )

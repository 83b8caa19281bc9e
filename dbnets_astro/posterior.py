"""The joint posterior of one gap."""

import os
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

import astropy.units as u
import numpy as np
from astropy.table import QTable
from numpy.typing import ArrayLike, NDArray

from . import priors as reweighting
from . import wording
from .errors import OutOfScopeError
from .files import write_new
from .geometry import DiscGeometry
from .io.results import format_of, pack_result, read_result
from .parameters import (
    HALF_WIDTHS,
    NAMES,
    denormalise,
    log_correlations,
    log_slopes,
    needs_no_planet,
    normalise,
)
from .prediction import MAX_MODELS, Prediction, simulated_fits
from .priors import Draws
from .quantities import typical
from .relations import NotGivenError, Relations
from .subject import HOST_UNITS, Subject

if TYPE_CHECKING:
    from .model import GapModel

MIN_SAMPLES, MAX_SAMPLES = 100, 1_000_000


def check_sampling(n_samples: int, seed: int) -> None:
    """Refuse a sample count or a seed that cannot be used."""
    if not (MIN_SAMPLES <= n_samples <= MAX_SAMPLES and n_samples % 1 == 0):
        raise ValueError(
            f"n_samples must be a whole number from {MIN_SAMPLES} to {MAX_SAMPLES}, not {n_samples}"
        )
    if not isinstance(seed, (int, np.integer)) or seed < 0:
        raise ValueError(f"seed must be a whole number, 0 or more, not {seed!r}")


class PosteriorResult(Relations):
    """Samples of a planet's mass and of its disc's α, aspect ratio and Stokes number.

    Get one from `DiscObservation.infer_gap` or `read`.

    Attributes
    ----------
    subject : `~dbnets_astro.subject.Subject`
        The disc's name and geometry, the measured gap, and the model's hash.
    priors : dict
        Those that `with_prior` has put in place of the default.
    """

    def __init__(
        self,
        subject: Subject,
        draws: Draws,
        model: "GapModel | os.PathLike[str] | str | None",
        priors: Mapping[str, Any],
        log_mean_weight: float,
    ) -> None:
        self.subject, self.priors = subject, dict(priors)
        self._draws, self._model, self._log_mean_weight = draws, model, log_mean_weight

    @classmethod
    def drawn(
        cls,
        subject: Subject,
        model: "GapModel",
        n_samples: int,
        seed: int,
        priors: Mapping[str, Any] | None = None,
    ) -> "PosteriorResult":
        """Sample what ``model`` makes of ``subject``."""
        check_sampling(n_samples, seed)
        rng = np.random.default_rng([seed, 1])

        def draw(count: int) -> Draws:
            parameters = denormalise(model.engine.sample(subject.embedding, count, seed))
            return Draws(parameters, subject.draw_host(count, rng))

        if priors:
            draws, log_weight = reweighting.reweight(draw, priors, subject, int(n_samples), rng)
        else:
            draws, log_weight = draw(int(n_samples)), 0.0
        result = cls(subject, draws, model, priors or {}, log_weight)
        if subject.check and result.reasons:
            raise OutOfScopeError(result.reasons)
        return result

    def __len__(self) -> int:
        return len(self._draws.parameters)

    def __repr__(self) -> str:
        return wording.as_text(self)

    def _repr_html_(self) -> str:
        return wording.as_html(self)

    def _column(self, name: str) -> u.Quantity:
        if name in NAMES:
            return self._draws.parameters[:, NAMES.index(name)] * u.one
        if name not in self._draws.host:
            raise NotGivenError(f"this needs the star's {name}; give {name}= to the observation")
        return self._draws.host[name]

    @property
    def samples(self) -> QTable:
        """A row a sample: ``planet_mass`` (if the star's is known) and the four parameters."""
        table = QTable(self._draws.parameters, names=NAMES)
        if "stellar_mass" in self.subject.host:
            table.add_column(self.planet_mass.distribution, 0, name="planet_mass")
        table.meta["reasons"] = list(self.reasons)
        return table

    @property
    def geometry(self) -> DiscGeometry:
        """The `DiscGeometry` that was used, which says what was fitted."""
        return self.subject.geometry

    @property
    def reasons(self) -> tuple[str, ...]:
        """Why this result is outside the model's scope. Empty unless ``check=False``."""
        return (() if self.is_upper_limit else self.subject.objections) + self.subject.reasons

    @property
    def confidence(self) -> float:
        """The score of Ruzza et al. (2025), from 0 to 1. No refusal rests on it."""
        return self.subject.confidence

    @property
    def gaps(self) -> u.Quantity:
        """The radii of the detected gaps that this planet explains."""
        group, gap = self.subject.group, self.subject.gap
        angles = group.gaps if group else [gap.r] if gap else []
        return typical(self.radius) * np.divide(angles, self.subject.angle.value)

    @cached_property
    def is_upper_limit(self) -> bool:
        """No planet is needed: the 5th percentile of the mass ratio is under 2e-5."""
        return needs_no_planet(normalise(self._draws.parameters))

    @property
    def flags(self) -> dict[str, str]:
        """The parameters that are unconstrained, or piled against an edge of their range."""
        flags = {}
        for name, column in zip(NAMES, normalise(self._draws.parameters).T, strict=True):
            if np.ptp(np.percentile(column, [16, 84])) > 0.8 * 1.36:  # of the prior's own width
                flags[name] = "unconstrained"
            elif np.mean(column < -0.8) > 1 / 3:
                flags[name] = "at lower edge"
            elif np.mean(column > 0.8) > 1 / 3:
                flags[name] = "at upper edge"
        return flags

    def summary(self) -> QTable:
        """One row: each median with its ``_p16`` and ``_p84``, and the mass's 95% upper limit."""
        row: dict[str, Any] = {"name": self.subject.name, "r": typical(self.radius)}
        for name, column in self.samples.items():
            row[name], row[f"{name}_p16"], row[f"{name}_p84"] = np.percentile(column, [50, 16, 84])
            if "mass" in name:
                row[f"{name}_upper_limit"] = np.percentile(column, 95)
        row["is_upper_limit"], row["confidence"] = self.is_upper_limit, self.confidence
        if set(HOST_UNITS) <= set(self.subject.host):
            row["age_min"], row["age_max"] = (typical(age) for age in self.assumed_age)
        row["inclination"] = self.geometry.inclination
        row["position_angle"] = self.geometry.position_angle
        row["east"], row["north"] = self.geometry.offset
        row["fitted"] = " ".join(self.geometry.fitted)
        row["flags"] = "; ".join(f"{name} {flag}" for name, flag in self.flags.items())
        row["note"] = wording.note(self)
        row["priors"] = wording.priors_text(self)
        row["reasons"] = "; ".join(self.reasons)
        row["model"] = self.subject.model_hash
        return QTable([row])

    def predict(self, n_models: int = 24, *, simulate: bool = False, **options: Any) -> Prediction:
        """Model images and profiles, at the observation's geometry and beam.

        Parameters
        ----------
        n_models : int
            How many of the samples to emulate, up to 200.
        simulate : bool
            Run the solver at the medians instead, which takes minutes. There is then a model
            for each snapshot.
        **options
            For `~dbnets_astro.simulation.simulate`, such as ``shape`` or ``orbits``.
        """
        from .model import GapModel

        if options and not simulate:
            raise TypeError(f"{' and '.join(options)} can only be given with simulate=True")
        if not (1 <= n_models <= MAX_MODELS and n_models % 1 == 0):
            raise ValueError(f"n_models must be a whole number from 1 to {MAX_MODELS}: {n_models}")
        parameters, observed = self._draws.parameters, self.subject.observed
        if simulate:
            fits = simulated_fits(observed, np.median(parameters, axis=0), **options)
        else:  # any model's emulator will do, so this outlives the weights that made the result
            checks = GapModel.of(self._model).checks
            fits = checks.fits(observed, normalise(parameters[: int(n_models)]))
        return Prediction(self.subject, typical(self.radius), fits)

    def _pairs(self, matrix: NDArray[np.floating]) -> QTable:
        return QTable([NAMES, *matrix.T], names=("parameter", *NAMES))

    def correlations(self) -> QTable:
        """Pearson's coefficient for the logs of each pair of parameters."""
        return self._pairs(log_correlations(self._draws.parameters))

    def degeneracy_slopes(self) -> QTable:
        """The power s in ``row ∝ column^s`` along the major axis of each pair's logs."""
        return self._pairs(log_slopes(self._draws.parameters))

    @property
    def model(self) -> "GapModel":
        """The model that made this result."""
        from .model import GapModel

        model = GapModel.of(self._model)
        if model.hash != self.subject.model_hash:
            raise ValueError(
                f"this needs the weights of model {self.subject.model_hash}, which made the "
                f"result, not {model.hash}; read the result with model= set to that model"
            )
        return model

    def _live_priors(self, priors: Mapping[str, Any]) -> Mapping[str, Any]:
        if lost := [key for key, prior in priors.items() if isinstance(prior, dict)]:
            raise ValueError(
                f"the file could only describe the prior on {' and '.join(lost)}; give it again "
                "with with_prior()"
            )
        return priors

    def with_prior(self, *, seed: int = 0, **priors: Any) -> "PosteriorResult":
        """A new result, with scipy distributions in place of the default priors.

        The keywords are ``mass_ratio``, ``alpha``, ``aspect_ratio``, ``stokes`` and
        ``planet_mass`` (M_jup); any of those after ``log_``, for its base-10 log; and
        ``temperature`` (K) at the gap, which stands for the aspect ratio.

        Raises
        ------
        ValueError
            If the prior and the image disagree too much for an accurate answer.
        OutOfScopeError
            If the prior turns an upper limit into a planet where the fit check allows none.
        """
        combined = self._live_priors(reweighting.merged(self.priors, priors, self.subject))
        return self.drawn(self.subject, self.model, len(self), seed, combined)

    def resample(self, n_samples: int = 5000, seed: int = 1) -> "PosteriorResult":
        """The same posterior, with fresh samples."""
        return self.drawn(self.subject, self.model, n_samples, seed, self._live_priors(self.priors))

    def thinned(self, n_samples: int) -> "PosteriorResult":
        """The same result with only its first samples, which needs no model."""
        check_sampling(n_samples, 0)
        draws = self._draws.take(np.arange(min(n_samples, len(self))))
        thin = type(self)(self.subject, draws, self._model, self.priors, self._log_mean_weight)
        thin.is_upper_limit = self.is_upper_limit
        return thin

    def log_prob(
        self, mass_ratio: ArrayLike, alpha: ArrayLike, aspect_ratio: ArrayLike, stokes: ArrayLike
    ) -> NDArray[np.floating]:
        """The natural log of the density per unit log10 q, log10 α, h and log10 St."""
        given = (u.Quantity(x, u.one).value for x in (mass_ratio, alpha, aspect_ratio, stokes))
        points = np.stack(np.broadcast_arrays(*given), axis=-1)
        flat = np.maximum(points.reshape(-1, 4), 1e-30)
        density = self.model.engine.log_prob(self.subject.embedding, normalise(flat))
        density -= np.log(HALF_WIDTHS).sum()
        if self._live_priors(self.priors):
            density += reweighting.marginal_log_weights(self.priors, flat, self.subject)
            density -= self._log_mean_weight
        return density.reshape(points.shape[:-1])[()]

    def to_sbi(self) -> Any:
        """An ``sbi`` posterior over the parameters, normalised to [-1, 1].

        `dbnets_astro.parameters.denormalise` turns its samples into q, α, h and St.
        """
        if self.priors:
            raise ValueError("sbi gets the default prior only; call to_sbi() before with_prior()")
        return self.model.engine.to_sbi(self.subject.embedding)

    def write(self, path: os.PathLike[str] | str, overwrite: bool = False) -> None:
        """Save everything as FITS (``.fits``) or ECSV (``.ecsv``)."""
        write_new(path, self.to_bytes(format_of(path)), overwrite)

    def to_bytes(self, format: str) -> bytes:
        """What `write` saves, as "fits" or "ecsv"."""
        table = self.samples
        table.update(self._draws.host)
        record = self.subject.to_record() | {
            "priors": {key: reweighting.to_record(prior) for key, prior in self.priors.items()},
            "log_mean_weight": self._log_mean_weight,
        }
        return pack_result(table, record, format, in_scope=not self.reasons)

    @classmethod
    def read(
        cls, path: os.PathLike[str] | str, model: "GapModel | os.PathLike[str] | str | None" = None
    ) -> "PosteriorResult":
        """Open a saved result.

        Only new samples, priors and densities need the ``model`` that made it.
        """
        table, record = read_result(path)
        draws = Draws(
            np.column_stack([np.asarray(table[name], float) for name in NAMES]),
            {name: np.asarray(table[name], float) * HOST_UNITS[name] for name in record["host"]},
        )
        priors = {key: reweighting.from_record(prior) for key, prior in record["priors"].items()}
        return cls(Subject.from_record(record), draws, model, priors, record["log_mean_weight"])

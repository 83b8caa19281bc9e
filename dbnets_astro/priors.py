"""Outside knowledge, as weights on a posterior that was drawn under the default prior.

The default prior is uniform in log q, log α, h and log St. A prior p(y) on some function y
of one of those, x, replaces it with the weight p(y) |dy/dx|.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import astropy.units as u
import numpy as np
from astropy import constants
from numpy.typing import NDArray

from .arrays import Floats
from .parameters import LOGARITHMIC, NAMES, RANGES, denormalise
from .quantities import draws_of, length_of
from .subject import Subject

Host = dict[str, u.Quantity]

MEAN_MOLECULAR_WEIGHT = 2.3
MAX_DRAWS = 1_000_000
#: The fewest independent samples that a reweighted posterior may rest on.
MIN_EFFECTIVE = 300
#: Below this Bayes factor the prior lies in the far tail, where the flow is not accurate.
MIN_EVIDENCE = 0.01

#: The parameter that each kind of prior constrains.
TARGETS = {prefix + name: name for name in NAMES for prefix in ("", "log_")}
TARGETS |= dict.fromkeys(("planet_mass", "log_planet_mass"), "mass_ratio")
TARGETS |= {"temperature": "aspect_ratio"}
_UNITS = {"planet_mass": u.M_jup, "temperature": u.K}


class Draws(NamedTuple):
    """Joint samples of the four parameters and of the host star."""

    parameters: Floats
    host: Host

    def take(self, index: NDArray[np.intp]) -> "Draws":
        """Some of them."""
        return Draws(self.parameters[index], {k: v[index] for k, v in self.host.items()})


def merged(old: Mapping[str, Any], new: Mapping[str, Any], subject: Subject) -> dict[str, Any]:
    """The priors in force once ``new`` has replaced those on the same parameters."""
    for key, prior in new.items():
        if key not in TARGETS:
            raise TypeError(f"there is no prior called {key!r}; choose from {', '.join(TARGETS)}")
        if not hasattr(prior, "logpdf") or not hasattr(prior, "median") or callable(prior):
            raise TypeError(
                f"{key} takes a scipy distribution with its parameters set, such as "
                f"scipy.stats.norm(mean, width), in M_jup or K where it has a unit; not {prior!r}"
            )
        terms = [*getattr(prior, "args", ()), *getattr(prior, "kwds", {}).values()]
        if any(
            isinstance(term, u.Quantity) and term.unit != _UNITS.get(key, u.one) for term in terms
        ):
            raise u.UnitTypeError(
                f"scipy drops units, so give the prior on {key} in plain numbers: M_jup for a "
                "mass, and K for a temperature"
            )
        if not np.isscalar(prior.median()) or np.isnan(prior.median()):
            raise ValueError(f"the prior on {key} has invalid parameters; is its width positive?")
        needs = {"stellar_mass"} if "planet" in key else set()
        needs |= {"stellar_mass", "distance"} if key == "temperature" else set()
        if missing := sorted(needs - set(subject.host)):
            raise ValueError(f"a prior on {key} needs the observation's {' and '.join(missing)}")
    targets = [TARGETS[key] for key in new]
    if len(set(targets)) < len(targets):
        raise ValueError(f"{' and '.join(new)} constrain the same parameter twice; keep one")
    return {key: prior for key, prior in old.items() if TARGETS[key] not in targets} | dict(new)


def _log_weight(key: str, prior: Any, draws: Draws, angle: u.Quantity) -> Floats:
    """log p(y) |dy/dx|, with x normalised so that the default prior's density is 1."""
    k = NAMES.index(TARGETS[key])
    value, (low, high) = draws.parameters[:, k], RANGES[NAMES[k]]
    log_slope = np.log(np.log(high / low) if LOGARITHMIC[k] else (high - low) / value)  # d ln y/dx
    if "planet" in key:
        value = value * draws.host["stellar_mass"].to_value(u.M_jup)
    if key == "temperature":
        speed2 = constants.G * draws.host["stellar_mass"] / length_of(angle, draws.host["distance"])
        virial = MEAN_MOLECULAR_WEIGHT * constants.m_p * speed2 / constants.k_B
        value, log_slope = value**2 * virial.to_value(u.K), log_slope + np.log(2)
    if key.startswith("log_"):
        return np.asarray(prior.logpdf(np.log10(value)) + log_slope - np.log(np.log(10)))
    return np.asarray(prior.logpdf(value) + log_slope + np.log(value))


def log_weights(priors: Mapping[str, Any], draws: Draws, angle: u.Quantity) -> Floats:
    """The log of the new prior over the default one."""
    weights = [_log_weight(key, prior, draws, angle) for key, prior in priors.items()]
    return np.asarray(sum(weights, np.zeros(len(draws.parameters))))


def marginal_log_weights(priors: Mapping[str, Any], parameters: Floats, subject: Subject) -> Floats:
    """`log_weights`, averaged over an uncertain host."""
    count = 200 if any(len(draws_of(value)) > 1 for value in subject.host.values()) else 1
    hosts = subject.draw_host(count, np.random.default_rng(0))
    total = np.full(len(parameters), -np.inf)
    for k in range(count):
        draws = Draws(parameters, {name: values[k] for name, values in hosts.items()})
        total = np.logaddexp(total, log_weights(priors, draws, subject.angle))
    return np.asarray(total - np.log(count))


def _mass_in_range(key: str, prior: Any, subject: Subject) -> float:
    """How much of a prior lies inside the model's range."""
    grid = np.repeat(np.linspace(-1, 1, 40001)[:, None], 4, axis=1)
    draws = Draws(denormalise(grid), subject.draw_host(len(grid), np.random.default_rng(0)))
    mass = float(np.exp(_log_weight(key, prior, draws, subject.angle)).mean())
    if mass < 0.02:
        low, high = RANGES[TARGETS[key]]
        raise ValueError(
            f"the prior on {key} lies outside the model's range of {TARGETS[key]}, {low:g} to "
            f"{high:g}, or is too narrow to sample; check its unit, and whether it is of the log"
        )
    return mass


def reweight(
    draw: Callable[[int], Draws],
    priors: Mapping[str, Any],
    subject: Subject,
    count: int,
    rng: np.random.Generator,
) -> tuple[Draws, float]:
    """``count`` samples under ``priors``, and the log of the mean weight."""
    in_range = np.prod([_mass_in_range(key, prior, subject) for key, prior in priors.items()])
    size = min(max(4 * count, 20000), MAX_DRAWS)
    while True:
        draws = draw(size)
        weights = np.exp(log_weights(priors, draws, subject.angle))
        effective = weights.sum() ** 2 / max(weights @ weights, np.finfo(float).tiny)
        evidence = weights.mean() / in_range
        if effective >= count or size == MAX_DRAWS or evidence < MIN_EVIDENCE / 30:
            break
        size = int(min(size * np.clip(1.3 * count / max(effective, 1), 2, 50), MAX_DRAWS))
    if evidence < MIN_EVIDENCE:
        raise ValueError(
            f"the prior on {' and '.join(priors)} and the image disagree: the image is only "
            f"{evidence:.1g} times as likely under it as under the default prior, and the limit "
            f"is {MIN_EVIDENCE:g}. Widen the prior, or doubt that one planet made this gap"
        )
    if effective < MIN_EFFECTIVE:
        raise ValueError(
            f"the prior on {' and '.join(priors)} is too narrow: it leaves {effective:.0f} of "
            f"{size} samples, and {MIN_EFFECTIVE} are needed. Widen it"
        )
    # Systematic resampling repeats no sample more often than its weight demands.
    marks = (rng.random() + np.arange(count)) / count * weights.sum()
    chosen = np.searchsorted(np.cumsum(weights), marks).clip(max=size - 1)
    return draws.take(rng.permutation(chosen)), float(np.log(weights.mean()))


def to_record(prior: Any) -> dict[str, Any]:
    """A prior as plain data: in full if it is one of scipy's named distributions."""
    import scipy.stats

    if isinstance(prior, dict):
        return prior
    name = getattr(getattr(prior, "dist", None), "name", "")
    if type(getattr(scipy.stats, name, None)) is not type(getattr(prior, "dist", prior)):
        return {"text": f"{type(prior).__name__} with median {prior.median():.3g}"}
    args, kwds = (
        [float(np.asarray(x)) for x in prior.args],
        {k: float(np.asarray(v)) for k, v in prior.kwds.items()},
    )
    terms = [f"{x:g}" for x in args] + [f"{k}={v:g}" for k, v in kwds.items()]
    return {"text": f"{name}({', '.join(terms)})", "name": name, "args": args, "kwds": kwds}


def from_record(record: dict[str, Any]) -> Any:
    """The scipy distribution that ``record`` names, or the record itself if it names none."""
    import scipy.stats

    if "name" not in record:
        return record
    family = getattr(scipy.stats, record["name"], None)
    if not isinstance(family, scipy.stats.rv_continuous):
        raise ValueError(f"{record['name']!r} is not a continuous distribution of scipy.stats")
    return family(*record["args"], **record["kwds"])

"""The fit check: can the model, with its nuisances, produce an image like this one?

It is the same for every engine. The critic knows the ways in which images are commonly not
the model's, and the fit of the emulator's profiles catches those that it was never shown.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from scipy.special import logsumexp

from ..arrays import Floats
from ..imaging.confidence import confidence
from ..imaging.profile_fit import Fit, Observed, fit_profiles
from ..imaging.view import View
from ..parameters import needs_no_planet
from . import Engine
from .critic import Critic, Kind, harmonics
from .emulator import Emulator
from .modules import Weighted, inference

#: Of the posterior's samples, how many are fitted, and how many the confidence compares.
_FITS, _COMPARED = 24, 10
#: With no gap at r, a planet rests on the profile's shape alone, so the misfit must be under this.
#: On the validation runs it is, for over nine in ten such planets.
_SHAPE_ALONE = 0.7


class Doubts(NamedTuple):
    """Three statistics, each of which grows as an image gets less like the model's."""

    #: Log odds of a wrong geometry, or of something that is not a disc.
    unlike: float
    #: Log odds that a planet on another orbit made what is at r.
    elsewhere: float
    #: The best `Fit.misfit` among the posterior's draws.
    misfit: float


class Opinion(NamedTuple):
    """What the critic makes of a view."""

    logits: Floats
    #: The planet's orbit over r, if the view is of each of the first three kinds.
    orbits: Floats

    def log_odds(self, *kinds: Kind) -> float:
        """Of these kinds against `Kind.GENUINE`."""
        return float(logsumexp(self.logits[list(kinds)]) - self.logits[Kind.GENUINE])

    @property
    def elsewhere(self) -> float:
        """Log odds that a planet on another orbit made what is at r."""
        return self.log_odds(Kind.PLANET_OUTSIDE, Kind.PLANET_INSIDE)

    @property
    def own_orbit(self) -> float:
        """The planet's orbit over r, if what is at r is its own gap."""
        return float(self.orbits[Kind.GENUINE])

    @property
    def other_orbit(self) -> float:
        """The planet's orbit over r, if it is `elsewhere`."""
        sides = Kind.PLANET_OUTSIDE, Kind.PLANET_INSIDE
        return float(self.orbits[max(sides, key=self.log_odds)])


class Verdict(NamedTuple):
    """Everything that the checks find."""

    doubts: Doubts
    opinion: Opinion
    confidence: float
    needs_no_planet: bool


class Checks(Weighted):
    """An emulator and a critic, with the `limits` that were calibrated for them."""

    def __init__(self, emulator_width: int, critic_width: int) -> None:
        super().__init__()
        self.config = {"emulator_width": emulator_width, "critic_width": critic_width}
        with torch.random.fork_rng(devices=[]):
            self.emulator, self.critic = Emulator(emulator_width), Critic(critic_width)
        self.limits = Doubts(np.inf, np.inf, np.inf)
        self.eval()

    @inference()
    def opinions(self, views: Sequence[View]) -> list[Opinion]:
        """The critic's, for each view."""
        if not views:
            return []
        logits, orbits = self.critic(harmonics(views))
        return list(map(Opinion, logits.double().numpy(), orbits.double().exp().numpy()))

    @inference()
    def fits(self, observed: Observed, parameters: Floats, seed: int = 0) -> list[Fit]:
        """The emulator's disc for each row of normalised parameters, fitted to the profile."""
        return fit_profiles(observed, self.emulator.maps(parameters, np.random.default_rng(seed)))

    def examine(self, view: View, engine: Engine, embedding: Floats) -> Verdict:
        """Judge a view, with samples of its own so that no verdict depends on a user's seed."""
        parameters = engine.sample(embedding, 500, 0)
        fits, (opinion,) = self.fits(Observed.of(view), parameters[:_FITS]), self.opinions([view])
        doubts = Doubts(
            opinion.log_odds(Kind.WRONG_GEOMETRY, Kind.NOT_A_DISC),
            opinion.elsewhere,
            float(min(fit.misfit for fit in fits)),
        )
        score = confidence(view.disc, [fit.dust for fit in fits[:_COMPARED]])
        return Verdict(doubts, opinion, score, needs_no_planet(parameters))

    def violations(self, verdict: Verdict) -> list[str]:
        """Why the image should get no answer, with the remedy."""
        doubts, opinion, limits = verdict.doubts, verdict.opinion, self.limits
        if doubts.unlike > limits.unlike:
            odds = _odds(doubts.unlike, limits.unlike)
            if opinion.log_odds(Kind.WRONG_GEOMETRY) > opinion.log_odds(Kind.NOT_A_DISC):
                return [
                    f"the disc is not round once deprojected {odds}. Check the inclination, the "
                    "position angle (the major axis's, east of north) and the centre. Give them "
                    "if they were fitted, or else leave them out to have them fitted"
                ]
            return [
                f"the image looks more like spiral arms or several sources than a ringed disc "
                f"{odds}. Mask any other source, and check the centre"
            ]
        if doubts.misfit > limits.misfit:
            return [
                f"no disc that the posterior allows has this radial profile: the best misses it by "
                f"{doubts.misfit:.1f} times the tolerance, and the limit is {limits.misfit:.1f}. "
                "Check r; otherwise more than one planet, or something else, shapes this gap"
            ]
        return []

    def objections(self, verdict: Verdict, radius: float, in_gap: bool) -> list[str]:
        """Why no planet should be claimed at r, though a limit may. ``radius`` is in arcsec."""
        (_, odds, misfit), orbit = verdict.doubts, verdict.opinion.other_orbit
        if odds > self.limits.elsewhere:
            return [
                f"what lies at r looks like the work of a planet near {orbit:.2f} r "
                f"({orbit * radius:.3g} arcsec), not of one at r "
                f"{_odds(odds, self.limits.elsewhere)}. Ask at another gap, if the disc has one"
            ]
        if not in_gap and misfit > _SHAPE_ALONE:
            return [
                "there is no gap at r, and a planet there explains the profile only loosely: the "
                f"misfit is {misfit:.2f} times the tolerance, and the limit without a gap is "
                f"{_SHAPE_ALONE}. Ask at a gap that find_gaps() or `dbnets-astro gaps` lists"
            ]
        return []


def _odds(found: float, limit: float) -> str:
    return f"(log odds of {found:.2f}, and the limit is {limit:.2f})"

"""Views for training, drawn afresh in every round."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from ..engine.features import Features, features
from ..imaging.emission import DustMap
from ..imaging.scenes import Scene
from ..parameters import normalise
from .maps import Example, lenders
from .mixture import draw_scene

#: A worker draws no more than this many views at a time.
_PIECE = 128

Drawer = Callable[[DustMap, Sequence[DustMap], Generator], Scene]


class Lot(NamedTuple):
    """Views, with their labels."""

    views: Features
    truth: Tensor
    run: Tensor
    has_gap: Tensor


def draw_lot(
    examples: Sequence[Example], count: int, rng: Generator, draw: Drawer = draw_scene
) -> Lot:
    """``count`` views, by default from the training mixture."""
    drawn = [examples[k] for k in rng.integers(len(examples), size=count)]
    return Lot(
        features([draw(one.dust, lenders(examples, one, rng), rng).view() for one in drawn]),
        torch.tensor(normalise([one.dust.parameters for one in drawn]), dtype=torch.float32),
        torch.tensor([one.run for one in drawn]),
        torch.tensor([one.has_gap for one in drawn]),
    )


@dataclass(frozen=True)
class Rounds(Dataset[Lot]):
    """A lot for each round, which depends on the seed but not on who draws it."""

    #: The maps that each round draws on.
    pools: Sequence[Sequence[Example]]
    views: int
    seed: int
    #: Maps of two planets, and how many of them join a pool for each map in it.
    pairs: Sequence[Example] = ()
    odds: float = 0.0

    @property
    def _pieces(self) -> int:
        return math.ceil(self.views / _PIECE)

    def __getitem__(self, index: int) -> Lot:
        round_, piece = divmod(index, self._pieces)
        rng = np.random.default_rng([self.seed, round_, piece, 2])
        pool = list(self.pools[round_])
        if self.pairs:
            joining = rng.integers(len(self.pairs), size=round(self.odds * len(pool)))
            pool += [self.pairs[k] for k in joining]
        return draw_lot(pool, min(_PIECE, self.views - piece * _PIECE), rng)

    def lots(self, first: int, workers: int, device: str) -> Iterator[Lot]:
        """From round ``first`` on. ``workers`` further processes draw up to a round ahead."""
        loader = DataLoader(
            self,
            batch_size=None,
            sampler=range(first * self._pieces, len(self.pools) * self._pieces),
            num_workers=workers,
            prefetch_factor=math.ceil(self._pieces / workers) if workers else None,
        )
        stream = iter(loader)
        while pieces := list(islice(stream, self._pieces)):
            columns = zip(*((*piece.views, *piece[1:]) for piece in pieces), strict=True)
            maps, profiles, *labels = (torch.cat([x.to(device) for x in c]) for c in columns)
            yield Lot(Features(maps, profiles), *labels)

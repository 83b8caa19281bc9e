"""The sizes of a training run."""

from dataclasses import asdict, dataclass
from typing import ClassVar

_LEAST = {"folds": 2, "width": 4, "dense": 2, "views_per_round": 32, "batch": 2}
_LEAST |= dict.fromkeys(("seed", "learning_rate", "weight_decay", "pretraining", "pairs"), 0)


@dataclass(frozen=True)
class CommonSettings:
    """What both recipes share: the seed, the runs, and the sizes of the fit check."""

    seed: int = 0
    #: Use no more than this many runs of each kind, which is how a learning curve is made.
    max_runs: int = 1_000_000
    emulator_width: int = 192
    emulator_steps: int = 8000
    critic_width: int = 64
    critic_views: int = 80_000
    critic_steps: int = 5000
    #: Images of each kind, from the validation runs, that set the check's limits and score a model.
    calibration_views: int = 1500

    def __post_init__(self) -> None:
        for name, value in asdict(self).items():
            least = _LEAST.get(name, 10 if name.endswith("_steps") else 1)
            if not value >= least:
                raise ValueError(f"{name} must be {least} or more, not {value}")


@dataclass(frozen=True)
class TrainingSettings(CommonSettings):
    """The default recipe: how long to train, and how large the networks are."""

    recipe: ClassVar[str] = "default"

    #: Each round draws new views and passes every CNN over them.
    rounds: int = 160
    #: The share of the rounds, at the start, that draw on the coarse runs beside the fine.
    pretraining: float = 0.4
    #: Images of two planets for each image of one, if the corpus has such runs.
    pairs: float = 0.2
    views_per_round: int = 1024
    passes: int = 2
    batch: int = 64
    learning_rate: float = 2e-3
    weight_decay: float = 0.1
    #: Folds of the runs, and so CNNs in the ensemble.
    folds: int = 4
    #: Channels in each CNN.
    width: int = 64
    #: Rounds of views on which the flow is fitted.
    flow_rounds: int = 40
    flow_steps: int = 5000
    flow_transforms: int = 6
    flow_width: int = 64


@dataclass(frozen=True)
class PaperSettings(CommonSettings):
    """The recipe of Ruzza et al. (2025). The defaults are their sizes, which take days."""

    recipe: ClassVar[str] = "paper"

    epochs: int = 3000
    #: A fold stops after this many epochs without a better held-out error.
    patience: int = 200
    batch: int = 64
    learning_rate: float = 5e-5
    folds: int = 5
    #: Of the first residual block. The next two have twice and four times as many.
    channels: int = 32
    #: Of the beam's layer and the first dense one. The next two are half as wide.
    dense: int = 256
    #: Dropout samples in a summary: a multiple of ``folds``.
    outputs: int = 1500
    flow_count: int = 5
    #: Augmented images of each disc on which the flows are fitted.
    flow_copies: int = 4
    #: The least number; each flow then goes on until it stalls.
    flow_epochs: int = 100
    flow_transforms: int = 10
    flow_width: int = 50

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.outputs % self.folds:
            raise ValueError(f"outputs ({self.outputs}) must be a multiple of folds ({self.folds})")


@dataclass(frozen=True)
class Resources:
    """What a training run may use. It can resume with others."""

    device: str = "cpu"
    workers: int = 0
    progress: bool = False


RECIPES: dict[str, type[TrainingSettings | PaperSettings]] = {
    settings.recipe: settings for settings in (TrainingSettings, PaperSettings)
}

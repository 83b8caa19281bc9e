"""The sizes of a training run."""

from dataclasses import asdict, dataclass


@dataclass(frozen=True)
class TrainingSettings:
    """How long to train, and how large the networks are."""

    #: Each round draws new views and passes every CNN over them.
    rounds: int = 200
    views_per_round: int = 1024
    passes: int = 2
    batch: int = 64
    learning_rate: float = 2e-3
    weight_decay: float = 0.1
    #: CNNs in the ensemble, and so folds of the runs.
    members: int = 4
    #: Channels in each CNN.
    width: int = 64
    #: Rounds of views on which the flow is fitted.
    flow_rounds: int = 40
    flow_steps: int = 5000
    flow_transforms: int = 6
    flow_width: int = 64
    seed: int = 0

    def __post_init__(self) -> None:
        least = {"members": 2, "width": 4, "views_per_round": 32, "batch": 2, "flow_steps": 10}
        least |= {"seed": 0, "learning_rate": 0, "weight_decay": 0}
        for name, value in asdict(self).items():
            if value < least.get(name, 1):
                raise ValueError(f"{name} must be {least.get(name, 1)} or more, not {value}")

"""The engine of Ruzza et al. (2025): Keras CNNs whose dropout samples feed an ensemble of flows."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
import torch._dynamo  # this loads triton, which can crash if it comes after TensorFlow
from numpy.typing import NDArray

from ..arrays import Floats
from ..imaging.paper_image import SIZE, beam_size, face_on, standardise
from ..imaging.view import View
from .flow import BoundedFlow, FlowEngine

os.environ.setdefault("KERAS_BACKEND", "tensorflow")
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")
try:
    import keras
except ImportError as error:
    raise ImportError(
        "the paper's recipe needs Keras and TensorFlow: install dbnets-astro with its [paper] extra"
    ) from error

DROPOUT = 0.2


class ResidualCNN:
    """One fold's network, from an image and its beam to the four normalised parameters."""

    def __init__(self, channels: int, dense: int) -> None:
        layers = keras.layers
        image, beam = keras.Input((SIZE, SIZE, 1)), keras.Input((1,))
        x = image
        for width in (channels, 2 * channels, 4 * channels):
            x = shortcut = layers.Conv2D(width, 3, padding="same", activation="leaky_relu")(x)
            for _ in range(2):
                x = layers.Conv2D(width, 3, padding="same", activation="leaky_relu")(x)
            x = layers.MaxPooling2D()(x + shortcut)
        joined = [layers.Flatten()(x), layers.Dense(dense, activation="leaky_relu")(beam)]
        x = layers.Dense(dense, activation="leaky_relu")(layers.Concatenate()(joined))
        self._trunk = keras.Model([image, beam], x)
        self._head = [layers.Dense(dense // 2, activation="leaky_relu") for _ in range(2)]
        self._head.append(layers.Dense(4, activation="tanh"))
        for layer in self._head:
            x = layer(layers.Dropout(DROPOUT)(x))
        #: The whole network, for training.
        self.model = keras.Model([image, beam], x)

    def dropout_samples(
        self, images: Floats, beams: Floats, count: int, rng: np.random.Generator
    ) -> Floats:
        """``[image, count, 4]`` outputs with dropout on. What precedes any dropout runs once."""
        x = np.asarray(self._trunk.predict_on_batch([images[..., None], beams[:, None]]))[:, None]
        for layer in self._head:
            kept = rng.random((len(x), count, x.shape[-1]), np.float32) > DROPOUT
            x = np.asarray(layer(x * kept / np.float32(1 - DROPOUT)))
        return x


class PaperCNN(FlowEngine):
    """An image's summary is ``outputs`` dropout samples, shared equally among the ``folds``."""

    name = "paper-cnn"

    def __init__(
        self,
        folds: int,
        channels: int,
        dense: int,
        outputs: int,
        flows: int,
        transforms: int,
        hidden: int,
    ) -> None:
        super().__init__()
        self.config = {"folds": folds, "channels": channels, "dense": dense, "outputs": outputs}
        self.config |= {"flows": flows, "transforms": transforms, "hidden": hidden}
        self.folds = [ResidualCNN(channels, dense) for _ in range(folds)]
        with torch.random.fork_rng(devices=[]):
            self.flows = torch.nn.ModuleList(
                BoundedFlow(4 * outputs, transforms, hidden) for _ in range(flows)
            )
        self.eval()

    def embed(self, view: View) -> Floats:
        """The dropout samples, flattened."""
        inputs = standardise(face_on(view))[None], np.array([beam_size(view)], np.float32)
        rng, count = np.random.default_rng(0), self.config["outputs"] // len(self.folds)
        return np.ravel([fold.dropout_samples(*inputs, count, rng) for fold in self.folds])

    def sample_without_flow(self, embedding: Floats, count: int, seed: int) -> Floats:
        """Some of the dropout samples."""
        return np.random.default_rng(seed).choice(embedding.reshape(-1, 4), count)

    def weights(self) -> dict[str, NDArray[Any]]:
        """Every trained array."""
        return super().weights() | {
            f"folds.{k}.{j}": array
            for k, fold in enumerate(self.folds)
            for j, array in enumerate(fold.model.get_weights())
        }

    def set_weights(self, weights: Mapping[str, NDArray[Any]]) -> None:
        """The inverse of `weights`."""
        super().set_weights({name: weights[name] for name in self.state_dict()})
        for k, fold in enumerate(self.folds):
            arrays = [weights[f"folds.{k}.{j}"] for j in range(len(fold.model.weights))]
            fold.model.set_weights(arrays)

"""Preprocessing, extractor and head: from cells on black to scores."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass

import numpy as np

from device_runtime.arrays import Array
from device_runtime.head import Head
from device_runtime.network import Network
from device_runtime.preprocessing import Preprocessing

Stopwatch = Callable[[str], AbstractContextManager[object]]
"""Given a stage's name, returns the context in which that stage runs."""

_BATCH_PIXELS = 100_000


@dataclass(frozen=True)
class Scorer:
    """A cell that scores over `second_look_above` is scored again, in all eight orientations."""

    preprocessing: Preprocessing
    extractor: Network
    head: Head
    second_look_above: float | None = None

    @property
    def batch_size(self) -> int:
        return max(1, _BATCH_PIXELS // self.preprocessing.side**2)

    def __call__(self, cells: Sequence[Array], stopwatch: Stopwatch = nullcontext) -> Array:
        """Scores (n,) between 0 and 1, for RGB uint8 cells of any size."""
        scores = np.empty(len(cells))
        for start in range(0, len(cells), self.batch_size):
            with stopwatch("crop"):
                inputs = self.preprocessing(cells[start : start + self.batch_size])
            scores[start : start + len(inputs)] = self.score_inputs(inputs, stopwatch)
        return scores

    def score_inputs(self, inputs: Array, stopwatch: Stopwatch = nullcontext) -> Array:
        with stopwatch("extract"):
            features = self.extractor(inputs)
        with stopwatch("head"):
            scores = self.head(features)
        if self.second_look_above is not None:
            for index in np.flatnonzero(scores > self.second_look_above):
                with stopwatch("extract"):
                    turns = [np.rot90(inputs[index], turn) for turn in range(4)]
                    features = self.extractor(np.stack([*turns, *(turn[::-1] for turn in turns)]))
                with stopwatch("head"):
                    scores[index] = self.head(features.mean(axis=0, keepdims=True))[0]
        return scores

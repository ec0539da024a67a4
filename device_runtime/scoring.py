"""Preprocessing, extractor and head: from cells on black to scores."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass

import numpy as np

from device_runtime.arrays import Array
from device_runtime.head import Head
from device_runtime.network import Network
from device_runtime.parallel import map_ahead
from device_runtime.preprocessing import Preprocessing

Stopwatch = Callable[[str], AbstractContextManager[object]]
"""Given a stage's name, returns the context in which that stage runs."""

_BATCH_PIXELS = 100_000


@dataclass(frozen=True)
class Scorer:
    preprocessing: Preprocessing
    extractor: Network
    head: Head

    @property
    def batch_size(self) -> int:
        return max(1, _BATCH_PIXELS // self.preprocessing.side**2)

    def __call__(
        self,
        cells: Sequence[Array],
        differences: Array | None = None,
        stopwatch: Stopwatch = nullcontext,
        threads: int = 1,
    ) -> Array:
        """Scores (n,) between 0 and 1, for RGB uint8 cells of any size."""

        def score_batch(start: int) -> Array:
            batch = slice(start, start + self.batch_size)
            with stopwatch("crop"):
                inputs = self.preprocessing(
                    cells[batch], None if differences is None else differences[batch]
                )
            return self.score_inputs(inputs, stopwatch)

        return np.concatenate(
            [[], *map_ahead(score_batch, range(0, len(cells), self.batch_size), threads)]
        )

    def score_inputs(self, inputs: Array, stopwatch: Stopwatch = nullcontext) -> Array:
        with stopwatch("extract"):
            features = self.extractor(inputs)
        with stopwatch("head"):
            return self.head(features)

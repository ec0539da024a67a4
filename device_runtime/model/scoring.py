"""Preprocessing, extractor and head: from cells on black to scores."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass

import numpy as np

from device_runtime.array_types import Array
from device_runtime.model.head import Head
from device_runtime.model.network import Network
from device_runtime.model.preprocessing import Preprocessing
from device_runtime.system.threads import map_ahead

Stopwatch = Callable[[str], AbstractContextManager[object]]
"""Given a stage's name, returns the context in which that stage runs."""

CLEARED_SCALE = 0.1
"""The close look gives cleared cells about this share of the first look's less sure score."""
_BATCH_CELLS, _MAX_BATCHED_SIDE = 96, 64


@dataclass(frozen=True)
class Scorer:
    preprocessing: Preprocessing
    extractor: Network
    head: Head
    first_look: "FirstLook | None" = None

    @property
    def batch_size(self) -> int:
        return _BATCH_CELLS if self.preprocessing.side <= _MAX_BATCHED_SIDE else 1

    def __call__(
        self,
        cells: Sequence[Array],
        differences: Array | None = None,
        stopwatch: Stopwatch = nullcontext,
        threads: int = 1,
    ) -> Array:
        """Scores (n,) between 0 and 1, for RGB uint8 cells of any size."""
        scores, pending = np.empty(len(cells)), np.arange(len(cells))
        if self.first_look:
            quick = self.first_look.scorer(cells, differences, stopwatch, threads)
            pending = np.flatnonzero(self.first_look.passes_on(quick))
            scores = quick * CLEARED_SCALE

        def score_batch(start: int) -> Array:
            batch = pending[start : start + self.batch_size]
            apart = None if differences is None else differences[batch]
            with stopwatch("crop"):
                inputs = self.preprocessing([cells[index] for index in batch], apart)
            return self.score_inputs(inputs, stopwatch)

        starts = range(0, len(pending), self.batch_size)
        scores[pending] = np.concatenate([[], *map_ahead(score_batch, starts, threads)])
        return scores

    def score_inputs(self, inputs: Array, stopwatch: Stopwatch = nullcontext) -> Array:
        with stopwatch("extract"):
            # Few cells follow a first look, and a network is slow to change its batch's size.
            batches = inputs[:, None] if self.first_look else [inputs]
            features = np.concatenate([self.extractor(batch) for batch in batches])
        with stopwatch("head"):
            return self.head(features)


@dataclass(frozen=True)
class FirstLook:
    """A far cheaper scorer, which spares plainly healthy cells the close look."""

    scorer: Scorer
    clears_below: float

    def passes_on(self, scores: Array) -> Array:
        """Which cells need the close look. A score that is not a number clears nothing."""
        return ~(scores < self.clears_below)

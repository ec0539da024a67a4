"""Preprocessing, extractor and head: from cells to scores."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass

import numpy as np

from device_runtime.array_types import Array
from device_runtime.imaging.close_ups import Surroundings
from device_runtime.model.cell_classes import CellClass, parasite_scores
from device_runtime.model.head import Head
from device_runtime.model.network import Network
from device_runtime.model.preprocessing import Cells, Preprocessing
from device_runtime.system.threads import map_ahead

Stopwatch = Callable[[str], AbstractContextManager[object]]
"""Given a stage's name, returns the context in which that stage runs."""

CLEARED_SCALE = 0.1
"""A cleared cell keeps this share of its first score, so that cleared cells still rank."""
SUSPICIOUS = 0.2
"""From this score, a cell is worth a second thought, though it may be far from a flag."""
_BATCH_PIXELS = 96 * 32**2


@dataclass(frozen=True)
class Judgement:
    """`scores` (n,) rank the cells. `classes` (n, classes) is zero if a head has no classes."""

    scores: Array
    classes: Array
    looked_closely: Array


@dataclass(frozen=True)
class Scorer:
    preprocessing: Preprocessing
    extractor: Network
    head: Head
    first_look: "FirstLook | None" = None

    @property
    def batch_size(self) -> int:
        return max(1, _BATCH_PIXELS // self.preprocessing.side**2)

    def __call__(
        self,
        cells: Cells,
        differences: Array | None = None,
        stopwatch: Stopwatch = nullcontext,
        threads: int = 1,
    ) -> Array:
        """Scores (n,) between 0 and 1."""
        return self.judge(cells, differences, stopwatch, threads).scores

    def judge(
        self,
        cells: Cells,
        differences: Array | None = None,
        stopwatch: Stopwatch = nullcontext,
        threads: int = 1,
        unusual: Array | bool = False,
        steady: bool = True,
    ) -> Judgement:
        """The cells marked `unusual` get the close look, whatever the first look says.

        With `steady`, a suspicious close-up is judged in all four quarter turns.
        """
        count = len(cells)
        scores, classes = np.empty(count), np.zeros((count, len(CellClass)))
        closely = np.ones(count, bool)
        if self.first_look:
            quick = self.first_look.scorer.judge(
                cells, differences, stopwatch, threads, steady=False
            )
            closely = self.first_look.passes_on(quick.scores) | unusual
            scores, classes = quick.scores * CLEARED_SCALE, quick.classes
        if isinstance(cells, Surroundings):
            with stopwatch("crop"):
                cells = cells.fit_for(self.preprocessing.side)

        def score_batch(batch: Array) -> Array:
            apart = None if differences is None else differences[batch]
            with stopwatch("crop"):
                some = (
                    cells[batch] if isinstance(cells, Surroundings) else [cells[i] for i in batch]
                )
                inputs = self.preprocessing(some, apart)
            outputs = self.score_inputs(inputs, stopwatch)
            if steady and self.preprocessing.sees_surroundings:
                for cell in np.flatnonzero(parasite_scores(outputs) >= SUSPICIOUS):
                    turned = self.score_inputs(other_turns(inputs[cell]), stopwatch)
                    outputs[cell] = _consensus(np.concatenate([outputs[cell, None], turned]))
            return outputs

        pending, size = np.flatnonzero(closely), self.batch_size
        batches = [pending[start : start + size] for start in range(0, len(pending), size)]
        for batch, outputs in zip(batches, map_ahead(score_batch, batches, threads), strict=True):
            scores[batch] = parasite_scores(outputs)
            classes[batch] = outputs if outputs.ndim == 2 else 0
        return Judgement(scores, classes, closely)

    def score_inputs(self, inputs: Array, stopwatch: Stopwatch = nullcontext) -> Array:
        with stopwatch("extract"):
            features = self.features(inputs)
        with stopwatch("head"):
            return self.head(features)

    def features(self, inputs: Array) -> Array:
        # Few cells follow a first look, and a network is slow to change its batch's size.
        batches = inputs[:, None] if self.first_look else [inputs]
        return np.concatenate([self.extractor(batch) for batch in batches])


def other_turns(cell: Array) -> Array:
    return np.stack([np.rot90(cell, turns) for turns in (1, 2, 3)])


def _consensus(outputs: Array) -> Array:
    """One output from several of the same cell: the mean of its scores, or of its log-odds."""
    if outputs.ndim == 1:
        return outputs.mean()
    odds = np.exp(np.log(outputs.clip(1e-300)).mean(axis=0))
    return odds / odds.sum()


@dataclass(frozen=True)
class FirstLook:
    """A far cheaper scorer, which spares plainly healthy cells the close look."""

    scorer: Scorer
    clears_below: float

    def passes_on(self, scores: Array) -> Array:
        """Which cells need the close look. A score that is not a number clears nothing."""
        return ~(scores < self.clears_below)

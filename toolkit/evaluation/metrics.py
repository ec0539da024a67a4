"""Figures of merit for scored single cells. They need only the base dependencies."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from device_runtime.array_types import Array
from device_runtime.counting.intervals import exact_interval
from device_runtime.model.provenance import CellFigures
from device_runtime.model.scoring import Scorer
from device_runtime.system.threads import map_ahead
from toolkit.datasets.cells import LabelledCell


def score_cells(scorer: Scorer, cells: Sequence[LabelledCell]) -> Array:
    batches = (cells[start : start + 16] for start in range(0, len(cells), 16))
    return np.concatenate([[], *map_ahead(lambda b: scorer([c.pixels() for c in b]), batches)])


def sensitivity_at(false_rate: float, labels: Array, scores: Array) -> float | None:
    """The best sensitivity of any threshold that flags at most that share of uninfected cells."""
    if labels.all() or not labels.any():
        return None
    healthy = np.sort(scores[~labels])[::-1]
    return float(np.mean(scores[labels] > healthy[int(false_rate * len(healthy))]))


def cell_metrics(labels: Array, scores: Array, threshold: float) -> CellFigures:
    """Precision, recall and F1 are averages weighted by class size, as the paper's are."""
    confusion = np.bincount(2 * labels + (scores >= threshold), minlength=4).reshape(2, 2)
    right, actual, called = confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0)
    weights = actual / len(labels)
    return CellFigures(
        cells=len(labels),
        accuracy=float(right.sum() / len(labels)),
        precision=float(weights @ (right / called.clip(1))),
        recall=float(weights @ (right / actual.clip(1))),
        f1=float(weights @ (2 * right / (actual + called).clip(1))),
        confusion=confusion.tolist(),
        **proportion("sensitivity", confusion[1, 1], actual[1]),
        **proportion("false_flag_rate", confusion[0, 1], actual[0]),
        sensitivity_at_1_percent=sensitivity_at(0.01, labels, scores),
        sensitivity_at_tenth_percent=sensitivity_at(0.001, labels, scores),
    )


def proportion(name: str, events: int, trials: int, unit: int = 1) -> dict[str, Any]:
    if not trials:
        return {name: None, f"{name}_interval": None}
    interval = tuple(unit * end for end in exact_interval(int(events), int(trials)))
    return {name: unit * float(events / trials), f"{name}_interval": interval}

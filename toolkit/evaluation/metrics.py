"""Figures of merit for scored cells and fields. They need only the base dependencies."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from device_runtime.array_types import Array
from device_runtime.counting.intervals import exact_interval
from device_runtime.counting.rates import ErrorRates, Rate
from device_runtime.model.bundle import Bundle
from device_runtime.model.provenance import CellFigures, FieldFigures
from device_runtime.model.scoring import Scorer
from device_runtime.screening.slide import FieldSummary, summarise_field
from device_runtime.system.threads import map_ahead
from toolkit.datasets.cells import LabelledCell
from toolkit.datasets.fields import RED_CELLS, LabelledField, box_centres, match_boxes, within_any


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
        **_proportion("sensitivity", confusion[1, 1], actual[1]),
        **_proportion("false_flag_rate", confusion[0, 1], actual[0]),
        sensitivity_at_1_percent=sensitivity_at(0.01, labels, scores),
        sensitivity_at_tenth_percent=sensitivity_at(0.001, labels, scores),
    )


def _proportion(name: str, events: int, trials: int, unit: int = 1) -> dict[str, Any]:
    if not trials:
        return {name: None, f"{name}_interval": None}
    interval = tuple(unit * end for end in exact_interval(int(events), int(trials)))
    return {name: unit * float(events / trials), f"{name}_interval": interval}


@dataclass(frozen=True)
class ScoredField:
    truth: LabelledField
    summary: FieldSummary

    def parasite_scores(self) -> Array:
        """Of the parasitized cells that were found."""
        return self.summary.scores[
            list(match_boxes(self.summary.boxes, self.truth.boxes("parasitized")))
        ]

    def counts(self, threshold: float) -> Counter[str]:
        """A rejected field counts as one in which nothing was found."""
        boxes, truth = self.summary.boxes, self.truth
        flags = boxes[self.summary.scores >= threshold]
        return Counter(
            accepted=int(self.summary.reason is None),
            counted=len(boxes),
            labelled=len(truth.boxes(*RED_CELLS)),
            found=len(match_boxes(boxes, truth.boxes(*RED_CELLS))),
            parasitized=len(truth.boxes("parasitized")),
            caught=len(match_boxes(flags, truth.boxes("parasitized"))),
            false=len(flags) - len(match_boxes(flags, truth.boxes("parasitized", "uncertain"))),
            white=int(within_any(box_centres(flags), truth.boxes("white_cell")).sum()),
        )


def score_fields(bundle: Bundle, fields: Sequence[LabelledField]) -> list[ScoredField]:
    return list(map_ahead(lambda f: ScoredField(f, summarise_field(bundle, f.path)[0]), fields))


def field_metrics(fields: Sequence[ScoredField], threshold: float) -> FieldFigures:
    total = sum((field.counts(threshold) for field in fields), Counter[str]())
    return FieldFigures(
        fields=len(fields),
        **_proportion("accepted", total["accepted"], len(fields)),
        cells_counted=total["counted"],
        **_proportion("cell_recall", total["found"], total["labelled"]),
        count_ratio=total["counted"] / total["labelled"] if total["labelled"] else None,
        parasitized_labelled=total["parasitized"],
        **_proportion("sensitivity", total["caught"], total["parasitized"]),
        false_flags=total["false"],
        **_proportion("false_flags_per_1000", total["false"], total["counted"], 1000),
        white_cells_flagged=total["white"],
    )


def laboratory_metrics(fields: Sequence[ScoredField], threshold: float) -> dict[str, FieldFigures]:
    return {
        name: field_metrics(
            [field for field in fields if field.truth.laboratory == name], threshold
        )
        for name in sorted({field.truth.laboratory for field in fields})
    }


def error_rates(fields: Sequence[ScoredField], threshold: float) -> ErrorRates:
    """Rates in accepted fields, and their spread between runs."""
    runs: dict[str, Counter[str]] = defaultdict(Counter)
    for field in fields:
        if field.summary.reason is None:
            runs[field.truth.run] += field.counts(threshold)

    def rate(events: str, trials: str) -> Rate | None:
        counts = [(run[events], run[trials]) for run in runs.values() if run[trials]]
        return Rate.measure(counts) if counts else None

    return ErrorRates(rate("false", "counted"), rate("caught", "parasitized"))

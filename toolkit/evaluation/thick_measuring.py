"""What `evaluate` says of a thick-film bundle."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from device_runtime.array_types import Array
from device_runtime.model.bundle import Bundle
from device_runtime.model.provenance import ThickFigures
from device_runtime.system.threads import map_ahead
from toolkit.datasets.thick_sources import ThickData
from toolkit.evaluation.degrading import DEGRADATIONS
from toolkit.evaluation.summaries import thick_line
from toolkit.evaluation.thick_metrics import (
    ScoredThickField,
    figures_by_series,
    score_thick_field,
    score_thick_fields,
    thick_figures,
)
from toolkit.evaluation.thick_patches import patch_figures

_SPOILT = ("hazy", "pale", "blurred")


def measure_thick(bundle: Bundle, data: ThickData, *, spoiled: bool) -> dict[str, Any]:
    scored = score_thick_fields(bundle, data.fields)
    figures: dict[str, Any] = {
        "laboratories": figures_by_series(scored),
        "patches": patch_figures(bundle, data.patches) if data.patches else None,
    }
    if spoiled and scored:
        figures["spoiled"] = {how: _spoiled(bundle, scored, how) for how in _SPOILT}
    return figures


def _spoiled(bundle: Bundle, clear: Sequence[ScoredThickField], how: str) -> ThickFigures:
    def spoil(diameter: float | None, pixels: Array) -> Array:
        return DEGRADATIONS[how](pixels, diameter) if diameter else pixels

    def score(one: ScoredThickField) -> ScoredThickField:
        return score_thick_field(bundle, one.truth, partial(spoil, one.found.diameter))

    return thick_figures(list(map_ahead(score, clear)))


def thick_lines(figures: dict[str, Any]) -> Iterator[str]:
    for name, own in (figures["laboratories"] | figures.get("spoiled", {})).items():
        yield f"{name}: {thick_line(own)}"
    if patches := figures["patches"]:
        named = {
            "ROC area": patches.roc_area,
            "average precision": patches.average_precision,
            "sensitivity where 5% of the others score higher": patches.sensitivity_at_5_percent,
        }
        known = (f"{name} {value:.3f}" for name, value in named.items() if value is not None)
        yield "; ".join((f"Patches: {patches.patches:,}, {patches.parasites:,} parasites", *known))

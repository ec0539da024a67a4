"""A slide's result as figures or words, at the red-cell count that stands in its record now."""

from dataclasses import asdict
from typing import Any

from msgspec.structs import replace

from device_runtime.counting.thin_film import USUAL_RED_CELLS_PER_UL, SlideResult
from device_runtime.records.rows import Reading
from device_runtime.reports.languages import _
from device_runtime.reports.slide_wording import (
    describe,
    reviewed_figures,
    word_density,
    word_limit,
)


def figures_of(reading: Reading) -> dict[str, Any]:
    return reviewed_figures(reading.result) | {"fields": reading.fields, "drawn": reading.drawn}


def words_of(reading: Reading) -> dict[str, Any]:
    return figures_of(reading) | asdict(describe(reading.result))


def at_red_cells(result: SlideResult, red_cells_per_ul: float | None) -> SlideResult:
    now, limit = red_cells_per_ul or USUAL_RED_CELLS_PER_UL, result.detection_limit_per_ul
    scale = now / result.red_cells_per_ul
    return replace(result, red_cells_per_ul=now, detection_limit_per_ul=limit and limit * scale)


def worded_at_red_cells(
    worded: dict[str, Any], then: float | None, now: float | None
) -> dict[str, Any]:
    """The same for a result that format version 1 stored in English words."""
    then, now = then or USUAL_RED_CELLS_PER_UL, now or USUAL_RED_CELLS_PER_UL
    if now == then:
        return worded
    density, limit = (
        worded[name] and worded[name] * now / then
        for name in ("density_per_ul", "detection_limit_per_ul")
    )
    return worded | {
        "density_per_ul": density,
        "detection_limit_per_ul": limit,
        "limit": word_limit(worded["cells"], limit if "per µL" in worded["limit"] else None),
        "figures": [
            [name, word_density(density, now) if name == "Density" else value]
            for name, value in worded["figures"]
        ],
    }


def translated(worded: dict[str, Any]) -> dict[str, Any]:
    """As far as today's catalogues hold version 1's sentences. The rest stays in English."""
    texts = {
        name: worded[name] and _(worded[name])
        for name in ("headline", "advice", "warning", "limit", "disclaimer")
    }
    return worded | texts | {"figures": [[_(name), value] for name, value in worded["figures"]]}

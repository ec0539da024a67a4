"""A slide's result as figures or words, at the patient's counts that stand in its record now."""

from dataclasses import asdict
from typing import Any

from msgspec.structs import replace

from device_runtime.counting.thin_film import USUAL_RED_CELLS_PER_UL
from device_runtime.records.store.rows import Reading, Slide
from device_runtime.reports.languages import _
from device_runtime.reports.slide_wording import describe, reviewed_figures
from device_runtime.reports.thin_film import word_density, word_limit


def figures_of(reading: Reading) -> dict[str, Any]:
    own = {"fields": reading.fields, "drawn": reading.drawn}
    return own | {"confirmed_stages": dict(reading.stages)} | reviewed_figures(reading.result)


def words_of(reading: Reading, slide: Slide | None = None) -> dict[str, Any]:
    """With no `slide`, it is a reading from the past."""
    is_finished = not slide or bool(slide.finished_at)
    register = slide.register if slide else None
    statement = describe(reading.result, register, dict(reading.stages), is_finished=is_finished)
    return figures_of(reading) | asdict(statement)


def at_blood_counts(reading: Reading, slide: Slide) -> Reading:
    result = reading.result.at_blood_counts(slide.red_cells_per_ul, slide.white_cells_per_ul)
    return replace(Reading.of(result, reading.fields, reading.drawn), stages=reading.stages)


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

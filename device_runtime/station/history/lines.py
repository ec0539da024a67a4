"""A slide as one line of a list."""

from typing import Any

from device_runtime.records.records import Records
from device_runtime.records.slide.search import slides_of_sample
from device_runtime.records.store.rows import Slide
from device_runtime.reports.languages import _, day, day_and_time
from device_runtime.reports.register_wording import word_film, word_patient
from device_runtime.reports.slide_wording import WORDING
from device_runtime.reports.statements import about_density, at_least_density


def brief(result: dict[str, Any]) -> str:
    """A worded result in one line."""
    if result.get("too_many_to_count"):
        return f"{result['headline']}, {_('too many to count')}"
    if least := result.get("at_least_per_ul"):
        return f"{result['headline']}, {at_least_density(least)}"
    if not (density := result["density_per_ul"]):
        return result["headline"]
    figure = about_density(density)
    if result.get("looks_left"):
        figure = _("{figure}, from a review that is not complete", figure=figure)
    return f"{result['headline']}, {figure}"


def joined(*parts: str) -> str:
    return " · ".join(filter(None, parts))


def station_if_elsewhere(records: Records, station_id: str) -> str:
    is_own = station_id in ("", records.stations.own_id)
    return "" if is_own else records.stations.get(station_id).label


def slides_with_id(records: Records, sample_id: str, station: str | None) -> list[dict[str, Any]]:
    return [slide_line(records, x) for x in slides_of_sample(records.database, sample_id, station)]


def slide_line(records: Records, slide: Slide) -> dict[str, Any]:
    result, follow_up_day = records.worded_result(slide), slide.register.follow_up_day
    return {
        "id": slide.id,
        "sample_id": slide.sample_id,
        "film": slide.film,
        "outcome": result["outcome"],
        "density_per_ul": result["density_per_ul"],
        "when": joined(
            day(slide.started_at),
            word_film(slide.film, by_eye=slide.by_eye),
            _("day {number}", number=follow_up_day) if follow_up_day else "",
            "" if slide.finished_at else _("open"),
            station_if_elsewhere(records, slide.station_id),
        ),
        "who": joined(
            _("Slide {number}", number=str(slide.number)),
            *word_patient(slide.register),
            slide.notes[:60],
        ),
        "words": brief(result),
    }


def copy_line(records: Records, copy: Slide) -> dict[str, Any]:
    """Copies began alike, so this tells how each one ended."""
    when = joined(
        day_and_time(copy.finished_at) if copy.finished_at else _("open"),
        WORDING[copy.film].blood_counted(records.figures(copy)),
        _("set aside") if copy.set_aside else "",
    )
    return slide_line(records, copy) | {"when": when}

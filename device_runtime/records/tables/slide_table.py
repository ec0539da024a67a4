"""The register as a table, with one row for each slide. Its columns and codes are English."""

from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any

from msgspec.structs import asdict

from device_runtime.counting.films import FACTS
from device_runtime.records.records import Records
from device_runtime.records.slide.cases import case_of
from device_runtime.records.slide.results import at_blood_counts, figures_of
from device_runtime.records.store.changes import conflicts, last_second_reading
from device_runtime.records.store.rows import Slide
from device_runtime.reports.spreadsheet import Typed
from device_runtime.reports.statements import DISCLAIMER

SLIDE_COLUMNS = (
    *("id", "uid", "sample_id", "operator", "notes", "started_at", "finished_at", "time_source"),
    *("outcome", "fields", "cells", "flagged", "unreviewed", "parasites", "gametocytes", "unsure"),
    *("parasitaemia_percent", "interval_low_percent", "interval_high_percent", "density_per_ul"),
    *("detection_limit_per_ul", "drawn", "red_cells_per_ul", "bundle", "disclaimer"),
    *("judged", "looks_left", "station_id", "station", "voided", "amended", "conflict"),
    *("age_years", "sex", "pregnant", "visit", "follow_up_day", "follows", "rapid_test"),
    *("species", "stages", "second_reader", "second_outcome", "second_parasitaemia_percent"),
    *("second_density_per_ul", "film", "by_eye", "case", "white_cells", "white_cells_checked"),
    *("white_cells_per_ul", "interval_low_per_ul", "interval_high_per_ul", "too_many_to_count"),
    *("disputed", "slide_score", "confirmed_stages"),
)
_TYPED = ("sample_id", "operator", "notes", "follows", "station_id", "station", "second_reader")


def slide_rows(records: Records, slides: Iterable[Slide]) -> Iterator[dict[str, Any]]:
    """Voided slides are among them, and are marked."""
    label_of = cache(lambda station_id: records.stations.get(station_id).label)
    cases: dict[str, str] = {}
    for slide in slides:
        if slide.is_counted and slide.sample_uid not in cases:
            cases[slide.sample_uid] = case_of(records.database, slide)[0].uid
        # A result from version 1 of the records has no counts of a ranked review.
        row: dict[str, Any] = dict.fromkeys(SLIDE_COLUMNS) | {"disclaimer": DISCLAIMER}
        row |= asdict(slide) | slide.entry.values | records.figures(slide)
        for unit in "percent", "per_ul":
            ends = row.get(f"interval_{unit}") or (None, None)
            row[f"interval_low_{unit}"], row[f"interval_high_{unit}"] = ends
        row |= dict.fromkeys(FACTS[slide.film].blank_columns)
        row |= {
            "id": slide.number,
            "case": cases[slide.sample_uid] if slide.is_counted else slide.uid,
            "station": label_of(slide.station_id),
            "conflict": "; ".join(describe_conflicts(records, slide)) or None,
            "age_years": slide.register.age and round(slide.register.age_years or 0.0, 3),
            "species": "+".join(slide.register.species) or None,
            "stages": "+".join(slide.register.stages) or None,
            "confirmed_stages": "+".join(row["confirmed_stages"] or ()) or None,
        }
        if (again := last_second_reading(records.trail.of(slide.uid))) and again.second_reading:
            second = figures_of(at_blood_counts(again.second_reading.result, slide))
            row["second_reader"] = again.by
            for name in "outcome", "parasitaemia_percent", "density_per_ul":
                row[f"second_{name}"] = second[name]
        yield row | {name: Typed(row[name] or "") for name in _TYPED}


def describe_conflicts(records: Records, slide: Slide) -> list[str]:
    """Each names the value that stands first."""
    if not slide.in_conflict:
        return []
    lines = []
    for name, changes in sorted(conflicts(records.trail.of(slide.uid)).items()):
        values = dict.fromkeys(repr(change.values[name]) for change in reversed(changes))
        lines.append(f"{name} is {' or '.join(values)}")
    if copies := records.slides.rivals(slide):
        outcomes = (copy.reported_outcome or "open" for copy in copies)
        lines.append(f"its {len(copies)} copies read {' or '.join(outcomes)}")
    return lines

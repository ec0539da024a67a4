"""Slides counted by month and station. docs/records.md defines each column."""

import statistics
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from device_runtime.counting.register import AgeGroup, Species
from device_runtime.counting.thin_film import Outcome
from device_runtime.records.changes import last_second_reading
from device_runtime.records.records import Records
from device_runtime.records.rows import Slide
from device_runtime.records.second_readings import readers_agree
from device_runtime.reports.spreadsheet import Typed

GROUPINGS = ("month", "station")
_DENSITY_BANDS = {
    100_000: "density_100000_and_over",
    10_000: "density_10000_to_99999",
    1_000: "density_1000_to_9999",
    0: "density_under_1000",
}
COUNTS = (
    *("examined", "positive", "none_seen", "inconclusive"),
    *(
        "follow_ups",
        "positive_follow_ups",
        "positive_new",
        "examined_pregnant",
        "positive_pregnant",
    ),
    *(f"{kind}_{group}" for group in AgeGroup for kind in ("examined", "positive")),
    *(str(species) for species in Species),
    *("mixed", "species_not_named", "with_gametocytes", "gametocytes_only"),
    *reversed(_DENSITY_BANDS.values()),
    *("read_twice", "readers_agree", "in_conflict", "unfinished", "voided", "drawn"),
)


@dataclass
class Group:
    """`month` and `station_id` are empty where the slides were not grouped by them."""

    month: str
    station_id: str
    counts: Counter[str] = field(default_factory=Counter)
    densities: list[float] = field(default_factory=list)


def count_slides(records: Records, slides: Iterable[Slide], by: Sequence[str]) -> list[Group]:
    groups: dict[tuple[str, str], Group] = {}
    for slide in slides:
        month = slide.started_at[:7] if "month" in by else ""
        key = month, slide.station_id if "station" in by else ""
        _count(records, slide, groups.get(key) or groups.setdefault(key, Group(*key)))
    return [groups[key] for key in sorted(groups)]


def _count(records: Records, slide: Slide, group: Group) -> None:
    counts, register = group.counts, slide.register
    counts["in_conflict"] += slide.in_conflict
    if slide.voided or not slide.finished_at:
        counts["voided" if slide.voided else "unfinished"] += 1
        return
    if (figures := records.figures(slide))["drawn"]:
        counts["drawn"] += 1
        return
    positive = figures["outcome"] == Outcome.PARASITES_CONFIRMED
    for kind in ("examined", "positive") if positive else ("examined",):
        counts.update([kind, f"{kind}_{register.age_group}"])
        counts[f"{kind}_pregnant"] += bool(register.pregnant)
    counts["follow_ups"] += register.is_follow_up
    if (again := last_second_reading(records.trail.of(slide.uid))) and again.second_reading:
        counts["read_twice"] += 1
        counts["readers_agree"] += readers_agree(again.second_reading)
    if not positive:
        counts["none_seen" if figures["outcome"] == Outcome.NONE_SEEN else "inconclusive"] += 1
        return
    counts["positive_follow_ups" if register.is_follow_up else "positive_new"] += 1
    counts[
        "mixed" if len(register.species) > 1 else (*register.species, "species_not_named")[0]
    ] += 1
    counts["with_gametocytes"] += bool(figures["gametocytes"])
    if density := figures["density_per_ul"]:
        counts[next(name for least, name in _DENSITY_BANDS.items() if density >= least)] += 1
        group.densities.append(density)
    else:
        counts["gametocytes_only"] += 1


def count_columns(by: Sequence[str]) -> tuple[str, ...]:
    keys = ["month"] * ("month" in by) + ["station_id", "station"] * ("station" in by)
    return *keys, *COUNTS, "geometric_mean_density_per_ul"


def count_rows(records: Records, groups: Iterable[Group]) -> Iterator[dict[str, Any]]:
    for group in groups:
        mean = round(statistics.geometric_mean(group.densities)) if group.densities else None
        yield {name: group.counts[name] for name in COUNTS} | {
            "month": group.month,
            "station_id": Typed(group.station_id),
            "station": Typed(records.stations.get(group.station_id).label),
            "geometric_mean_density_per_ul": mean,
        }

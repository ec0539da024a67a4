"""What a validation study publishes: accuracy by slide, and agreement of the counts."""

import math
import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

from device_runtime.counting.intervals import exact_interval
from device_runtime.counting.thin_film import Outcome
from toolkit.batch.progress import SlideRow
from toolkit.batch.reference import References
from toolkit.batch.tables import path_of

DENSITY_BANDS = (0, 1000, 10_000, 100_000, math.inf)
CLOSE_COUNT = 0.25


@dataclass(frozen=True)
class Share:
    """`value` and its exact 95% `interval` are None with no slides to count."""

    count: int
    slides: int
    value: float | None
    interval: tuple[float, float] | None

    @classmethod
    def of(cls, outcomes: Iterable[bool]) -> Self:
        listed = list(outcomes)
        count, slides = sum(listed), len(listed)
        if not slides:
            return cls(0, 0, None, None)
        return cls(count, slides, count / slides, exact_interval(count, slides))


@dataclass(frozen=True)
class CountPair:
    slide: str
    reference_per_ul: float
    estimate_per_ul: float


@dataclass(frozen=True)
class Agreement:
    """Bland and Altman's mean difference and 95% limits, as ratios of estimate to reference.

    They are taken on logarithms, since counting errors grow with the count.
    """

    pairs: list[CountPair]
    mean_ratio: float
    limits: tuple[float, float] | None

    @classmethod
    def of(cls, pairs: list[CountPair]) -> Self | None:
        logs = [math.log(pair.estimate_per_ul / pair.reference_per_ul) for pair in pairs]
        if not logs:
            return None
        mean = statistics.fmean(logs)
        reach = 1.96 * statistics.stdev(logs) if len(logs) > 1 else None
        limits = None if reach is None else (math.exp(mean - reach), math.exp(mean + reach))
        return cls(pairs, math.exp(mean), limits)


@dataclass(frozen=True)
class Validation:
    """A slide counts as called positive if parasites are suspected, before any review."""

    can_suspect: bool  # False if the model's false flags are unknown on this microscope.
    sensitivity: Share
    specificity: Share
    sensitivity_of_any_flag: Share
    specificity_of_any_flag: Share
    sensitivity_by_density: dict[str, Share]
    counts_within_25_percent: Share
    agreement: Agreement | None
    missed: list[str]
    false_alarms: list[str]
    slides_without_count: list[str]
    slides_without_reference: list[str]
    rows_without_slide: list[str]


def validate(rows: Sequence[SlideRow], references: References) -> Validation:
    known = references.by_slide
    results = {path_of(row): row.result for row in rows if row.result and row.result.tally.cells}
    compared = {path: result for path, result in results.items() if path in known}
    positive = [path for path in compared if known[path].positive]
    negative = [path for path in compared if not known[path].positive]
    called = {path for path, r in compared.items() if r.outcome == Outcome.PARASITES_SUSPECTED}
    flagged = {path for path, result in compared.items() if result.tally.flagged}
    densities = {path: value for path in positive if (value := known[path].density_per_ul)}
    # A slide with no estimate is not within 25%, so it stays in the share.
    pairs = [CountPair(str(p), d, compared[p].density_per_ul or 0) for p, d in densities.items()]
    paths = list(map(path_of, rows))
    return Validation(
        can_suspect=all(result.clean_limit is not None for result in results.values()),
        sensitivity=Share.of(path in called for path in positive),
        specificity=Share.of(path not in called for path in negative),
        sensitivity_of_any_flag=Share.of(path in flagged for path in positive),
        specificity_of_any_flag=Share.of(path not in flagged for path in negative),
        sensitivity_by_density={
            _band_name(low, high): Share.of(
                path in called for path, density in densities.items() if low <= density < high
            )
            for low, high in pairwise(DENSITY_BANDS)
        },
        counts_within_25_percent=Share.of(
            abs(pair.estimate_per_ul / pair.reference_per_ul - 1) <= CLOSE_COUNT for pair in pairs
        ),
        agreement=Agreement.of([pair for pair in pairs if pair.estimate_per_ul]),
        missed=[str(path) for path in positive if path not in called],
        false_alarms=[str(path) for path in negative if path in called],
        slides_without_count=[str(path) for path in paths if path not in results],
        slides_without_reference=[str(path) for path in paths if path not in known],
        rows_without_slide=references.rows_without_slide,
    )


def _band_name(low: float, high: float) -> str:
    if not low:
        return f"under {high:,}"
    return f"{low:,} or more" if math.isinf(high) else f"{low:,} to {high - 1:,}"

"""A slide's verdicts as evidence: which cells were judged, and how many cells each stands for."""

import heapq
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from device_runtime.array_types import Array
from device_runtime.counting.films import Film
from device_runtime.counting.reviewing.verdict_weights import verdict_weights
from device_runtime.counting.verdicts import Verdict
from device_runtime.model.cell_table import Known
from device_runtime.records.records import DRAWN_SOURCE, Records
from device_runtime.records.store.rows import Slide

_KNOWN: dict[Verdict | None, Known] = {
    Verdict.PARASITE: Known.PARASITE,
    Verdict.GAMETOCYTE: Known.PARASITE,
    Verdict.NOT_PARASITE: Known.NOT_PARASITE,
}


@dataclass(frozen=True)
class JudgedField:
    """`cells` (n,) are indices in the stored field, with what is `known` of each and its weight."""

    id: int
    cells: Array
    known: Array
    weights: Array


@dataclass(frozen=True)
class JudgedSlide:
    """Where no parasite was found, the fields also list the cells for which no verdict speaks.

    Elsewhere those may be parasites, so they are only counted, as `unlisted`.
    """

    slide: Slide
    fields: list[JudgedField]
    unlisted: int
    unfound_parasites: int  # Marked by the operator where the finder saw no cell.


def slide_name(slide: Slide) -> str:
    """The number that the operator knows and a random code. It holds no typed text."""
    return f"#{slide.number} ({slide.uid})"


def latest(slides: Iterable[Slide], count: int, film: Film) -> list[Slide]:
    """Of that film and with pictures, oldest first. One station's clock may have been wrong."""
    by_station: dict[str, list[Slide]] = {}
    for slide in slides:
        drawn = slide.result and slide.result.drawn
        if slide.can_teach(film) and not drawn:
            own = by_station.setdefault(slide.station_id, [])
            own[:] = [*own, slide][-count:]
    aged = ((len(own) - n, slide) for own in by_station.values() for n, slide in enumerate(own))
    return [slide for _, slide in heapq.nsmallest(count, aged, key=lambda pair: pair[0])][::-1]


def own_finished_slides(records: Records, count: int) -> list[Slide]:
    """The `latest` thin films that were read at this station's microscope, and still count."""
    query = (
        "SELECT * FROM slides WHERE station_id = ? AND finished_at IS NOT NULL "
        "AND film = ? AND NOT voided AND NOT set_aside ORDER BY number DESC LIMIT ?"
    )
    slides = records.database.select(Slide, query, records.stations.own_id, Film.THIN, count)
    return latest(slides[::-1], count, Film.THIN)


def judged_slide(records: Records, slide: Slide) -> JudgedSlide | None:
    """None if it has no verdict, or a program drew any of it. Unsure cells are left out."""
    with records.database.transaction():
        review, counted = records.reviews.state(slide), records.counted_cells.of(slide)
        if any(field.source == DRAWN_SOURCE for field in counted.fields.values()):
            return None
        ranked, (weights, unspoken) = review.ranking.cells, verdict_weights(review)
        size = max((int(own.max(initial=0)) for own in counted.numbers.values()), default=0) + 1
        known, weight_of = np.full(size, Known.UNJUDGED, np.int8), np.zeros(size, np.float32)
        for cell, answer, weight in zip(ranked[review.ranks], review.answers, weights, strict=True):
            if answer.verdict in _KNOWN:
                known[cell], weight_of[cell] = _KNOWN[answer.verdict], weight
        if not weight_of.any():
            return None
        if clean := review.counts.keys() == {Verdict.NOT_PARASITE}:
            weight_of[ranked[unspoken]] = 1
        fields = []
        for number, cells in counted.numbers.items():
            own = np.flatnonzero((weight_of[cells] > 0) & ~counted.census.repeats(number, cells))
            if len(own):
                rows = own.astype(np.int32), known[cells[own]], weight_of[cells[own]]
                fields.append(JudgedField(counted.fields[number].id, *rows))
    confirmed = sum(count for verdict, count in review.counts.items() if verdict.confirms)
    unfound = confirmed - int(np.sum(known == Known.PARASITE))
    return JudgedSlide(slide, fields, 0 if clean else len(unspoken), unfound)

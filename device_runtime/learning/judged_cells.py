"""The judged cells of many slides, looked at again in their stored pictures."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from device_runtime.imaging.files.pictures import read_picture
from device_runtime.imaging.illumination import lit_view
from device_runtime.learning.adapting import seen_slides
from device_runtime.learning.judged_slides import JudgedField, JudgedSlide, judged_slide, slide_name
from device_runtime.model.bundle import Bundle
from device_runtime.model.cell_table import CellTable, Known
from device_runtime.records.records import Records
from device_runtime.records.store.rows import Slide
from device_runtime.system.threads import map_ahead

MAX_SLIDES = 200
_MAX_FIELDS = {Known.PARASITE: 400, Known.NOT_PARASITE: 400, Known.UNJUDGED: 50}
"""By the weightiest thing that is known in a field. They bound the work, as do the next two."""
_MAX_VERDICTS = 1500  # In each kind of field.
_UNJUDGED_CELLS = 3000


def judged_cells(
    records: Records,
    slides: Iterable[Slide],
    bundle: Bundle,
    threads: int | None = None,
    progress: Callable[[float], None] = lambda _share: None,
) -> Iterator[CellTable]:
    """Parts of one table, from `slides` of the bundle's film. Of many fields, a sample serves."""
    scorer = bundle.scorer
    judged: list[JudgedSlide] = []
    for slide in slides:
        progress(0)
        if slide.can_teach(bundle.film):
            judged += filter(None, [judged_slide(records, slide)])

    def look(job: tuple[Slide, JudgedField]) -> CellTable:
        slide, field = job
        view = lit_view(read_picture(records.fields.jpeg(field.id)).pixels)
        cells = records.fields.cell_map(field.id)
        boxes = cells.boxes[field.cells] - (*view.origin, 0, 0)
        seen = bundle.reader.recall(view, boxes, cells.usual_diameter)
        return CellTable.of(seen, field.known, field.weights, slide_name(slide))

    jobs = _sampled(judged, set(seen_slides(bundle)))
    for done, table in enumerate(map_ahead(look, jobs, threads), start=1):
        progress(done / len(jobs))
        yield table
    for one in judged:
        name = slide_name(one.slide)
        yield CellTable.unscored(scorer, Known.UNJUDGED, one.unlisted, name)  # So each has a row.
        for _ in range(one.unfound_parasites):
            yield CellTable.unscored(scorer, Known.PARASITE, 1, name)


def _sampled(
    slides: Sequence[JudgedSlide], seen: Collection[str]
) -> list[tuple[Slide, JudgedField]]:
    """Each kind of field is drawn apart, so that the rare ones are not crowded out.

    So are the slides that the bundle has not `seen`, on which alone it can be tested.
    """
    rng = np.random.default_rng(0)
    fields = [(one.slide, field) for one in slides for field in one.fields]
    kinds = np.array([field.known.max() for _, field in fields], int)
    fresh = np.array([slide_name(slide) not in seen for slide, _ in fields], bool)
    verdicts = np.array([np.sum(field.known != Known.UNJUDGED) for _, field in fields], int)
    scales, ages = np.zeros(len(fields)), np.unique(fresh)
    for (kind, most), age in product(_MAX_FIELDS.items(), ages):
        order = rng.permutation(np.flatnonzero((kinds == kind) & (fresh == age)))
        if len(drawn := order[: most // len(ages)]):
            enough = np.searchsorted(np.cumsum(verdicts[drawn]), _MAX_VERDICTS // len(ages))
            scales[drawn[: enough + 1]] = len(order) / len(drawn[: enough + 1])
    drawn = np.flatnonzero(scales)
    with_unjudged = sum(Known.UNJUDGED in fields[index][1].known for index in drawn)
    each = max(1, _UNJUDGED_CELLS // max(1, with_unjudged))
    return [(fields[n][0], _thinned(fields[n][1], scales[n], each, rng)) for n in drawn]


def _thinned(field: JudgedField, scale: float, most: int, rng: np.random.Generator) -> JudgedField:
    """Every judged cell, and at `most` so many of the others."""
    unjudged = rng.permutation(np.flatnonzero(field.known == Known.UNJUDGED))
    weights = field.weights * scale
    weights[unjudged[:most]] *= max(1, len(unjudged) / most)
    kept = np.setdiff1d(np.arange(len(weights)), unjudged[most:])
    return replace(field, cells=field.cells[kept], known=field.known[kept], weights=weights[kept])

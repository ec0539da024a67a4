"""What a finished slide says about its stain, and about the bundle that screened it."""

import numpy as np

from device_runtime.array_types import Array
from device_runtime.counting.own_rates import SlideMeasures
from device_runtime.counting.reviewing.verdict_weights import parasite_scores, verdict_weights
from device_runtime.counting.thin_film import Outcome
from device_runtime.imaging.cell_differences import cell_densities
from device_runtime.imaging.files.pictures import read_picture
from device_runtime.imaging.illumination import lit_view
from device_runtime.model.calibration import MIN_CELLS
from device_runtime.records.records import Records
from device_runtime.records.store.rows import Slide

_FIELDS_FOR_STAIN = 3


def _stain(records: Records, field_id: int) -> Array:
    """The RGB density of a field's typical cell."""
    view = lit_view(read_picture(records.fields.jpeg(field_id)).pixels)
    outlines = records.fields.cell_map(field_id).outlines.moved(-view.origin[0], -view.origin[1])
    return np.median(cell_densities(view, outlines), axis=0)


def measure_slide(records: Records, slide: Slide) -> SlideMeasures:
    """An unfinished review, or an unsure cell on a slide with no parasite, gives no rate."""
    assert slide.result
    result = slide.result.result
    tally, false_flags, caught = result.tally, None, None
    scores: tuple[float, ...] = ()
    if result.outcome in (Outcome.NONE_SEEN, Outcome.TOO_FEW_CELLS) and tally.blood >= MIN_CELLS:
        false_flags = tally.flagged, tally.blood
    elif tally.parasites and not tally.looks_left:
        review = records.reviews.state(slide)
        weights = verdict_weights(review)[0] * review.parasites
        flagged = weights[review.ranks < review.ranking.flagged].sum()
        # The estimate also counts parasites that the finder missed, and those that no sample met.
        caught = float(flagged / max(weights.sum(), review.total, 1)), tally.parasites
        scores = parasite_scores(review)
    fields = [x for x in records.fields.of_slide(slide.id) if not (x.rejection or x.discarded)]
    stains = [
        _stain(records, field.id)
        for field in fields[:: max(1, len(fields) // _FIELDS_FOR_STAIN)][:_FIELDS_FOR_STAIN]
    ]
    stain = tuple(np.median(stains, axis=0).tolist()) if stains else None
    return SlideMeasures(
        slide.number,
        slide.finished_at or "",
        slide.bundle_identity,
        stain,
        false_flags,
        caught,
        scores,
    )

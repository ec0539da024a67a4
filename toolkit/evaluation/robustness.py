"""How much of its sensitivity a bundle keeps on the spoiled fields that it still accepts."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import msgspec
import numpy as np

from device_runtime.array_types import Array
from device_runtime.errors import FieldRejectedError
from device_runtime.imaging.files.pictures import read_picture
from device_runtime.imaging.previews import encode_jpeg
from device_runtime.model.bundle import Bundle
from device_runtime.model.reader import box_centres
from device_runtime.screening.field import screen_field
from device_runtime.screening.quality import depths_in
from device_runtime.system.threads import map_ahead
from toolkit.datasets.fields import label_boxes
from toolkit.evaluation.degrading import DEGRADATIONS
from toolkit.evaluation.field_metrics import ScoredField, total_counts


class SpoiledFigures(msgspec.Struct, frozen=True):
    """The counts of parasites and flags are from the fields that were accepted when spoiled."""

    fields: int
    accepted: int
    caught_when_clear: int
    caught: int
    false_flags_when_clear: int
    false_flags: int


def spoiled_metrics(bundle: Bundle, clear: Sequence[ScoredField]) -> dict[str, SpoiledFigures]:
    """For each of `DEGRADATIONS`, on the accepted fields that hold a parasite."""
    clear = [one for one in clear if one.accepted and one.truth.of("parasitized")]
    spoiled = list(map_ahead(lambda one: _spoiled(bundle, one), clear))
    figures = {}
    for name in DEGRADATIONS if clear else ():
        pairs = [own[name] for own in spoiled if name in own]
        before, after = (total_counts([pair[side] for pair in pairs]) for side in (0, 1))
        figures[name] = SpoiledFigures(
            len(clear),
            len(pairs),
            before["caught"],
            after["caught"],
            before["false"],
            after["false"],
        )
    return figures


def _spoiled(bundle: Bundle, clear: ScoredField) -> dict[str, tuple[ScoredField, ScoredField]]:
    """The part that is still counted, before and after each degradation that leaves any."""
    pixels, diameter = read_picture(clear.truth.path).pixels, float(np.median(clear.boxes[:, 2:]))
    accepted = {}
    for name, degrade in DEGRADATIONS.items():
        spoiled = degrade(pixels, diameter)
        try:
            screened = screen_field(bundle, encode_jpeg(spoiled, 95))
        except FieldRejectedError:
            continue
        zoom = pixels.shape[1] / spoiled.shape[1]
        corners = screened.picture_corners * zoom
        before = clear if screened.sharp_share == 1 else _within(clear, corners)
        after = replace(before, boxes=screened.boxes * zoom, scores=screened.scores, stages=())
        accepted[name] = before, after
    return accepted


def _within(field: ScoredField, corners: Array) -> ScoredField:
    def inside(boxes: Array) -> Array:
        return depths_in(corners, box_centres(boxes)) >= 0

    labels = list(compress(field.truth.labels, inside(label_boxes(field.truth.labels))))
    kept, truth = inside(field.boxes), replace(field.truth, labels=labels)
    return ScoredField(truth, field.threshold, True, field.boxes[kept], field.scores[kept])

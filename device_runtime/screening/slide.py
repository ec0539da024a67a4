"""Screen the picture files of one slide, several at a time."""

import heapq
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from device_runtime.array_types import Array
from device_runtime.counting.thin_film import Tally
from device_runtime.errors import FieldRejectedError, PictureError
from device_runtime.imaging.pictures import PictureSource
from device_runtime.imaging.previews import close_up
from device_runtime.model.bundle import Bundle
from device_runtime.rejections import Reason, Rejection
from device_runtime.screening.field import screen_field
from device_runtime.screening.overlay import field_overlay
from device_runtime.screening.repeats import SeenFields
from device_runtime.system.threads import available_cores, map_ahead

MAX_FLAGS_SHOWN = 300


@dataclass(frozen=True)
class FieldSummary:
    """What is kept of a field once its pixels are gone. `reason` is None if it was counted."""

    file: str
    reason: Rejection | None = None
    readable: bool = True
    boxes: Array = field(default_factory=lambda: np.empty((0, 4), int))
    scores: Array = field(default_factory=lambda: np.empty(0))
    flagged: Array = field(default_factory=lambda: np.empty(0, bool))
    overlay: bytes = b""

    @property
    def name(self) -> str:
        return Path(self.file).name


@dataclass(frozen=True)
class ShownFlag:
    """A flagged cell's close-up. Fields and cells are numbered from 1."""

    score: float
    field: int
    cell: int
    picture: bytes


@dataclass(frozen=True)
class ScreenedSlide:
    fields: list[FieldSummary]
    shown_flags: list[ShownFlag]

    @property
    def tally(self) -> Tally:
        flagged = sum(int(one.flagged.sum()) for one in self.fields)
        return Tally(sum(len(one.scores) for one in self.fields), flagged, flagged)


def summarise_field(
    bundle: Bundle,
    path: PictureSource,
    number: int = 0,
    *,
    pictures: bool = False,
    threads: int = 1,
) -> tuple[FieldSummary, list[ShownFlag]]:
    try:
        screened = screen_field(bundle, path, threads=threads)
    except (PictureError, FieldRejectedError) as error:
        return FieldSummary(str(path), error.rejection, isinstance(error, FieldRejectedError)), []
    overlay, shown = b"", []
    if pictures:
        overlay, boxes = field_overlay(screened), screened.view_boxes
        for cell in np.flatnonzero(screened.flagged).tolist():
            picture = close_up(screened.view.pixels, boxes[cell])
            shown.append(ShownFlag(screened.scores[cell], number, cell + 1, picture))
    found = (screened.boxes, screened.scores, screened.flagged)
    return FieldSummary(str(path), None, True, *found, overlay), shown


def screen_slide(
    bundle: Bundle,
    paths: Sequence[PictureSource],
    threads: int | None = None,
    *,
    pictures: bool = False,
) -> ScreenedSlide:
    """Screen each file; with `pictures`, keep what a report shows."""
    each = max(1, (threads or available_cores()) // len(paths))
    summaries = map_ahead(
        lambda job: summarise_field(bundle, job[1], job[0], pictures=pictures, threads=each),
        enumerate(paths, start=1),
        threads,
    )
    return _without_repeats(summaries)


def _without_repeats(summaries: Iterable[tuple[FieldSummary, list[ShownFlag]]]) -> ScreenedSlide:
    seen: SeenFields[int] = SeenFields(max_shift=0.3, min_shared=0.85)
    fields: list[FieldSummary] = []
    flags: list[ShownFlag] = []
    for summary, shown in summaries:
        if summary.reason is None:
            earlier = seen.repeated(summary.boxes)
            if earlier is None:
                seen.add(len(fields), summary.boxes)
            elif summary.flagged.sum() > fields[earlier].flagged.sum():
                # The same field again, perhaps in better focus: a flag is never the one to go.
                fields[earlier] = _repeat(fields[earlier], of=summary)
                flags = [flag for flag in flags if flag.field != earlier + 1]
                seen.forget(earlier)
                seen.add(len(fields), summary.boxes)
            else:
                summary, shown = _repeat(summary, of=fields[earlier]), []
        fields.append(summary)
        flags = heapq.nlargest(MAX_FLAGS_SHOWN, flags + shown, key=lambda flag: flag.score)
    return ScreenedSlide(fields, flags)


def _repeat(summary: FieldSummary, of: FieldSummary) -> FieldSummary:
    return FieldSummary(summary.file, Rejection(Reason.SAME_PICTURE, {"file": of.name}))

"""What is kept of each field of a slide, and the work of screening them side by side."""

import operator
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np

from device_runtime.array_types import Array
from device_runtime.counting.clarity import Clarity
from device_runtime.errors import FieldRejectedError, PictureError
from device_runtime.imaging.views import Position, View
from device_runtime.model.bundle import Bundle
from device_runtime.model.cell_classes import Classes
from device_runtime.rejections import Reason, Rejection
from device_runtime.screening.field import WIDEST, ScreenedField, screen_field
from device_runtime.screening.places import Place
from device_runtime.system.threads import map_ahead

_STAGED_FROM = 0.1
_TOO_WIDE = Reason.VIEW_TOO_WIDE, Reason.TOO_MANY_PIXELS, Reason.OUT_OF_MEMORY
_UNRECOGNISED = (
    *(Reason.NO_SMEAR, Reason.NO_THICK_FILM, Reason.THICK_FILM, Reason.THIN_FILM),
    *(Reason.CELLS_TOO_SMALL, Reason.BLANK),
)
_LOSES_ITS_CELLS = (
    17_000_000  # From these pixels, a picture is first seen at a quarter of its size.
)


@dataclass(frozen=True)
class FieldSummary:
    """What is kept of a field once its pixels are gone. `reason` is None if it was counted.

    `repeats` marks the cells that are counted in another picture. A picture that adds nothing is
    a `repeat_of` that file. Lengths are in the picture at its full size.
    """

    file: str
    reason: Rejection | None = None
    readable: bool = True
    boxes: Array = field(default_factory=lambda: np.empty((0, 4), int))
    scores: Array = field(default_factory=lambda: np.empty(0))
    flagged: Array = field(default_factory=lambda: np.empty(0, bool))
    repeats: Array = field(default_factory=lambda: np.empty(0, bool))
    classes: Array = field(default_factory=lambda: np.empty((0, 0)))
    kinds: Classes = field(default_factory=Classes)
    white_boxes: Array = field(default_factory=lambda: np.empty((0, 4), int))
    white_repeats: Array = field(default_factory=lambda: np.empty(0, bool))
    white_cut: Array = field(default_factory=lambda: np.empty(0, bool))
    diameter: float | None = None
    sharp_share: float = 1
    crowded: bool = False
    clarity: Clarity | None = None
    place: Place | None = None
    repeat_of: str | None = None
    overlay: bytes = b""

    @classmethod
    def of(cls, name: str, screened: ScreenedField, position: Position | None = None) -> Self:
        return cls(
            name,
            boxes=screened.boxes,
            scores=screened.scores,
            flagged=screened.flagged,
            repeats=np.zeros_like(screened.flagged),
            classes=screened.classes.astype(np.float32),
            kinds=screened.kinds,
            white_boxes=screened.white_boxes,
            white_repeats=np.zeros_like(screened.white_cut),
            diameter=screened.diameter * screened.reduction,
            white_cut=screened.white_cut,
            sharp_share=screened.sharp_share,
            crowded=screened.crowded,
            clarity=screened.clarity,
            place=screened.place(position),
        )

    @property
    def name(self) -> str:
        return Path(self.file).name

    @property
    def likeliest(self) -> list[str | None]:
        """Each cell's class, if the bundle has classes."""
        return self.kinds.likeliest(self.classes)

    @property
    def stages(self) -> list[str | None]:
        """Each suspicious cell's stage, from a bundle that tells stages apart."""
        suspicious = self.flagged | (self.scores >= _STAGED_FROM)
        stages = zip(self.kinds.stages(self.classes), suspicious, strict=True)
        return [stage if wanted else None for stage, wanted in stages]


Summarised = Iterable[tuple[FieldSummary, ScreenedField | None]]
"""For a view or else each of its tiles: the summary and, if pictures are wanted, the field."""


def summarise_field(
    bundle: Bundle,
    view: View,
    *,
    pictures: bool = False,
    threads: int = 1,
    diameter: float | None = None,
) -> tuple[FieldSummary, ScreenedField | None]:
    """Not even a fault of ours on one picture may end the slide."""
    try:
        screened = screen_field(bundle, view.picture, threads=threads, diameter=diameter)
        return FieldSummary.of(view.name, screened, view.position), screened if pictures else None
    except (PictureError, FieldRejectedError) as error:
        reason, readable = error.rejection, isinstance(error, FieldRejectedError)
    except Exception as error:
        reason, readable = Rejection(Reason.FAILED, {"cause": repr(error)[:200]}), False
    return FieldSummary(view.name, reason, readable), None


def is_too_wide(bundle: Bundle, view: View, rejection: Rejection) -> bool:
    """Whether a picture that was rejected should be read in tiles. The first good one tells."""
    surely = rejection.reason in _TOO_WIDE
    if view.tiles and (surely or rejection.reason in _UNRECOGNISED):
        for tile in view.tiles(0 if surely else _LOSES_ITS_CELLS):
            if diameter := summarise_field(bundle, tile)[0].diameter:
                return surely or tile.whole_side > WIDEST * diameter
    return False


def field_jobs(
    bundle: Bundle, views: Iterable[View], *, pictures: bool = False, threads: int = 1
) -> Iterator[Callable[[], Summarised]]:
    """To be started in order, on any number of threads, with the same result.

    The first field that is accepted tells the others the size of its cells, so they wait for it.
    """

    def job(view: View, before: Future[float | None], after: Future[float | None]) -> Summarised:
        if diameter := before.result():
            after.set_result(diameter)
        done = summarise_field(bundle, view, pictures=pictures, threads=threads, diameter=diameter)
        if not diameter:
            after.set_result(done[0].diameter)
        if view.tiles and done[0].reason and is_too_wide(bundle, view, done[0].reason):
            jobs = field_jobs(bundle, view.tiles(0), pictures=pictures)
            return (one for tile in map_ahead(operator.call, jobs, threads) for one in tile)
        return [done]

    known = Future[float | None]()
    known.set_result(None)
    for view in views:
        yield partial(job, view, known, known := Future())

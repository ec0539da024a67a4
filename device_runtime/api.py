"""What `from device_runtime import ...` gives: plain arguments in, plain and stable results out."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import TypeAlias, cast

import numpy as np

from device_runtime.array_types import Array
from device_runtime.counting.thin_film import AIM_RANGE, RED_CELL_RANGE, Outcome, Settings
from device_runtime.errors import (
    RejectionError,
    SmearkitError,
)
from device_runtime.imaging.files.pictures import NamedPicture
from device_runtime.imaging.views import View
from device_runtime.model.bundle import Bundle
from device_runtime.model.calibration import rates_in_use
from device_runtime.rejections import Reason
from device_runtime.reports.fields import require_readable
from device_runtime.reports.rejections import word_error, word_rejection
from device_runtime.reports.slide_wording import describe, main_figures
from device_runtime.screening import field, slide
from device_runtime.screening.summary import FieldSummary
from device_runtime.sources.files import list_slide, views_in, views_of

PathName: TypeAlias = str | os.PathLike[str]
AnyPicture: TypeAlias = "PathName | bytes | Array"
_FIGURES = (  # As `screen --json` gives them.
    *("outcome", "cells", "flagged", "white_cells", "slide_score"),
    *("parasitaemia_percent", "interval_percent", "density_per_ul"),
)


@dataclass(frozen=True)
class Cell:
    """`box` is x, y, width and height in the upright picture. `score` ranks; it is no chance.

    A `repeat` is counted in another picture of the slide. `stage` is what the model proposes for
    a suspicious cell, if it tells stages apart. `kind` is its likeliest class.
    """

    box: tuple[int, int, int, int]
    score: float
    flagged: bool
    repeat: bool = False
    stage: str | None = None
    kind: str | None = None


@dataclass(frozen=True)
class WhiteCell:
    box: tuple[int, int, int, int]
    repeat: bool = False


@dataclass(frozen=True, repr=False)
class FieldResult:
    """A field's counted cells. One that was not counted has none, and has a `reason`.

    A thick film's `cells` are its candidates, and only it has `white_cells`.
    """

    name: str
    cells: list[Cell]
    reason: Reason | None = None
    advice: str | None = None
    white_cells: list[WhiteCell] | None = None

    @property
    def accepted(self) -> bool:
        return self.reason is None

    @property
    def flags(self) -> list[Cell]:
        """The flagged cells, most suspicious first."""
        return sorted((cell for cell in self.cells if cell.flagged), key=lambda cell: -cell.score)

    def __repr__(self) -> str:
        if self.advice:
            return f"<Field {self.name}: not counted: {self.advice}>"
        if self.white_cells is not None:
            counts = f"{len(self.white_cells)} white cells, {len(self.cells)} candidates"
            return f"<Field {self.name}: {counts}>"
        return f"<Field {self.name}: {len(self.cells)} cells, {len(self.flags)} flagged>"


@dataclass(frozen=True, repr=False)
class SlideResult:
    """A slide before any review. A figure is None where it is unknown; that is not a zero."""

    outcome: Outcome
    cells: int
    flagged: int
    parasitaemia_percent: float | None
    interval_percent: tuple[float, float] | None
    density_per_ul: float | None
    fields: list[FieldResult]
    text: str
    white_cells: int | None = None  # Of a thick film, whose `cells` are its candidates.
    slide_score: float | None = None  # It orders slides by suspicion, whatever their length.

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        counts = f"{self.flagged:,} of {self.cells:,} cells flagged in {len(self.fields)} fields"
        if self.white_cells is not None:
            counts = f"{self.white_cells:,} white cells in {len(self.fields)} fields"
        return f"<Slide {self.outcome}: {counts}>"


def screen_field(bundle: Bundle, picture: AnyPicture) -> FieldResult:
    """Screen one picture: a path, a file's bytes, or RGB uint8 pixels (height, width, 3).

    It is screened as the film that the bundle is for.
    Raises `PictureError` if it cannot be read, and `FieldRejectedError` if it cannot be trusted.
    """
    named = _named(picture, 1)
    try:
        screened = field.screen_field(bundle, named)
    except RejectionError as error:
        error.args = (f"{named}: {word_error(error)}",)
        raise
    return _field_result(bundle, FieldSummary.of(named.label, screened))


def screen_slide(
    bundle: Bundle,
    pictures: "PathName | Iterable[AnyPicture]",
    *,
    red_cells_per_ul: float | None = None,
    target_cells: int = Settings.target_cells,
    exclude_per_ul: float | None = None,
    data_dir: PathName | None = None,
    threads: int | None = None,
) -> SlideResult:
    """Screen one slide: its folder, video or scan, or pictures as `screen_field` takes them.

    A picture that cannot be counted is listed with its reason. `data_dir` is where to look for
    this microscope's calibration. Raises `SmearkitError` if no picture can be read.
    """
    _require_within("red_cells_per_ul", red_cells_per_ul, *RED_CELL_RANGE)
    _require_within("exclude_per_ul", exclude_per_ul, *AIM_RANGE)
    if target_cells < 1:
        raise ValueError("target_cells must be at least 1")
    rates = bundle.rates if data_dir is None else rates_in_use(bundle, Path(data_dir))
    screened = slide.screen_slide(bundle, _slide_views(pictures), threads)
    require_readable(screened.fields)
    result = screened.judge(
        rates, Settings(target_cells, exclude_per_ul=exclude_per_ul), red_cells_per_ul
    )
    figures = main_figures(result)
    return SlideResult(
        fields=[_field_result(bundle, found) for found in screened.fields],
        text=describe(result).as_text(),
        **{name: figures.get(name) for name in _FIGURES},  # type: ignore[arg-type]
    )


def _require_within(name: str, value: float | None, least: float, most: float) -> None:
    if value is not None and not least <= value <= most:
        raise ValueError(f"{name} must be from {least:,} to {most:,}")


def _slide_views(pictures: "PathName | Iterable[AnyPicture]") -> Iterable[View]:
    if isinstance(pictures, str | os.PathLike):
        return list_slide([Path(pictures)]).views
    single = isinstance(pictures, bytes) or (isinstance(pictures, np.ndarray) and pictures.ndim < 4)
    given = cast("Iterable[AnyPicture]", [pictures] if single else pictures)
    if not (named := [_named(picture, number) for number, picture in enumerate(given, start=1)]):
        raise SmearkitError("a slide needs at least one picture")
    if len(paths := [x.content for x in named if isinstance(x.content, Path)]) == len(named):
        return views_in(paths)
    return chain.from_iterable(map(views_of, named))


def _named(picture: AnyPicture, number: int) -> NamedPicture:
    name = f"picture {number}"
    if isinstance(picture, str | os.PathLike):
        return NamedPicture(os.fspath(picture), Path(picture))
    if isinstance(picture, bytes | bytearray | memoryview):
        return NamedPicture(name, bytes(picture))
    if not isinstance(picture, np.ndarray):
        raise TypeError(f"a picture is a path, bytes or an array, not {type(picture).__name__}")
    if picture.dtype != np.uint8 or picture.shape[2:] != (3,) or not picture.size:
        raise ValueError(
            f"{name} must be RGB uint8 (height, width, 3), not {picture.dtype} {picture.shape}"
        )
    return NamedPicture(name, np.ascontiguousarray(picture))


def _field_result(bundle: Bundle, found: FieldSummary) -> FieldResult:
    if found.reason:
        return FieldResult(found.file, [], found.reason.reason, word_rejection(found.reason))
    columns = (column.tolist() for column in (found.scores, found.flagged, found.repeats))
    cells = list(
        map(Cell, map(tuple, found.boxes.tolist()), *columns, found.stages, found.likeliest)
    )
    white = map(WhiteCell, map(tuple, found.white_boxes.tolist()), found.white_repeats.tolist())
    return FieldResult(found.file, cells, white_cells=[*white] if bundle.by_white_cells else None)

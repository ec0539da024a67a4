"""A screened field as the records keep it: one JPEG, its cells, and close-ups of its flags."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Self

import msgspec
import numpy as np

from device_runtime.array_types import Array
from device_runtime.counting.clarity import Clarity
from device_runtime.errors import SmearkitError
from device_runtime.imaging.outlines import RAYS, Outlines
from device_runtime.imaging.previews import close_up, encode_jpeg, shrink
from device_runtime.model.cell_classes import Classes
from device_runtime.model.reader import box_centres
from device_runtime.records.store.light_pictures import Patches, small_picture
from device_runtime.records.store.rows import Mark, ThickField, WhiteCell
from device_runtime.reports.languages import _
from device_runtime.screening.field import ScreenedField
from device_runtime.screening.overlay import shaded
from device_runtime.screening.places import Place
from device_runtime.screening.quality import depths_in
from device_runtime.screening.slide_map import Identified

_STORED_DIAMETER = 72  # Enough to see a ring, and to train on.
_STORED_WHITE_CELL = 96
_MAX_SIDE = 3000
_NEIGHBOURS, _FEWEST_NEIGHBOURS = 15, 5
_PACKED = b"\xff" * 4  # No score begins so, and until version 5 the cells began with one.
Corners = tuple[tuple[int, int], ...]


class _Packed(msgspec.Struct, array_like=True):
    """Little-endian rows."""

    cells: bytes  # Float32: score, x, y and diameter.
    classes: bytes  # Float16.
    kinds: Classes
    clarity: Clarity | None
    dusty: tuple[int, ...]
    sharp_part: Corners
    patches: Patches | None


@dataclass(frozen=True)
class CellMap:
    """The counted cells of a stored picture, in its pixels."""

    width: int
    height: int
    scores: Array
    outlines: Outlines
    classes: Array | None = None  # (n, k), by `kinds`.
    kinds: Classes = field(default_factory=Classes)
    clarity: Clarity | None = None
    dusty: tuple[int, ...] = ()  # As `Sightings` has them.
    sharp_part: Corners = ()  # Empty if all of it counts.
    patches: Patches | None = None  # If the picture is stored small.
    white_diameter: float = 0  # A thick film's scale, which its field's row holds.

    def as_row(self) -> dict[str, Any]:
        table = np.column_stack([self.scores, self.outlines.centres, self.outlines.diameters])
        classes = b"" if self.classes is None else self.classes.astype("<f2").tobytes()
        more = self.kinds, self.clarity, self.dusty, self.sharp_part, self.patches
        packed = msgspec.msgpack.encode(_Packed(table.astype("<f4").tobytes(), classes, *more))
        return {"width": self.width, "height": self.height, "cells": _PACKED + packed}

    @classmethod
    def from_row(cls, width: int, height: int, cells: bytes) -> Self:
        """Raises `ValueError` if the cells are damaged."""
        if not cells.startswith(_PACKED):
            table = np.frombuffer(cells, "<f4").reshape(-1, 3 + RAYS).astype(float)
            return cls(width, height, table[:, 0], Outlines(table[:, 1:3], table[:, 3:]))
        try:
            packed = msgspec.msgpack.decode(cells.removeprefix(_PACKED), type=_Packed)
        except msgspec.DecodeError as error:
            raise ValueError(f"not a field's cells: {error}") from error
        table = np.frombuffer(packed.cells, "<f4").reshape(-1, 4).astype(float)
        classes = np.frombuffer(packed.classes, "<f2").reshape(len(table), len(packed.kinds.names))
        outlines = Outlines.discs(table[:, 1:3], table[:, 3])
        more = packed.kinds, packed.clarity, packed.dusty, packed.sharp_part, packed.patches
        return cls(width, height, table[:, 0], outlines, classes, *more)

    def stage(self, cell: int) -> str | None:
        """What the model proposes if this is a parasite. None if it found no cell there."""
        if self.classes is None or cell >= len(self.classes):
            return None
        return self.kinds.stages(self.classes[cell : cell + 1])[0]

    @property
    def usual_diameter(self) -> float:
        """Of the cells that measure its blood."""
        return self.white_diameter or float(np.median(self.outlines.diameters))

    def red_cell_sizes(self, marks: Iterable[Mark]) -> dict[int, float | None]:
        """By mark id. A thick film has no red cells."""
        return {x.id: self.size_among_neighbours(x.cell) for x in marks if not self.white_diameter}

    def size_among_neighbours(self, cell: int) -> float | None:
        """Its diameter over the median of the nearest cells'. None if too few were found."""
        if cell >= len(self.scores) or len(self.scores) <= _FEWEST_NEIGHBOURS:
            return None
        gaps = np.hypot(*(self.outlines.centres - self.outlines.centres[cell]).T)
        diameters = self.outlines.diameters
        return float(diameters[cell] / np.median(diameters[gaps.argsort()[1 : _NEIGHBOURS + 1]]))

    @property
    def boxes(self) -> Array:
        return self.outlines.boxes(self.width, self.height)

    def require_inside(self, x: float, y: float) -> None:
        if not (0 <= x <= self.width and 0 <= y <= self.height):
            raise SmearkitError(_("That point is outside the field."))

    def is_sharp_at(self, x: float, y: float) -> bool:
        """Blood counts only there."""
        return (
            not self.sharp_part or depths_in(np.array(self.sharp_part), np.array([(x, y)]))[0] >= 0
        )

    def cell_at(self, x: float, y: float, least_diameter: float = 0) -> int | None:
        diameters = self.outlines.diameters.clip(least_diameter)
        reach = np.hypot(*(self.outlines.centres - (x, y)).T) / diameters
        return int(reach.argmin()) if reach.min(initial=1) < 0.6 else None

    def mark_row(self, cell: int) -> dict[str, Any]:
        """The columns that a mark takes from its cell."""
        x, y = self.outlines.centres[cell].tolist()
        diameter, score = float(self.outlines.diameters[cell]), float(self.scores[cell])
        return {"cell": cell, "x": x, "y": y, "diameter": diameter, "score": score}


@dataclass(frozen=True)
class StoredField:
    """`boxes` (n, 4) are in the picture as it was given. `close_ups` are the flags', by index."""

    jpeg: bytes
    cells: CellMap
    boxes: Array
    flagged: Array
    close_ups: dict[int, bytes]
    thick: ThickField | None = None
    place: bytes | None = None  # What its overlaps are found by.

    @classmethod
    def of(
        cls,
        found: ScreenedField,
        place: Place | None = None,
        seen: Identified | None = None,
        detailed: Array | None = None,
    ) -> Self:
        """A thin film's picture is stored small if only some cells are to be `detailed` (n,).

        Then, as on a thick film, close-ups are cut from the picture when they are shown.
        """
        pixels, is_thin = found.view.pixels, not found.by_white_cells
        wanted = _STORED_DIAMETER if is_thin else _STORED_WHITE_CELL
        typical = np.median(found.outlines.diameters) if is_thin else found.diameter
        stored = shrink(pixels, min(_MAX_SIDE, int(max(pixels.shape[:2]) * wanted / typical)))
        stored, (height, width) = shaded(found, stored), stored.shape[:2]
        zoom = width / pixels.shape[1]
        outlines = found.outlines.scaled(zoom)
        corners = (
            np.rint(found.corners * zoom).astype(int).tolist() if found.sharp_share < 1 else []
        )
        more = found.kinds, found.clarity, seen.dusty if seen else (), tuple(map(tuple, corners))
        cells = CellMap(width, height, found.scores, outlines, found.classes, *more)
        flags, thick = np.flatnonzero(found.flagged).tolist(), None
        close_ups = dict.fromkeys(flags, b"")
        diameter = float(typical * zoom)
        if is_thin and detailed is not None:
            cells = replace(
                cells, patches=Patches.cut(stored, outlines.centres[detailed], diameter)
            )
            jpeg = small_picture(stored, diameter)
        elif is_thin:
            jpeg = encode_jpeg(stored, 88)
            close_ups = {cell: close_up(pixels, found.view_boxes[cell]) for cell in flags}
        else:
            assert seen
            jpeg = encode_jpeg(stored, 92)
            centres = (box_centres(found.white_view_boxes) * zoom).round(1)
            rows = zip(
                centres.tolist(), seen.white_cells.tolist(), found.white_cut.tolist(), strict=True
            )
            white_cells = tuple(WhiteCell(x, y, number, cut=cut) for (x, y), number, cut in rows)
            thick = ThickField(
                diameter, white_cells, seen.new_share, seen.takes_place_of, found.crowded
            )
        where = place.encode() if place else None
        return cls(jpeg, cells, found.boxes, found.flagged, close_ups, thick, where)

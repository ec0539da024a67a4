"""A batch's tables: one row for each slide, and one for each cell."""

import csv
import io
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from device_runtime.counting.films import Film
from device_runtime.model.bundle import Bundle
from device_runtime.reports.slide_wording import slide_json
from device_runtime.reports.spreadsheet import as_text
from device_runtime.reports.statements import DISCLAIMER
from device_runtime.system.files import replacing
from toolkit.batch.progress import Progress, SlideRow

NOT_SCREENED = "not_screened"
SLIDE_COLUMNS = (
    *("name", "slide", "outcome", "cells", "flagged", "fields", "fields_counted"),
    *("parasitaemia_percent", "interval_low_percent", "interval_high_percent", "density_per_ul"),
    *("clean_slide_flag_limit", "warning", "reason", "bundle", "disclaimer"),
)
THICK_SLIDE_COLUMNS = (
    *("name", "slide", "outcome", "cells", "flagged", "fields", "fields_counted", "film"),
    *("fields_read", "white_cells", "candidates", "reason", "bundle", "disclaimer"),
)
THICK_CELL_COLUMNS = ("file", "slide", "x", "y", "width", "height", "score", "kind", "repeat")
CELL_COLUMNS = ("file", "slide", "x", "y", "width", "height", "score", "flagged", "repeat")


def path_of(row: SlideRow) -> Path:
    return Path(os.fsdecode(row.path))


def _as_path_text(path: Path) -> str:
    """Still a path, yet one that no spreadsheet takes for a number or a formula."""
    return str(path) if as_text(str(path)) == str(path) else os.path.join(os.curdir, path)


def write_slide_table(file: Path, rows: Sequence[SlideRow], bundle: Bundle) -> None:
    columns = THICK_SLIDE_COLUMNS if bundle.film == Film.THICK else SLIDE_COLUMNS

    def values(row: SlideRow) -> list[object]:
        path, result = path_of(row), row.either_result
        known: dict[str, Any] = slide_json(result) if result else {"outcome": NOT_SCREENED}
        low, high = known.get("interval_percent") or (None, None)
        known |= {
            "name": as_text(os.path.basename(os.path.abspath(path))),
            "slide": _as_path_text(path),
            "fields_read": known.get("fields"),
            "fields": row.fields,
            "fields_counted": row.fields_counted,
            "interval_low_percent": low,
            "interval_high_percent": high,
            "reason": as_text(row.reason),
            "bundle": bundle.name,
            "disclaimer": DISCLAIMER,
        }
        return [f"{v:.8g}" if isinstance(v, float) else v for v in map(known.get, columns)]

    _write_csv(file, columns, map(values, rows))


def write_cell_table(file: Path, slides: Sequence[Path], progress: Progress, film: Film) -> None:
    thick = film == Film.THICK

    def values() -> Iterator[Sequence[object]]:
        for path in slides:
            for field in progress.cells(path):
                where = as_text(os.fsdecode(field.name)), _as_path_text(path)
                cells = zip(field.boxes, field.scores, field.flagged, field.repeats, strict=True)
                for box, score, flagged, repeat in cells:
                    kind = "candidate" if thick else int(flagged)
                    yield *where, *box, f"{score:.6f}", kind, int(repeat)
                for box, repeat in zip(field.white_boxes, field.white_repeats, strict=True):
                    yield *where, *box, "", "white_cell", int(repeat)

    _write_csv(file, THICK_CELL_COLUMNS if thick else CELL_COLUMNS, values())


def _write_csv(path: Path, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    with replacing(path, private=True) as file:
        # The mark at the start tells Excel that this is UTF-8.
        text = io.TextIOWrapper(file, "utf-8-sig", "backslashreplace", newline="")
        writer = csv.writer(text)
        writer.writerow(columns)
        writer.writerows(rows)
        text.detach()

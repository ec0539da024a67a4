"""All records as CSV that a spreadsheet opens without running or rewriting any of the text."""

import csv
import io
import re
from collections.abc import Iterator
from typing import Any

from msgspec.structs import asdict

from device_runtime.records.records import Records

_OF_SLIDE = (
    "id",
    "uid",
    "sample_id",
    "operator",
    "notes",
    "started_at",
    "finished_at",
    "time_source",
)
_OF_RESULT = (
    *("outcome", "fields", "cells", "flagged", "unreviewed", "parasites", "gametocytes", "unsure"),
    *("parasitaemia_percent", "interval_low_percent", "interval_high_percent", "density_per_ul"),
    *("detection_limit_per_ul", "drawn"),
)
_OF_REVIEW = ("judged", "looks_left")
COLUMNS = (*_OF_SLIDE, *_OF_RESULT, "red_cells_per_ul", "bundle", "disclaimer", *_OF_REVIEW)
_TYPED = ("sample_id", "operator", "notes")
_FORMULA = re.compile(r"\s*[=+\-@'\uff1d\uff0b\uff0d\uff20]")
# A spreadsheet turns 007 into 7, 3-4 into a date and 12E3 into 12000.
_NUMBER_LIKE = re.compile(r"[0-9\s.,:/%-]+([eE][+-]?[0-9]+)?")
_PLAIN_INTEGER = re.compile(r"[1-9][0-9]{0,10}")


def as_text(typed: str) -> str:
    """Put an apostrophe before text that a spreadsheet would take for something else."""
    rewritten = _NUMBER_LIKE.fullmatch(typed) and not _PLAIN_INTEGER.fullmatch(typed)
    return f"'{typed}" if rewritten or _FORMULA.match(typed) else typed


def csv_lines(records: Records, *, decimal_comma: bool = False) -> Iterator[bytes]:
    """With `decimal_comma`, semicolons divide the columns, as is usual in such regions."""

    def line(values: list[Any]) -> bytes:
        texts = [f"{value:.8g}" if isinstance(value, float) else value for value in values]
        if decimal_comma:
            texts = [
                t.replace(".", ",") if isinstance(v, float) else t
                for t, v in zip(texts, values, strict=True)
            ]
        buffer = io.StringIO()
        # Quoting everything keeps text whole in a spreadsheet that expects the other separator.
        csv.writer(buffer, delimiter=";" if decimal_comma else ",", quoting=csv.QUOTE_ALL).writerow(
            texts
        )
        return buffer.getvalue().encode()

    yield "\ufeff".encode() + line(list(COLUMNS))  # The mark tells Excel that this is UTF-8.
    for slide in records.slides:
        # A result from version 1 of the records has no counts of a ranked review.
        row = dict.fromkeys(_OF_REVIEW) | asdict(slide) | records.worded_result(slide)
        row |= {name: as_text(getattr(slide, name)) for name in _TYPED}
        row["interval_low_percent"], row["interval_high_percent"] = row["interval_percent"] or (
            None,
            None,
        )
        yield line([row[name] for name in COLUMNS])

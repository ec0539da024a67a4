"""CSV that a spreadsheet opens without running or rewriting any of the text."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

_FORMULA = re.compile(r"\s*[=+\-@'\uff1d\uff0b\uff0d\uff20]")
# A spreadsheet turns 007 into 7, 3-4 into a date and 12E3 into 12000.
_NUMBER_LIKE = re.compile(r"[0-9\s.,:/%-]+([eE][+-]?[0-9]+)?")
_PLAIN_INTEGER = re.compile(r"[1-9][0-9]{0,10}")


class Typed(str):
    """Text that a person typed, or that came from elsewhere. It must stay exactly as it is."""


def as_text(typed: str) -> str:
    """Put an apostrophe before text that a spreadsheet would take for something else."""
    rewritten = _NUMBER_LIKE.fullmatch(typed) and not _PLAIN_INTEGER.fullmatch(typed)
    return f"'{typed}" if rewritten or _FORMULA.match(typed) else typed


def csv_lines(
    columns: Sequence[str], rows: Iterable[Mapping[str, Any]], *, decimal_comma: bool = False
) -> Iterator[bytes]:
    """With `decimal_comma`, semicolons divide the columns, as is usual in such regions."""

    def cell(value: Any) -> Any:
        if isinstance(value, float):
            return f"{value:.8g}".replace(".", "," if decimal_comma else ".")
        guarded = isinstance(value, Typed) or (isinstance(value, str) and _FORMULA.match(value))
        return as_text(value) if guarded else value

    def line(values: Iterable[Any]) -> bytes:
        buffer = io.StringIO()
        # Quoting everything keeps text whole in a spreadsheet that expects the other separator.
        writer = csv.writer(buffer, delimiter=";" if decimal_comma else ",", quoting=csv.QUOTE_ALL)
        writer.writerow(map(cell, values))
        return buffer.getvalue().encode()

    yield "\ufeff".encode() + line(columns)  # The mark tells Excel that this is UTF-8.
    for row in rows:
        yield line(row[name] for name in columns)

"""Find a reference table's header, and which column is which."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from device_runtime.errors import SmearkitError
from toolkit.batch.reference_values import plain
from toolkit.batch.sheets import Cell, Sheet, readings

_TITLE_ROWS = 30
_ID = r"( ?(id|name|no|nr|number|code|path|folder))?"
_COUNT = r"parasita?emia|density|parasites|parasite count"
# For each role, the likeliest headers first. A column takes the first role that fits it.
_HEADERS = {
    "slide": (
        f"slide{_ID}",
        f"(folder|smear|film){_ID}",
        f"(sample|specimen){_ID}",
        "id|name|path",
    ),
    "percent": (rf"(.*({_COUNT}|infected|reference).*)?(%|percent(age)?|pct).*|% ?({_COUNT}).*",),
    "density": (
        r"(?!.*\b(wbc|rbc|white|red|leu[ck]ocytes?|platelets?)\b).*([uμ]l\b|mm3|density).*",
    ),
    "result": (
        r".*\b(results?|reference|truth|diagnosis|microscopy|pcr|rdt)\b.*",
        r".*\b(status|positive|infected|infection|malaria|label|class|outcome)\b.*",
    ),
}
ROLES = tuple(_HEADERS)


@dataclass(frozen=True)
class Table:
    """Each row has its line number, and its cells by role."""

    rows: list[tuple[int, dict[str, Cell]]]
    decimal_point: bool


def find_table(file: Path, given: Mapping[str, str]) -> Table:
    tables = [table for sheet in readings(file) if (table := _table_in(sheet, given, file))]
    if len(tables) > 1:
        raise SmearkitError(f"{file}: several of its sheets hold results; keep one")
    if not tables:
        raise SmearkitError(
            f"{file}: no header row has a column for the slide and one for its result, density or "
            "percent. Call them so, or name them with --truth-column slide=HEADER"
        )
    return tables[0]


def _table_in(sheet: Sheet, given: Mapping[str, str], file: Path) -> Table | None:
    for index, header in enumerate(sheet.rows[:_TITLE_ROWS]):
        if columns := _columns(header, given, file):
            rows = []
            for line, row in enumerate(sheet.rows[index + 1 :], start=index + 2):
                cells = {role: row[n] if n < len(row) else "" for role, n in columns.items()}
                if row != header and any(map(plain, cells.values())):
                    if sheet.decimal_point and any(map(plain, row[len(header) :])):
                        raise SmearkitError(
                            f"{file}, line {line}: more cells than the header has; put quotes "
                            "round a value that holds a comma"
                        )
                    rows.append((line, cells))
            return Table(rows, sheet.decimal_point)
    return None


def _words(header: Cell) -> str:
    return " ".join(re.findall(r"[^\W_]+|%", plain(header)))


def _columns(header: Sequence[Cell], given: Mapping[str, str], file: Path) -> dict[str, int]:
    """Empty if this row is no header."""
    free = {n: _words(cell) for n, cell in enumerate(header) if _words(cell)}
    patterns = {role: (re.escape(_words(name)),) for role, name in given.items()}
    fitting: dict[str, list[int]] = {}
    for role in (*patterns, *(role for role in ROLES if role not in patterns)):
        for pattern in patterns.get(role) or _HEADERS[role]:
            if found := [n for n, words in free.items() if re.fullmatch(pattern, words)]:
                fitting[role] = found
                free = {n: words for n, words in free.items() if n not in found}
                break
    unitless = [header[n] for n, words in free.items() if re.search(_COUNT, words)]
    if not {"slide", *given} <= fitting.keys() or (len(fitting) < 2 and not unitless):
        return {}
    if unitless and not fitting.keys() & {"density", "percent"}:
        raise SmearkitError(
            f"{file}: the column {unitless[0]!r} has no unit. Name it with --truth-column, as "
            "`density` if it is per µL or as `percent`"
        )
    for role, found in fitting.items():
        if len(found) > 1:
            names = " or ".join(repr(header[n]) for n in found)
            raise SmearkitError(
                f"{file}: the {role} may be in {names}; choose with --truth-column {role}=HEADER"
            )
    return {role: found[0] for role, found in fitting.items()}

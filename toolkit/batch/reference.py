"""Match the rows of a table of reference results to a study's slide folders."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from device_runtime.counting.thin_film import USUAL_RED_CELLS_PER_UL
from device_runtime.errors import SmearkitError
from toolkit.batch.reference_columns import Table, find_table
from toolkit.batch.reference_values import decimal_marks, plain, read_count, read_result
from toolkit.batch.sheets import Cell


@dataclass(frozen=True)
class Reference:
    positive: bool
    density_per_ul: float | None = None


@dataclass(frozen=True)
class References:
    by_slide: dict[Path, Reference]
    rows_without_slide: list[str]


def read_references(file: Path, slides: Sequence[Path], headers: Mapping[str, str]) -> References:
    """`headers` names the columns of some roles, where the table's own names do not tell."""
    table = find_table(file, headers)
    find, read = _slide_finder(slides), _row_reader(table)
    by_slide: dict[Path, Reference] = {}
    unmatched = []
    for line, row in table.rows:
        place = f"{file}, line {line}"
        found = find(row["slide"])
        if len(found) > 1:
            raise SmearkitError(
                f"{place}: the slide may be {found[0]} or {found[1]}; give more of its path"
            )
        if not found:  # It may be a total or a note, so its values are not read.
            name = row["slide"] if isinstance(row["slide"], str) else plain(row["slide"])
            unmatched.append(f"{name.strip()} (line {line})".strip())
        elif (reference := read(row, place)) and by_slide.setdefault(
            found[0], reference
        ) != reference:
            raise SmearkitError(f"{place}: {found[0]} has another result on an earlier line")
    if not by_slide:
        raise SmearkitError(f"{file}: no row has a result for a slide folder, such as {slides[0]}")
    return References(by_slide, unmatched)


def _slide_finder(slides: Sequence[Path]) -> Callable[[Cell], list[Path]]:
    """A row names a folder by its name, or by any longer end of its path."""

    def parts(name: Cell) -> tuple[str, ...]:
        return tuple(p for p in re.split(r"[/\\]", plain(name).lstrip("'")) if p not in ("", "."))

    def as_spreadsheet_has_it(path: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(re.sub(r"^0*([0-9]+)(\.0)?$", r"\1", part) for part in path)

    exact, loose = defaultdict(list), defaultdict(list)
    for slide in slides:
        whole = parts(os.path.abspath(slide))
        for start in range(len(whole)):
            exact[whole[start:]].append(slide)
            loose[as_spreadsheet_has_it(whole[start:])].append(slide)
    return lambda name: exact.get(parts(name)) or loose.get(as_spreadsheet_has_it(parts(name)), [])


def _row_reader(table: Table) -> Callable[[dict[str, Cell], str], Reference | None]:
    def column(role: str) -> list[Cell]:
        return [row[role] for _, row in table.rows if role in row]

    # Beside "+", a dash means negative. Elsewhere it means that there is no result.
    signs = any(plain(cell).startswith("+") for cell in column("result"))
    readers: dict[str, Callable[[Cell], Any]] = {
        "result": partial(read_result, dash_is_negative=signs),
        "density": partial(
            read_count,
            marks=decimal_marks(column("density")),
            most=USUAL_RED_CELLS_PER_UL,
            comma_groups=table.decimal_point,
        ),
        "percent": partial(read_count, marks=".,", most=100, comma_groups=False),
    }

    def read(row: dict[str, Cell], place: str) -> Reference | None:
        values = dict.fromkeys(readers)
        for role in readers.keys() & row.keys():
            try:
                if role == "density" and "%" in str(row[role]):
                    raise ValueError("this column is per µL; name it with --truth-column percent=…")
                values[role] = readers[role](row[role])
            except ValueError as error:
                raise SmearkitError(f"{place}: {row[role]!r} is not understood: {error}") from error
        positive, density = values["result"], values["density"]
        if density is None and values["percent"] is not None:
            density = values["percent"] * (USUAL_RED_CELLS_PER_UL / 100)
        if positive is False and density:
            raise SmearkitError(f"{place}: the result is negative, but it has a parasite count")
        if positive is None and density is None:
            return None
        return Reference(bool(positive or density), density or None)

    return read

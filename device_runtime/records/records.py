"""Slides, their fields and their marks in the database."""

import json
import secrets
import unicodedata
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from device_runtime.counting.rates import ErrorRates
from device_runtime.counting.thin_film import Settings, Tally, judge_slide
from device_runtime.errors import SmearkitError
from device_runtime.model.bundle import Bundle
from device_runtime.records.database import Database
from device_runtime.records.entries import SlideEntry
from device_runtime.records.stored_field import CellMap, StoredField, mark_cell
from device_runtime.reports.slide_wording import describe, slide_json

PAGE = 30
MAX_FIELDS = 2000
VERDICTS = ("parasite", "gametocyte", "not_parasite", "unsure")
Row = dict[str, Any]

_COUNTED = "slide_id = ? AND NOT discarded AND reason IS NULL"
_MARKS = "marks JOIN fields ON fields.id = field_id"


class NotFoundError(SmearkitError):
    """Raised for a slide, field or mark that the records do not hold."""


class Records:
    """Each method is one transaction. Only the open slide can change."""

    def __init__(self, database: Database) -> None:
        self.database = database

    def _one(self, what: str, query: str, *values: Any) -> Row:
        if rows := self.database.rows(query, *values):
            return rows[0]
        raise NotFoundError(f"There is no such {what}.")

    def slide(self, slide_id: int) -> Row:
        return self._one("slide", "SELECT * FROM slides WHERE id = ?", slide_id)

    def open_slide(self) -> Row | None:
        return next(
            iter(self.database.rows("SELECT * FROM slides WHERE finished_at IS NULL")), None
        )

    def require_open(self, slide_id: int) -> Row:
        slide = self.slide(slide_id)
        if slide["finished_at"]:
            raise SmearkitError("This slide is finished. Reopen it to change it.")
        return slide

    def _require_none_open(self) -> None:
        if slide := self.open_slide():
            raise SmearkitError(f"Finish the open slide, {slide['sample_id']}, first.")

    def start(
        self,
        entry: SlideEntry,
        when: tuple[str, str],
        bundle: Bundle,
        rates: ErrorRates,
        settings: Settings,
    ) -> int:
        rules = {
            "rates": asdict(rates),
            "settings": asdict(settings),
            "calibrated": rates is not bundle.rates,
        }
        with self.database.transaction():
            self._require_none_open()
            return self.add_slide(
                {
                    **asdict(entry),
                    "uid": secrets.token_hex(8),
                    "started_at": when[0],
                    "time_source": when[1],
                    "bundle": bundle.name,
                    "bundle_identity": bundle.identity,
                    "rules": json.dumps(rules),
                }
            )

    def add_slide(self, row: Row) -> int:
        text = _folded(
            " ".join(row[name] for name in ("sample_id", "operator", "notes", "started_at"))
        )
        with self.database.transaction():
            slide_id = self.database.insert("slides", row)
            self.database.insert(
                "slide_search", {"rowid": slide_id, "text": text, "letters": _spaced(text)}
            )
        return slide_id

    def finish(self, slide_id: int, when: str) -> None:
        with self.database.transaction():
            result = json.dumps(self.result(self.require_open(slide_id)))
            self.database.rows(
                "UPDATE slides SET finished_at = ?, result = ? WHERE id = ?", when, result, slide_id
            )

    def reopen(self, slide_id: int) -> None:
        with self.database.transaction():
            self.slide(slide_id)
            self._require_none_open()
            self.database.rows(
                "UPDATE slides SET finished_at = NULL, result = NULL WHERE id = ?", slide_id
            )

    def search(self, text: str = "", before: int = 2**62) -> list[Row]:
        """The newest slides below `before` whose id, operator, notes or date hold `text`."""
        if not (text := _folded(text)):
            query = "SELECT * FROM slides WHERE id < ? ORDER BY id DESC LIMIT ?"
            return self.database.rows(query, before, PAGE)
        # The index holds runs of three characters, so shorter text is sought among spaced letters.
        column, phrase = ("text", text) if len(text) >= 3 else ("letters", _spaced(text))
        return self.database.rows(
            "SELECT * FROM slides WHERE id IN (SELECT rowid FROM slide_search WHERE "
            "slide_search MATCH ? "
            "AND rowid < ? ORDER BY rowid DESC LIMIT ?) ORDER BY id DESC",
            '{}: "{}"'.format(column, phrase.replace('"', '""')),
            before,
            PAGE,
        )

    def all_slides(self) -> Iterator[Row]:
        """Oldest first, a page at a time, so that an export never holds up the microscope."""
        last = 0
        while rows := self.database.rows(
            "SELECT * FROM slides WHERE id > ? ORDER BY id LIMIT 100", last
        ):
            yield from rows
            last = rows[-1]["id"]

    def result(self, slide: Row) -> Row:
        """A finished slide's result as it was reported, or an open slide's as it stands."""
        if slide["result"]:
            return json.loads(slide["result"])
        rules = json.loads(slide["rules"])
        with self.database.transaction():
            fields = self._one(
                "slide",
                "SELECT count(*) AS fields, total(cell_count) AS cells, total(source = "
                "'demo') AS drawn "
                f"FROM fields WHERE {_COUNTED}",
                slide["id"],
            )
            marks = self._one(
                "slide",
                "SELECT total(score IS NULL AND verdict != 'not_parasite') AS cells, "
                "total(flagged) AS flagged, "
                "total(verdict IS NULL) AS unreviewed, total(verdict = 'parasite') AS parasites, "
                "total(verdict = 'gametocyte') AS gametocytes, total(verdict = 'unsure') AS unsure "
                f"FROM {_MARKS} WHERE {_COUNTED}",
                slide["id"],
            )
        marks["cells"] += fields["cells"]  # A marked cell that the finder missed is a cell too.
        tally = Tally(**{name: int(count) for name, count in marks.items()})
        result = judge_slide(
            tally,
            ErrorRates.from_json(rules["rates"]),
            Settings(**rules["settings"]),
            slide["red_cells_per_ul"],
        )
        counts = {**asdict(tally), "fields": fields["fields"], "drawn": bool(fields["drawn"])}
        return {**slide_json(result), **asdict(describe(result)), **counts}

    def fields(self, slide_id: int) -> list[Row]:
        return self.database.rows(
            "SELECT * FROM fields WHERE slide_id = ? ORDER BY number", slide_id
        )

    def field(self, field_id: int) -> Row:
        return self._one("field", "SELECT * FROM fields WHERE id = ?", field_id)

    def add_field(self, slide_id: int, source: str, outcome: StoredField | str) -> Row:
        """Record an accepted field, or the reason for a rejected one."""
        with self.database.transaction():
            self.require_open(slide_id)
            last = self._one(
                "slide", "SELECT max(number) AS n FROM fields WHERE slide_id = ?", slide_id
            )
            row: Row = {"slide_id": slide_id, "number": (last["n"] or 0) + 1, "source": source}
            if row["number"] > MAX_FIELDS:
                raise SmearkitError(f"A slide holds at most {MAX_FIELDS} fields. Finish this one.")
            if isinstance(outcome, str):
                return self.field(
                    self.database.insert("fields", row | {"reason": outcome, "cell_count": 0})
                )
            cells = outcome.cells
            field_id = self.database.insert("fields", row | {"cell_count": len(cells.scores)})
            self.database.insert(
                "pictures", {"field_id": field_id, "jpeg": outcome.jpeg, **cells.as_row()}
            )
            for flag in outcome.flags:
                self.database.insert("marks", {"field_id": field_id, **asdict(flag)})
            return self.field(field_id)

    def set_discarded(self, field_id: int, discarded: bool) -> None:
        with self.database.transaction():
            self.require_open(self.field(field_id)["slide_id"])
            self.database.rows("UPDATE fields SET discarded = ? WHERE id = ?", discarded, field_id)

    def cell_map(self, field_id: int) -> CellMap:
        query = "SELECT width, height, cells FROM pictures WHERE field_id = ?"
        return CellMap.from_row(**self._one("picture", query, field_id))

    def field_jpeg(self, field_id: int) -> bytes:
        return self._one("picture", "SELECT jpeg FROM pictures WHERE field_id = ?", field_id)[
            "jpeg"
        ]

    def mark_jpeg(self, mark_id: int) -> bytes:
        return self._one("cell", "SELECT jpeg FROM marks WHERE id = ?", mark_id)["jpeg"]

    def marks(self, slide_id: int) -> list[Row]:
        """Those of the counted fields, most suspicious first."""
        return self.database.rows(
            "SELECT marks.id, field_id, number AS field_number, cell, x, y, diameter, score, "
            "flagged, verdict "
            f"FROM {_MARKS} WHERE {_COUNTED} ORDER BY score DESC, marks.id",
            slide_id,
        )

    def give_verdict(self, mark_id: int, verdict: str) -> None:
        if verdict not in VERDICTS:
            raise SmearkitError(f"A verdict is one of {', '.join(VERDICTS)}.")
        with self.database.transaction():
            mark = self._one(
                "cell", f"SELECT slide_id, discarded FROM {_MARKS} WHERE marks.id = ?", mark_id
            )
            self.require_open(mark["slide_id"])
            if mark["discarded"]:
                raise SmearkitError("This field was discarded. Count it again to mark its cells.")
            self.database.rows("UPDATE marks SET verdict = ? WHERE id = ?", verdict, mark_id)

    def mark_at(self, field_id: int, x: float, y: float, verdict: str) -> int:
        """Give a verdict on the cell at a point of the stored picture, flagged or not."""
        with self.database.transaction():
            cells = self.cell_map(field_id)
            if not (0 <= x <= cells.width and 0 <= y <= cells.height):
                raise SmearkitError("That point is outside the field.")
            known = self.database.rows(
                "SELECT id, cell, x, y, diameter FROM marks WHERE field_id = ?", field_id
            )
            cell = cells.cell_at(x, y)
            for mark in known:
                unfound = cell is None and mark["cell"] >= len(cells.scores)
                near = abs(complex(mark["x"] - x, mark["y"] - y)) < mark["diameter"] / 2
                if mark["cell"] == cell or (unfound and near):
                    mark_id = mark["id"]
                    break
            else:
                number = len(cells.scores) + len(known) if cell is None else cell
                new = mark_cell(self.field_jpeg(field_id), cells, number, (x, y))
                mark_id = self.database.insert("marks", {"field_id": field_id, **asdict(new)})
            self.give_verdict(mark_id, verdict)
        return mark_id

    def setting(self, name: str) -> Any:
        rows = self.database.rows("SELECT value FROM settings WHERE name = ?", name)
        return json.loads(rows[0]["value"]) if rows else None

    def store_setting(self, name: str, value: Any) -> None:
        self.database.rows("INSERT OR REPLACE INTO settings VALUES (?, ?)", name, json.dumps(value))


def _folded(text: str) -> str:
    """Without case, accents or repeated spaces."""
    letters = unicodedata.normalize("NFKD", text.casefold())
    return " ".join(
        "".join(c for c in letters if not unicodedata.combining(c) and c != "\0").split()
    )


def _spaced(text: str) -> str:
    return f"|{'|'.join(text)}|"

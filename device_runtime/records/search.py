"""Find slides by any part of their sample id, operator, notes or date."""

import unicodedata

from device_runtime.records.database import Database
from device_runtime.records.rows import Slide

PAGE = 30
NEWEST = 2**62


def index_slide(database: Database, slide: Slide) -> None:
    text = _folded(" ".join((slide.sample_id, slide.operator, slide.notes, slide.started_at)))
    database.insert("slide_search", {"rowid": slide.id, "text": text, "letters": _spaced(text)})


def search_slides(database: Database, text: str = "", before: int = NEWEST) -> list[Slide]:
    """The newest slides with an id below `before` that hold `text`."""
    if not (text := _folded(text)):
        query = "SELECT * FROM slides WHERE id < ? ORDER BY id DESC LIMIT ?"
        return database.select(Slide, query, before, PAGE)
    # The index holds runs of three characters, so shorter text is sought among spaced letters.
    column, phrase = ("text", text) if len(text) >= 3 else ("letters", _spaced(text))
    return database.select(
        Slide,
        "SELECT * FROM slides WHERE id IN (SELECT rowid FROM slide_search "
        "WHERE slide_search MATCH ? AND rowid < ? ORDER BY rowid DESC LIMIT ?) ORDER BY id DESC",
        '{}: "{}"'.format(column, phrase.replace('"', '""')),
        before,
        PAGE,
    )


def _folded(text: str) -> str:
    """Without case, accents or repeated spaces."""
    letters = unicodedata.normalize("NFKD", text.casefold())
    return " ".join(
        "".join(c for c in letters if not unicodedata.combining(c) and c != "\0").split()
    )


def _spaced(text: str) -> str:
    return f"|{'|'.join(text)}|"

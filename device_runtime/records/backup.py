"""The backup: a zip with a folder for each slide, and the calibrations."""

import re
import sqlite3
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import asdict

from device_runtime.errors import SmearkitError
from device_runtime.records.records import Records
from device_runtime.records.rows import Field, Mark, Question, Slide
from device_runtime.records.zip_stream import zip_stream
from device_runtime.rejections import Reason, Rejection
from device_runtime.system.files import write_atomically

BACKUP_VERSION = 2
_INDEX = "smearkit-backup.json"
_MAX_MEMBER_BYTES = 100_000_000


class _Index(msgspec.Struct):
    format_version: int


class _PictureSize(msgspec.Struct):
    width: int
    height: int


class _FieldEntry(msgspec.Struct):
    field: Field
    marks: list[Mark]
    picture: _PictureSize | None = None
    has_sightings: bool = False
    close_ups: list[int] = []  # The cells that have one.


class _SlideEntry(msgspec.Struct):
    """A `slide.json`. Its ids are those of the station that wrote it."""

    slide: Slide
    fields: list[_FieldEntry]
    questions: list[Question] = []


def backup(records: Records) -> Iterator[bytes]:
    return zip_stream(_members(records))


def _members(records: Records) -> Iterator[tuple[str, bytes]]:
    yield _INDEX, msgspec.json.encode(_Index(BACKUP_VERSION))
    for path in sorted(records.database.data_dir.glob("calibrations/*.json")):
        yield f"calibrations/{path.name}", path.read_bytes()
    for listed in records.slides:
        with records.database.transaction():  # Pictures never change, so they can follow later.
            fields = records.fields.of_slide(listed.id)
            entry = _SlideEntry(
                records.slides.get(listed.id),
                [_FieldEntry(field, records.marks.of_field(field.id)) for field in fields],
                records.reviews.questions(listed.id),
            )
        for one in entry.fields:
            if not one.field.rejection:
                yield from _picture_members(records, one, f"slides/{listed.uid}/{one.field.number}")
        yield f"slides/{listed.uid}/slide.json", msgspec.json.encode(entry)


def _picture_members(
    records: Records, entry: _FieldEntry, stem: str
) -> Iterator[tuple[str, bytes]]:
    """Notes in `entry` which members there are."""
    database, field_id = records.database, entry.field.id
    cells = records.fields.cell_map(field_id)
    entry.picture = _PictureSize(cells.width, cells.height)
    yield f"{stem}.cells", cells.as_row()["cells"]
    yield f"{stem}.jpg", records.fields.jpeg(field_id)
    for sightings in database.column("SELECT cells FROM sightings WHERE field_id = ?", field_id):
        entry.has_sightings = True
        yield f"{stem}.sightings", sightings
    query = "SELECT cell, jpeg FROM marks WHERE field_id = ? AND length(jpeg)"
    for cell, jpeg in database.execute(query, field_id):
        entry.close_ups.append(cell)
        yield f"{stem}-{cell}.jpg", jpeg


def restore(records: Records, path: Path) -> tuple[int, int]:
    """Add the backup's slides, all or none. Returns how many were added, and how many were here."""
    try:
        with zipfile.ZipFile(path) as archive, records.database.transaction():
            if any(member.file_size > _MAX_MEMBER_BYTES for member in archive.infolist()):
                raise ValueError(f"a member is over {_MAX_MEMBER_BYTES // 10**6} MB")
            version = msgspec.json.decode(archive.read(_INDEX), type=_Index).format_version
            if version > BACKUP_VERSION:
                raise SmearkitError(f"{path}: the backup has a newer format; update smearkit")
            names = archive.namelist()
            added = [
                _restore_slide(records, archive, _read_slide(archive.read(name), version))
                for name in names
                if name.endswith("/slide.json")
            ]
            for name in names:
                target = records.database.data_dir / name
                if re.fullmatch(r"calibrations/[0-9a-f]{64}\.json", name) and not target.exists():
                    write_atomically(target, archive.read(name), private=True)
    except (
        *(zipfile.BadZipFile, zlib.error, msgspec.DecodeError, sqlite3.Error),
        *(LookupError, ValueError, TypeError),
    ) as error:
        raise SmearkitError(
            f"{path}: not a whole smearkit backup ({error}); nothing was changed"
        ) from error
    return sum(added), len(added) - sum(added)


def _read_slide(content: bytes, version: int) -> _SlideEntry:
    stored = msgspec.json.decode(content)
    return msgspec.convert(
        _from_version_1(stored) if version == 1 else stored, _SlideEntry, strict=False
    )


def _from_version_1(slide: dict[str, Any]) -> dict[str, Any]:
    """It was the table's row with its fields nested in it, and held words in place of codes."""

    def entry(field: dict[str, Any]) -> dict[str, Any]:
        rejection = field["reason"] and Rejection(Reason.IN_WORDS, {"words": field["reason"]})
        own = {"field_id": field["id"], "field_number": field["number"]}
        return {
            "field": field | {"rejection": rejection},
            "marks": [mark | own for mark in field["marks"]],
            "picture": field.get("picture"),
            "close_ups": [mark["cell"] for mark in field["marks"]],
        }

    worded = slide["result"] and msgspec.json.decode(slide["result"])
    columns = {
        "rules": msgspec.json.decode(slide["rules"]),
        "result": None,
        "worded_result": worded,
    }
    return {"slide": slide | columns, "fields": [entry(field) for field in slide["fields"]]}


def _restore_slide(records: Records, archive: zipfile.ZipFile, entry: _SlideEntry) -> bool:
    database, slide = records.database, entry.slide
    if database.column("SELECT 1 FROM slides WHERE uid = ?", slide.uid):
        return False
    if not slide.finished_at and (here := records.slides.open()):
        raise SmearkitError(f"the backup has an open slide, so finish slide {here.id} here first")
    # Where it can, a slide keeps the number on its printed report.
    taken = database.column("SELECT 1 FROM slides WHERE id = ?", slide.id)
    of_slide = {"slide_id": records.slides.add(asdict(slide) | ({"id": None} if taken else {}))}
    mark_ids = {}
    for one in entry.fields:
        stem = f"slides/{slide.uid}/{one.field.number}"
        own = {"field_id": database.insert("fields", asdict(one.field) | of_slide | {"id": None})}
        if one.picture:
            blobs = {"cells": archive.read(f"{stem}.cells"), "jpeg": archive.read(f"{stem}.jpg")}
            database.insert("pictures", asdict(one.picture) | blobs | own)
        if one.has_sightings:
            database.insert("sightings", own | {"cells": archive.read(f"{stem}.sightings")})
        for mark in sorted(one.marks, key=lambda mark: mark.id):
            jpeg = archive.read(f"{stem}-{mark.cell}.jpg") if mark.cell in one.close_ups else b""
            row = asdict(mark) | own | {"id": None, "jpeg": jpeg}
            del row["field_number"]
            mark_ids[mark.id] = database.insert("marks", row)
    for question in entry.questions:
        row = asdict(question) | of_slide | {"mark_id": mark_ids[question.mark_id]}
        database.insert("questions", row)
    return True

"""The backup and the reviewed cells, as zips that are streamed, since the card may be full."""

import io
import json
import re
import sqlite3
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import cv2

from device_runtime.errors import SmearkitError
from device_runtime.imaging.cropping import cut_cells
from device_runtime.imaging.illumination import lit_view
from device_runtime.imaging.pictures import read_picture
from device_runtime.records.records import Records, Row
from device_runtime.system.files import write_atomically

BACKUP_VERSION = 1
_INDEX = "smearkit-backup.json"
_MAX_MEMBER_BYTES = 100_000_000
_CLASS_FOLDERS = {
    "parasite": "Parasitized",
    "gametocyte": "Parasitized",
    "not_parasite": "Uninfected",
}


class _Sink(io.RawIOBase):
    def __init__(self) -> None:
        self.chunks: list[bytes] = []

    def write(self, chunk: Any) -> int:
        self.chunks.append(bytes(chunk))
        return len(chunk)

    def take(self) -> bytes:
        chunks, self.chunks = self.chunks, []
        return b"".join(chunks)


def _zip_stream(members: Iterable[tuple[str, bytes]]) -> Iterator[bytes]:
    sink = _Sink()
    with zipfile.ZipFile(sink, "w") as archive:
        for name, content in members:
            archive.writestr(zipfile.ZipInfo(name), content)
            yield sink.take()
    yield sink.take()


def backup(records: Records) -> Iterator[bytes]:
    """Every slide with its pictures and verdicts, and the calibrations."""
    return _zip_stream(_backup_members(records))


def _backup_members(records: Records) -> Iterator[tuple[str, bytes]]:
    yield _INDEX, json.dumps({"format_version": BACKUP_VERSION}).encode()
    for path in sorted(records.database.data_dir.glob("calibrations/*.json")):
        yield f"calibrations/{path.name}", path.read_bytes()
    for listed in records.all_slides():
        with records.database.transaction():  # Pictures never change, so they can follow later.
            slide = records.slide(listed["id"])
            slide["fields"] = records.fields(slide["id"])
            for field in slide["fields"]:
                field["marks"] = records.database.rows(
                    "SELECT id, cell, x, y, diameter, score, flagged, verdict FROM marks "
                    "WHERE field_id = ? ORDER BY id",
                    field["id"],
                )
        folder = f"slides/{slide['uid']}"
        for field in slide["fields"]:
            if field["reason"] is None:
                cells = records.cell_map(field["id"]).as_row()
                yield f"{folder}/{field['number']}.cells", cells.pop("cells")
                yield f"{folder}/{field['number']}.jpg", records.field_jpeg(field["id"])
                field["picture"] = cells
            for mark in field["marks"]:
                yield (
                    f"{folder}/{field['number']}-{mark['cell']}.jpg",
                    records.mark_jpeg(mark["id"]),
                )
        yield f"{folder}/slide.json", json.dumps(slide).encode()


def restore(records: Records, path: Path) -> tuple[int, int]:
    """Add the backup's slides, all or none. Returns how many were added, and how many were here."""
    try:
        with zipfile.ZipFile(path) as archive, records.database.transaction():
            if any(member.file_size > _MAX_MEMBER_BYTES for member in archive.infolist()):
                raise ValueError(f"a member is over {_MAX_MEMBER_BYTES // 10**6} MB")
            if json.loads(archive.read(_INDEX))["format_version"] > BACKUP_VERSION:
                raise SmearkitError(f"{path}: the backup has a newer format; update smearkit")
            names = archive.namelist()
            slides = (
                json.loads(archive.read(name)) for name in names if name.endswith("/slide.json")
            )
            added = [_restore_slide(records, archive, slide) for slide in slides]
            for name in names:
                target = records.database.data_dir / name
                if re.fullmatch(r"calibrations/[0-9a-f]{64}\.json", name) and not target.exists():
                    write_atomically(target, archive.read(name), private=True)
    except (
        zipfile.BadZipFile,
        zlib.error,
        LookupError,
        ValueError,
        TypeError,
        sqlite3.Error,
    ) as error:
        raise SmearkitError(
            f"{path}: not a whole smearkit backup ({error}); nothing was changed"
        ) from error
    return sum(added), len(added) - sum(added)


def _restore_slide(records: Records, archive: zipfile.ZipFile, slide: Row) -> bool:
    database, folder = records.database, f"slides/{slide['uid']}"
    if not re.fullmatch("[0-9a-f]{16}", slide["uid"]):
        raise ValueError("a slide has no proper uid")
    if database.rows("SELECT 1 FROM slides WHERE uid = ?", slide["uid"]):
        return False
    if not slide["finished_at"] and (here := records.open_slide()):
        raise SmearkitError(
            f"the backup has an open slide, so finish slide {here['id']} here first"
        )
    fields = slide.pop("fields")
    if database.rows("SELECT 1 FROM slides WHERE id = ?", slide["id"]):
        slide["id"] = None  # Otherwise it keeps the number on its printed report.
    slide_id = records.add_slide(slide)
    for field in fields:
        marks, picture, stem = (
            field.pop("marks"),
            field.pop("picture", None),
            f"{folder}/{field['number']}",
        )
        field_id = database.insert("fields", field | {"id": None, "slide_id": slide_id})
        if picture:
            blobs = {"cells": archive.read(f"{stem}.cells"), "jpeg": archive.read(f"{stem}.jpg")}
            database.insert("pictures", picture | blobs | {"field_id": field_id})
        for mark in marks:
            jpeg = archive.read(f"{stem}-{mark['cell']}.jpg")
            database.insert("marks", mark | {"id": None, "field_id": field_id, "jpeg": jpeg})
    return True


def reviewed_cells(records: Records) -> Iterator[bytes]:
    """Class folders that `smearkit train` reads.

    Names hold a random slide code and no typed text.
    """
    return _zip_stream(
        member for slide in records.all_slides() for member in _reviewed_in(records, slide)
    )


def _reviewed_in(records: Records, slide: Row) -> Iterator[tuple[str, bytes]]:
    by_field: dict[int, list[Row]] = {}
    for mark in records.marks(slide["id"]):
        if (
            mark["verdict"] in _CLASS_FOLDERS and mark["score"] is not None
        ):  # Else it has no outline.
            by_field.setdefault(mark["field_id"], []).append(mark)
    for field_id, marks in by_field.items():
        if records.field(field_id)["source"] == "demo":
            continue
        view = lit_view(read_picture(records.field_jpeg(field_id)).pixels)
        cells = cut_cells(
            view, records.cell_map(field_id).outlines.moved(-view.origin[0], -view.origin[1])
        )
        for mark in marks:
            name = f"slide-{slide['uid']}_field_{mark['field_number']}_cell_{mark['cell'] + 1}.png"
            png = cv2.imencode(".png", cells[mark["cell"]][..., ::-1])[1].tobytes()
            yield f"{_CLASS_FOLDERS[mark['verdict']]}/{name}", png

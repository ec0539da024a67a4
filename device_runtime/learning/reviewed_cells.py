"""The cells that operators have judged on thin films, as training data."""

from collections.abc import Iterator

import cv2

from device_runtime.counting.films import Film
from device_runtime.counting.verdicts import Verdict
from device_runtime.imaging.cropping import cut_cells
from device_runtime.imaging.files.pictures import read_picture
from device_runtime.imaging.illumination import lit_view
from device_runtime.records.exchange.zip_stream import zip_stream
from device_runtime.records.records import DRAWN_SOURCE, Records
from device_runtime.records.store.rows import Mark, Slide

_CLASS_FOLDERS: dict[Verdict | None, str] = {
    Verdict.PARASITE: "Parasitized",
    Verdict.GAMETOCYTE: "Parasitized",
    Verdict.NOT_PARASITE: "Uninfected",
}


def reviewed_cells(records: Records) -> Iterator[bytes]:
    """A zip of class folders for `smearkit train`. Names hold a random code and no typed text."""
    slides = (x for x in records.slides.counted() if x.can_teach(Film.THIN))
    return zip_stream(member for slide in slides for member in _reviewed_in(records, slide))


def _reviewed_in(records: Records, slide: Slide) -> Iterator[tuple[str, bytes]]:
    by_field: dict[int, list[Mark]] = {}
    for mark in records.reviews.standing_marks(slide):
        if mark.verdict in _CLASS_FOLDERS and mark.score is not None:  # Else it has no outline.
            by_field.setdefault(mark.field_id, []).append(mark)
    for field_id, marks in by_field.items():
        if records.fields.get(field_id).source == DRAWN_SOURCE:
            continue
        view = lit_view(read_picture(records.fields.jpeg(field_id)).pixels)
        outlines = records.fields.cell_map(field_id).outlines
        cells = cut_cells(view, outlines.moved(-view.origin[0], -view.origin[1]))
        for mark in marks:
            name = f"slide-{slide.uid}_field_{mark.field_number}_cell_{mark.cell + 1}.png"
            png = cv2.imencode(".png", cells[mark.cell][..., ::-1])[1].tobytes()
            yield f"{_CLASS_FOLDERS[mark.verdict]}/{name}", png

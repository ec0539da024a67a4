"""Screen a picture for the open slide, and record what is new in it."""

import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from device_runtime.counting.census import Sightings
from device_runtime.errors import FieldRejectedError, PictureError, SmearkitError
from device_runtime.imaging.pictures import PictureSource
from device_runtime.model.bundle import Bundle
from device_runtime.records.database import StorageError
from device_runtime.records.records import Records
from device_runtime.records.rows import Field, Slide
from device_runtime.records.stored_field import StoredField
from device_runtime.rejections import Reason
from device_runtime.reports.languages import _
from device_runtime.screening.field import screen_field
from device_runtime.screening.registration import Pattern
from device_runtime.screening.repeats import CellNumbers
from device_runtime.station.models import Models
from device_runtime.system.files import FileIdentity
from device_runtime.system.threads import available_cores

RESERVED_BYTES = 200_000_000
"""Capture stops with this much free, which leaves room to review, finish and update."""
_MAX_WAITING = 3
_THREADS = max(1, available_cores() - 1)  # One is left to the live view.


class HeldElsewhereError(SmearkitError):
    """Raised for a picture that was given to another slide."""

    def __init__(self, holder: Slide) -> None:
        super().__init__(
            _(
                "This picture belongs to another slide: sample {sample} (slide {number}).",
                sample=holder.sample_id,
                number=str(holder.number),
            )
        )
        self.holder = holder


class Intake:
    """Pictures are screened one at a time, with a few waiting their `turn`."""

    def __init__(self, records: Records, models: Models, reserved_bytes: int) -> None:
        self._records, self._models, self._reserved_bytes = records, models, reserved_bytes
        self._turns = threading.Condition()
        self._waiting = 0
        self._screening = threading.Lock()
        self._numbered: tuple[int, int, CellNumbers] = 0, 0, CellNumbers()

    @property
    def free_bytes(self) -> int:
        return shutil.disk_usage(self._records.database.data_dir).free

    def has_room_for(self, size: int) -> bool:
        return self.free_bytes - size >= self._reserved_bytes

    def _bundle_of(self, slide: Slide) -> Bundle:
        """All of a slide's scores come from one bundle, or they could not be ranked together."""
        if bundle := self._models.find(slide.bundle_identity):
            return bundle
        raise SmearkitError(
            _(
                "The model was updated after this slide was started. Review and finish the "
                "slide, and start it again to count more cells."
            )
        )

    @contextmanager
    def turn(self, slide_id: int) -> Iterator[None]:
        with self._turns:
            self._bundle_of(self._records.slides.require_open(slide_id))
            if not self.has_room_for(0):
                raise StorageError(
                    _(
                        "The card is nearly full, so capture has stopped. All records are safe: "
                        "review and finish this slide, download a backup, and ask for a new card."
                    )
                )
            if self._waiting >= _MAX_WAITING:
                raise SmearkitError(
                    _("Not captured: earlier fields are still being screened. Wait a moment.")
                )
            self._records.slides.take_bench(slide_id)
            self._waiting += 1
        try:
            yield
        finally:
            with self._turns:
                self._waiting -= 1
                self._turns.notify_all()

    @contextmanager
    def idle(self) -> Iterator[None]:
        """Waits for every picture that has its turn, and lets no other begin."""
        with self._turns:
            self._turns.wait_for(lambda: not self._waiting)
            yield

    def require_unheld(self, slide_id: int, file: FileIdentity) -> None:
        """A voided slide holds nothing back: its pictures may be meant for this one."""
        holders = [x for x in self._records.fields.slides_holding(file) if not x.voided]
        if holders and all(holder.id != slide_id for holder in holders):
            raise HeldElsewhereError(holders[0])

    def record(
        self, slide_id: int, source: str, picture: PictureSource, file: FileIdentity | None
    ) -> Field:
        """A picture that is not counted is recorded with its reason."""
        try:
            return self.count(slide_id, source, picture, file)
        except (PictureError, FieldRejectedError) as error:
            if file and isinstance(error, PictureError):
                file = FileIdentity(file.name, None)  # What is no picture belongs to no slide.
            return self._records.fields.add_rejected(slide_id, source, file, error.rejection)

    def count(
        self, slide_id: int, source: str, picture: PictureSource, file: FileIdentity | None = None
    ) -> Field:
        """A picture that is not counted raises its reason, and leaves no record."""
        with self._screening:
            slide = self._records.slides.get(slide_id)
            field = StoredField.of(screen_field(self._bundle_of(slide), picture, threads=_THREADS))
            numbers, pattern = self._cell_numbers(slide), Pattern.of(field.boxes)
            seen = Sightings(numbers.identify(pattern), field.cells.scores, field.flagged)
            with self._records.database.transaction():
                census = self._records.counted_cells.of(slide).census
                if earlier := census.repeat_of(seen):
                    raise FieldRejectedError(Reason.ALREADY_COUNTED, field=earlier)
                repeats = len(seen.cells) - census.new_cells(seen)
                added = self._records.fields.add_accepted(
                    slide_id, source, file, field, seen.cells, repeats
                )
            numbers.add(added.number, pattern, seen.cells)
            self._numbered = slide.id, added.number, numbers
            return added

    def _cell_numbers(self, slide: Slide) -> CellNumbers:
        """Discarded fields stay in it, so that one can be counted again without doubling cells."""
        slide_id, last, numbers = self._numbered
        if slide_id != slide.id:
            last, numbers = 0, CellNumbers()
        for field in self._records.fields.of_slide(slide.id, after=last):
            if not field.rejection:
                cells, boxes = self._records.fields.sightings(field)
                numbers.add(field.number, Pattern.of(boxes), cells)
            self._numbered = slide.id, field.number, numbers
        return numbers

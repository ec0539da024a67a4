"""The work at the microscope: capture a field, screen it, and record it once."""

import logging
import shutil
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from device_runtime.array_types import Array
from device_runtime.cameras.feed import Frame, LiveFeed
from device_runtime.cameras.focus import HandsFree
from device_runtime.cameras.interface import Camera
from device_runtime.cameras.shading import correct_shading, measure_shading
from device_runtime.errors import CameraError, FieldRejectedError, PictureError, SmearkitError
from device_runtime.model.bundle import Bundle
from device_runtime.records.database import StorageError
from device_runtime.records.records import Records, Row
from device_runtime.records.stored_field import StoredField
from device_runtime.reports.rejections import word_error
from device_runtime.screening.field import screen_field
from device_runtime.screening.repeats import SeenFields
from device_runtime.system.threads import available_cores

RESERVED_BYTES = 200_000_000
"""Capture stops with this much free, which leaves room to review, finish and update."""
_MAX_WAITING = 3
_THREADS = max(1, available_cores() - 1)  # One is left to the live view.
_log = logging.getLogger(__name__)


class Microscope:
    """`revision` grows with every change, so that each open page knows when to look again."""

    def __init__(
        self,
        records: Records,
        bundle: Bundle,
        connect: Callable[[], Camera],
        reserved_bytes: int = RESERVED_BYTES,
    ) -> None:
        self.records, self.bundle = records, bundle
        self.revision = 0
        self.hands_free_slide: int | None = None
        self.hands_free_message = ""
        self._reserved_bytes = reserved_bytes
        self._blanks: dict[str, Any] = records.setting("blanks") or {}
        self.feed = LiveFeed(
            connect, {name: blank["exposure"] for name, blank in self._blanks.items()}
        )
        self._waiting = threading.Semaphore(_MAX_WAITING)
        self._framing, self._screening = threading.Lock(), threading.Lock()
        self._seen: tuple[str, SeenFields[int]] | None = None
        self._closed = threading.Event()
        self._watcher = threading.Thread(target=self._watch, daemon=True)
        self._watcher.start()

    def close(self) -> None:
        self._closed.set()
        self.feed.close()
        self._watcher.join()

    @property
    def free_bytes(self) -> int:
        return shutil.disk_usage(self.records.database.data_dir).free

    def has_blank(self, camera: str) -> bool:
        return camera in self._blanks

    def capture(self, slide_id: int) -> Row:
        with self._turn(slide_id):
            with self._framing:
                frame = self.feed.fresh(move_on=True)
            return self._record(slide_id, frame.camera, self._evened(frame))

    def upload(self, slide_id: int, content: bytes) -> Row:
        with self._turn(slide_id):
            return self._record(slide_id, "upload", content)

    def set_discarded(self, field_id: int, discarded: bool) -> None:
        with self._screening:
            field = self.records.field(field_id)
            if field["discarded"] == discarded:
                return
            seen, boxes = self._seen_in(field["slide_id"]), self.records.cell_map(field_id).boxes
            if not discarded and (earlier := seen.repeated(boxes)):
                raise SmearkitError(f"Field {earlier} shows the same cells. Discard it first.")
            self.records.set_discarded(field_id, discarded)
            if discarded:
                seen.forget(field["number"])
            else:
                seen.add(field["number"], boxes)

    def take_blank(self) -> None:
        """Measure the light again on bare glass. A bad blank changes nothing."""
        with self._framing:
            previous = self.feed.reconnect({})
            try:
                frame = self.feed.fresh()
                gains = measure_shading(frame.pixels).round(4).tolist()
                blank = {
                    "exposure": frame.exposure,
                    "shape": list(frame.pixels.shape),
                    "gains": gains,
                }
                self.records.store_setting("blanks", self._blanks | {frame.camera: blank})
            except SmearkitError as error:
                self.feed.reconnect(previous)
                raise SmearkitError(
                    f"Not used: {word_error(error)}. The earlier setting stays."
                ) from error
            self._blanks[frame.camera] = blank

    def _evened(self, frame: Frame) -> Array:
        blank = self._blanks.get(frame.camera)
        if not blank or tuple(blank["shape"]) != frame.pixels.shape:
            return frame.pixels
        return correct_shading(frame.pixels, np.array(blank["gains"]))

    @contextmanager
    def _turn(self, slide_id: int) -> Iterator[None]:
        if self.records.require_open(slide_id)["bundle_identity"] != self.bundle.identity:
            raise SmearkitError(
                "The model was updated after this slide was started. Review and finish the slide, "
                "and start it again to count more cells."
            )
        if self.free_bytes < self._reserved_bytes:
            raise StorageError(
                "The card is nearly full, so capture has stopped. All records are safe: review and "
                "finish this slide, download a backup, and ask for a new card."
            )
        if not self._waiting.acquire(blocking=False):
            raise SmearkitError(
                "Not captured: earlier fields are still being screened. Wait a moment."
            )
        try:
            yield
        finally:
            self._waiting.release()

    def _screen(self, slide_id: int, picture: bytes | Array) -> StoredField | str:
        """The field to store, or why it is not counted."""
        try:
            field = StoredField.of(screen_field(self.bundle, picture, threads=_THREADS))
        except (PictureError, FieldRejectedError) as error:
            return word_error(error)
        if earlier := self._seen_in(slide_id).repeated(field.cells.boxes):
            return f"already counted as field {earlier}: move the stage further"
        return field

    def _record(
        self, slide_id: int, source: str, picture: bytes | Array, *, keep_rejected: bool = True
    ) -> Row:
        with self._screening:
            outcome = self._screen(slide_id, picture)
            if isinstance(outcome, str) and not keep_rejected:
                return {"reason": outcome}
            row = self.records.add_field(slide_id, source, outcome)
            if isinstance(outcome, StoredField):
                self._seen_in(slide_id).add(row["number"], outcome.cells.boxes)
            self.revision += 1
            return row

    def _seen_in(self, slide_id: int) -> SeenFields[int]:
        uid = self.records.slide(slide_id)["uid"]
        if self._seen is None or self._seen[0] != uid:
            seen: SeenFields[int] = SeenFields()
            for field in self.records.fields(slide_id):
                if not (field["reason"] or field["discarded"]):
                    seen.add(field["number"], self.records.cell_map(field["id"]).boxes)
            self._seen = uid, seen
        return self._seen[1]

    def _watch(self) -> None:
        trigger, last_seen = HandsFree(), 0.0
        while not self._closed.wait(0.1):
            if (slide_id := self.hands_free_slide) is None:
                trigger = HandsFree()
                continue
            try:
                frame = self.feed.latest()
                if frame.asked_at > last_seen and trigger.should_capture(frame.pixels):
                    self._capture_hands_free(slide_id, trigger)
                last_seen = frame.asked_at
            except CameraError:
                continue  # The page shows the camera's own message, and capture resumes with it.
            except Exception as error:
                if not isinstance(error, SmearkitError):
                    _log.exception("Hands-free capture failed")
                self.hands_free_slide, self.hands_free_message = (
                    None,
                    f"Hands-free stopped. {error}",
                )

    def _capture_hands_free(self, slide_id: int, trigger: HandsFree) -> None:
        with self._turn(slide_id):
            with self._framing:
                frame = self.feed.fresh(move_on=True)
            short = self._short_of_target(slide_id)
            field = self._record(slide_id, frame.camera, self._evened(frame), keep_rejected=False)
        self.hands_free_message = f"Not counted: {field['reason']}." if field["reason"] else ""
        if field["reason"]:
            trigger.retry_when_sharper(frame.pixels)
        elif short and not self._short_of_target(slide_id):
            # The next thing on the stage may be another patient's slide.
            self.hands_free_slide, self.hands_free_message = (
                None,
                "Target reached. Hands-free is off.",
            )

    def _short_of_target(self, slide_id: int) -> bool:
        result = self.records.result(self.records.slide(slide_id))
        return bool(result["cells"] < result["target_cells"])

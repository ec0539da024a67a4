"""Cameras with no hardware: a folder of pictures, and the drawn slide."""

from pathlib import Path

from device_runtime.array_types import Array
from device_runtime.cameras.interface import Camera
from device_runtime.errors import CameraError, SmearkitError
from device_runtime.imaging.listing import list_pictures
from device_runtime.imaging.pictures import read_picture
from device_runtime.reports.rejections import word_error
from device_runtime.screening.field import WORKING_PIXELS
from device_runtime.synthetic.slide import slide_field


class FolderCamera(Camera):
    """Shows each picture until it is captured, then the next, including ones added later."""

    name = "folder"

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._done: set[Path] = set()
        self._showing: tuple[Path, Array] | None = None
        self._unreadable: Path | None = None

    def read(self) -> Array:
        if self._showing is None:
            path = None
            try:
                path = next((p for p in list_pictures([self._folder]) if p not in self._done), None)
                if path is None:
                    raise SmearkitError("every picture in the folder has been captured")
                self._showing = path, read_picture(path, max_pixels=WORKING_PIXELS).pixels
            except SmearkitError as error:
                if path and path == self._unreadable:  # The first time, it may be half written.
                    self._done.add(path)
                self._unreadable = path
                raise CameraError(
                    f"{path.name}: {word_error(error)}" if path else str(error)
                ) from error
        return self._showing[1]

    def next_field(self) -> None:
        if self._showing:
            self._done.add(self._showing[0])
            self._showing = None


class DemoCamera(Camera):
    name = "demo"

    def __init__(self) -> None:
        self._number = 0
        self._showing: Array | None = None

    def read(self) -> Array:
        if self._showing is None:
            self._showing = slide_field(self._number)
        return self._showing

    def next_field(self) -> None:
        self._number += 1
        self._showing = None

"""Small squares of thick films, in a folder or zip with the folders `parasite` and `background`."""

from dataclasses import dataclass, field
from pathlib import Path

from device_runtime.array_types import Array
from device_runtime.errors import PictureError, SmearkitError
from device_runtime.imaging.pictures import read_picture
from device_runtime.reports.rejections import word_error
from toolkit.datasets.class_folders import pictures_by_class

PATCH_FOLDERS = ("parasite", "background")


@dataclass(frozen=True)
class Patch:
    source: str
    parasite: bool
    pixels: Array = field(repr=False)


def load_patches(path: Path) -> list[Patch]:
    patches = []
    for name, kind, content in sorted(pictures_by_class(path, PATCH_FOLDERS)):
        try:
            pixels = read_picture(content, allow_grey=True).pixels
        except PictureError as error:
            raise SmearkitError(f"{name}: {word_error(error)}") from error
        patches.append(Patch(path.resolve().stem, kind == "parasite", pixels))
    return patches

"""Single cells labelled by class: a folder or zip of class folders, or tensorflow-datasets."""

import hashlib
import logging
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PurePath, PurePosixPath

from device_runtime.array_types import Array
from device_runtime.errors import PictureError, SmearkitError
from device_runtime.imaging.listing import is_picture_name, list_pictures
from device_runtime.imaging.pictures import read_cell
from device_runtime.reports.rejections import word_error

TFDS_SOURCE = "tfds:malaria"
MAX_CELL_BYTES = 20_000_000
_CLASS_FOLDERS = {"parasitized": True, "parasitised": True, "uninfected": False}
# NIH's `C47P8thin_...`, or the station's `slide-<id>_...`.
_PATIENT = re.compile(r"C[0-9]+|slide-[0-9a-z-]+(?=_)", re.IGNORECASE)
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class LabelledCell:
    """One cell's picture file, kept encoded."""

    name: str
    parasitized: bool
    content: bytes = field(repr=False)

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.content).hexdigest()

    @property
    def patient(self) -> str | None:
        match = _PATIENT.match(PurePath(self.name).name)
        return match[0].upper() if match else None

    def pixels(self) -> Array:
        try:
            return read_cell(self.content)
        except PictureError as error:
            raise SmearkitError(f"{self.name}: {word_error(error)}") from error


def holds_class_folders(source: str) -> bool:
    path = Path(source)
    return not path.is_dir() or any(
        _label(_from_folder(path, picture)) is not None
        for picture in list_pictures([path], in_depth=True)
    )


def load_cells(sources: Iterable[str]) -> list[LabelledCell]:
    """All distinct cells, ordered by file name, so that a folder and its zip give the same run."""
    distinct: dict[str, LabelledCell] = {}
    disputed = set()
    for source in sources:
        cells = list(_read(source))
        if not cells:
            raise SmearkitError(f"{source}: no pictures in folders named Parasitized or Uninfected")
        for cell in cells:
            if distinct.setdefault(cell.digest, cell).parasitized != cell.parasitized:
                _log.warning("%s is in both classes, so it is left out", cell.name)
                disputed.add(cell.digest)
    kept = (cell for digest, cell in distinct.items() if digest not in disputed)
    return sorted(kept, key=lambda cell: (PurePath(cell.name).stem, cell.parasitized, cell.digest))


def _from_folder(folder: Path, picture: Path) -> PurePath:
    """Folders above the one that the user named say nothing about the class."""
    return PurePath(folder.resolve().name, picture.relative_to(folder))


def _label(picture: PurePath) -> bool | None:
    nearest_first = (_CLASS_FOLDERS.get(folder.name.lower()) for folder in picture.parents)
    return next((label for label in nearest_first if label is not None), None)


def _read(source: str) -> Iterator[LabelledCell]:
    path = Path(source)
    if source == TFDS_SOURCE:
        yield from _read_tfds()
    elif path.is_file():
        try:
            yield from _read_zip(path)
        except (zipfile.BadZipFile, zlib.error, EOFError) as error:
            raise SmearkitError(f"{path}: not a whole zip file ({error})") from error
    else:
        for picture in list_pictures([path], in_depth=True):
            if (label := _label(_from_folder(path, picture))) is not None:
                _check_size(str(picture), picture.stat().st_size)
                yield LabelledCell(str(picture), label, picture.read_bytes())


def _read_zip(path: Path) -> Iterator[LabelledCell]:
    with zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            name = PurePosixPath(member.filename.replace("\\", "/"))
            if is_picture_name(name) and (label := _label(name)) is not None:
                _check_size(f"{path}/{name}", member.file_size)
                yield LabelledCell(f"{path}/{name}", label, archive.read(member))


def _check_size(name: str, size: int) -> None:
    if size > MAX_CELL_BYTES:
        raise SmearkitError(f"{name}: over {MAX_CELL_BYTES // 10**6} MB, too large for one cell")


def _read_tfds() -> Iterator[LabelledCell]:
    import tensorflow_datasets as tfds

    try:
        examples, info = tfds.load(
            "malaria", split="train", with_info=True, decoders={"image": tfds.decode.SkipDecoding()}
        )
    except (OSError, tfds.download.DownloadError) as error:
        raise SmearkitError(f"{TFDS_SOURCE}: could not be downloaded; are you offline?") from error
    for number, example in enumerate(examples.as_numpy_iterator()):
        label = _CLASS_FOLDERS[info.features["label"].int2str(example["label"])]
        yield LabelledCell(f"tfds-{number:05}.png", label, example["image"])

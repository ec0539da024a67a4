"""Find picture files and decode them to upright 8-bit RGB."""

import io
import os
import re
import threading
from collections.abc import Iterable, Iterator
from contextlib import closing, nullcontext
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import TypeAlias

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from device_runtime.array_types import Array
from device_runtime.errors import PictureError, SmearkitError
from device_runtime.rejections import Reason

ENDINGS = frozenset({".jpg", ".jpeg", ".jfif", ".png", ".tif", ".tiff", ".bmp", ".webp"})
MAX_PIXELS = 100_000_000
_MIN_CELL_SIDE, _MAX_CELL_SIDE = 12, 1000
_FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP")
# Decoding is the peak of memory use, so threads take turns at large pictures.
_LARGE_PIXELS = 2_500_000
_decoding_large = threading.Lock()
_STRIP_PIXELS = 250_000


@dataclass(frozen=True)
class Picture:
    """Upright RGB `pixels` (height, width, 3), each covering `reduction` squared original ones."""

    pixels: Array
    reduction: int = 1


@dataclass(frozen=True, eq=False)
class NamedPicture:
    """One field of a slide: a picture, with the name under which results list it."""

    label: str
    content: Path | bytes | Array

    def __str__(self) -> str:
        return self.label


PictureSource: TypeAlias = "NamedPicture | Path | bytes | Array"


def is_picture_name(name: PurePath) -> bool:
    """Whether a folder's entry is a picture, and not a hidden file such as `._x.jpg`."""
    return name.suffix.lower() in ENDINGS and not any(map(_is_hidden, name.parts))


def _is_hidden(part: str) -> bool:
    return part.startswith(".") or part == "__MACOSX"


def list_pictures(paths: Iterable[Path], *, in_depth: bool = False) -> list[Path]:
    """The files named, and the pictures in the folders named, with `f2` before `f10`."""
    found: list[Path] = []
    for path in paths:
        if path.is_dir():
            pictures = sorted(_pictures_in(path, in_depth), key=_natural_order)
            if not pictures:
                raise SmearkitError(
                    f"{path}: no JPEG, PNG, TIFF, BMP or WebP picture in the folder"
                )
            found += pictures
        elif path.exists():
            found.append(path)
        else:
            raise SmearkitError(f"{path}: no such file or folder")
    return found


def _pictures_in(folder: Path, in_depth: bool) -> Iterator[Path]:
    for parent, subfolders, names in os.walk(folder):
        subfolders[:] = [name for name in subfolders if in_depth and not _is_hidden(name)]
        yield from (Path(parent, name) for name in names if is_picture_name(PurePath(name)))


def _natural_order(path: Path) -> str:
    return re.sub("[0-9]+", lambda number: number[0].zfill(20), str(path))


def read_picture(
    source: PictureSource, *, max_pixels: int = MAX_PIXELS, allow_grey: bool = False
) -> Picture:
    """Decode a file or its bytes, halving its sides until it has at most `max_pixels`.

    Raises `PictureError` with the cause. The caller knows the file's name and adds it.
    """
    if isinstance(source, NamedPicture):
        source = source.content
    if isinstance(source, np.ndarray):
        return Picture(source)
    try:
        file = io.BytesIO(source) if isinstance(source, bytes) else source
        with (
            Image.open(file, "r", _FORMATS) as image,
            _decoding_large if image.width * image.height > _LARGE_PIXELS else nullcontext(),
            closing(image),  # Leaving `Image.open` alone would keep the pixels.
        ):
            picture = _decode(image, source, max_pixels)
    except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
        raise PictureError(Reason.TOO_MANY_PIXELS, limit=MAX_PIXELS // 10**6) from error
    except UnidentifiedImageError as error:
        raise PictureError(Reason.NOT_A_PICTURE) from error
    except (OSError, SyntaxError, ValueError, EOFError) as error:
        if isinstance(error, OSError) and error.strerror:
            raise PictureError(Reason.UNREADABLE, cause=error.strerror) from error
        raise PictureError(Reason.TRUNCATED) from error
    if not allow_grey and is_grey(picture.pixels):
        raise PictureError(Reason.GREY)
    return picture


def read_cell(source: Path | bytes) -> Array:
    """RGB pixels of one cell on black. A cell still on its glass is cut out as an ellipse.

    Refuses what would score as healthy only because no single cell can be seen in it.
    """
    picture = read_picture(source, max_pixels=_MAX_CELL_SIDE**2)
    pixels = picture.pixels
    height, width = pixels.shape[:2]
    if min(height, width) < _MIN_CELL_SIDE:
        raise PictureError(Reason.CELL_TOO_SMALL, needed=_MIN_CELL_SIDE)
    if pixels.max() < 16 or (pixels == pixels[0, 0]).all():
        raise PictureError(Reason.CELL_BLANK)
    on_black = bool(
        (pixels[[0, -1]].max(axis=2) < 16).any() or (pixels[:, [0, -1]].max(axis=2) < 16).any()
    )
    if picture.reduction > 1 or max(height, width) > (
        _MAX_CELL_SIDE if on_black else _MAX_CELL_SIDE // 2
    ):
        raise PictureError(Reason.CELL_TOO_LARGE)
    if on_black:
        return pixels
    ellipse = ((width - 1) / 2, (height - 1) / 2), (width, height), 0
    return cv2.copyTo(pixels, cv2.ellipse(np.zeros((height, width), np.uint8), ellipse, 255, -1))


def is_grey(pixels: Array) -> bool:
    """Whether an RGB array shows something, yet has no colour. A blank frame is not grey."""
    step = max(1, min(pixels.shape[:2]) // 100)
    channels = pixels[::step, ::step].transpose(2, 0, 1).astype(np.int16, order="C")
    return bool(np.ptp(channels) > 24 and np.abs(np.diff(channels, axis=0)).max() <= 2)


def _decode(image: Image.Image, source: Path | bytes, max_pixels: int) -> Picture:
    width, height = image.size
    if width * height > MAX_PIXELS:
        raise PictureError(Reason.TOO_MANY_PIXELS, limit=MAX_PIXELS // 10**6)
    if Image.getmodebase(image.mode) == "L" and image.mode != "P":
        raise PictureError(Reason.GREY)
    reduction = 1
    while width * height > max_pixels * reduction**2:
        reduction *= 2
    # JPEG can skip the detail while decoding; the other formats ignore this.
    image.draft(None, (max(1, width // reduction), max(1, height // reduction)))
    remaining = reduction // round(width / image.width)
    if _is_partly_filled_16_bit(image):
        image = _stretch_16_bit(source)
    ImageOps.exif_transpose(image, in_place=True)
    image = _as_rgb(image)
    return Picture(_as_array(image.reduce(remaining) if remaining > 1 else image), reduction)


def _as_array(image: Image.Image) -> Array:
    """A large one goes in strips, since Pillow holds two copies of what it hands to numpy."""
    if image.width * image.height <= _LARGE_PIXELS:
        return np.asarray(image)
    pixels = np.empty((image.height, image.width, 3), np.uint8)
    rows = max(1, _STRIP_PIXELS // image.width)
    for top in range(0, image.height, rows):
        bottom = min(top + rows, image.height)
        pixels[top:bottom] = np.asarray(image.crop((0, top, image.width, bottom)))
    return pixels


def _as_rgb(image: Image.Image) -> Image.Image:
    if image.mode == "CMYK" and (profile := image.info.get("icc_profile")):
        from PIL import ImageCms

        try:
            srgb = ImageCms.createProfile("sRGB")
            image = ImageCms.profileToProfile(image, io.BytesIO(profile), srgb, 0, "RGB") or image  # type: ignore[arg-type]
        except ImageCms.PyCMSError as error:
            raise PictureError(Reason.DAMAGED_PROFILE) from error
    if image.has_transparency_data:  # What is cut away counts as outside the field of view.
        with_alpha = image.convert("RGBA")
        image = with_alpha.convert("RGB")
        image.paste(0, mask=with_alpha.getchannel("A").point([255] + [0] * 255))
    return image if image.mode == "RGB" else image.convert("RGB")


def _is_partly_filled_16_bit(image: Image.Image) -> bool:
    """Microscope cameras store 10 to 14 bits in a 16-bit TIFF; Pillow keeps only the top 8."""
    bits = image.getexif().get(ExifTags.Base.BitsPerSample) if image.format == "TIFF" else None
    return bits == (16, 16, 16) and int(np.max(image.getextrema())) < 64


def _stretch_16_bit(source: Path | bytes) -> Image.Image:
    content = source if isinstance(source, bytes) else source.read_bytes()
    deep = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_ANYDEPTH | cv2.IMREAD_COLOR)
    if deep is None:
        raise PictureError(Reason.TRUNCATED)
    bits = next(bits for bits in (8, 10, 12, 14) if deep.max() < 2**bits)
    return Image.fromarray((deep[..., ::-1] // 2 ** (bits - 8)).astype(np.uint8))

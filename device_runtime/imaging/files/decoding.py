"""Decode one page to upright 8-bit RGB, in little memory."""

import io
import threading
from contextlib import AbstractContextManager, closing, nullcontext

import cv2
import numpy as np
from PIL import Image

from device_runtime.array_types import Array
from device_runtime.errors import PictureError
from device_runtime.imaging.files.pages import Page, check_limits, check_size, orientation_of
from device_runtime.rejections import Reason
from device_runtime.system.threads import release_freed_memory

_LARGE_PIXELS, _HUGE_PIXELS = 1_500_000, 2_500_000
_STRIP_PIXELS = 250_000
_FLIPS = {2: 1, 3: -1, 4: 0, 6: 1, 7: -1, 8: 0}  # OpenCV's axis, by EXIF orientation.
_decoding_large = threading.RLock()


def _turn(pixels: int) -> AbstractContextManager[object]:
    """Decoding is the peak of memory use, so threads take turns at large pictures."""
    return _decoding_large if pixels > _LARGE_PIXELS else nullcontext()


def decode(page: Page, max_pixels: int) -> tuple[Array, int]:
    """Pixels (height, width, 3), and by what their sides were divided to fit in `max_pixels`."""
    with _turn(page.pixels), closing(page.load()) as image, _turn(image.width * image.height):
        width, height = image.size
        check_size(image)
        if Image.getmodebase(image.mode) == "L" and image.mode != "P":
            raise PictureError(Reason.GREY)
        reduction = 1
        while width * height > max_pixels * reduction**2:
            reduction *= 2
        if image.format == "JPEG":  # It can skip the detail while decoding.
            image.draft(None, (max(1, width // reduction), max(1, height // reduction)))
        check_limits([image.width * image.height])
        if image.width * image.height > _HUGE_PIXELS:
            release_freed_memory()
        remaining = reduction // round(width / image.width)
        image.load()  # Pillow turns a TIFF here.
        orientation, rgb = orientation_of(image), _as_rgb(image)
        pixels = _as_array(rgb.reduce(remaining) if remaining > 1 else rgb)
    return _upright(pixels, orientation), reduction


def _upright(pixels: Array, orientation: int) -> Array:
    """OpenCV does this four times as fast as Pillow."""
    pixels = cv2.transpose(pixels) if orientation >= 5 else pixels
    return cv2.flip(pixels, _FLIPS[orientation]) if orientation in _FLIPS else pixels


def _as_array(image: Image.Image) -> Array:
    """In strips, since Pillow makes two copies. It keeps four bytes a pixel, and packs slowly."""
    pixels = np.empty((image.height, image.width, 3), np.uint8)
    rows = max(1, _STRIP_PIXELS // image.width)
    for top in range(0, image.height, rows):
        bottom = min(top + rows, image.height)
        strip = image.crop((0, top, image.width, bottom)).tobytes("raw", "RGBX")
        padded = np.frombuffer(strip, np.uint8).reshape(bottom - top, -1, 4)
        cv2.cvtColor(padded, cv2.COLOR_RGBA2RGB, pixels[top:bottom])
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
        alpha = with_alpha.getchannel("A")
        if alpha.getbbox():  # Some cameras fill an unused alpha channel with zeros.
            image.paste(0, mask=alpha.point([255] + [0] * 255))
    return image if image.mode == "RGB" else image.convert("RGB")

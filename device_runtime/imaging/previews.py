"""Pictures for people: a field made smaller, and one cell enlarged."""

import cv2
import numpy as np

from device_runtime.array_types import Array
from device_runtime.imaging.resizing import resize


def encode_jpeg(pixels: Array, quality: int = 82) -> bytes:
    bgr = cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


def shrink(pixels: Array, longest: int) -> Array:
    """A copy whose longer side is at most `longest`."""
    zoom = min(1, longest / max(pixels.shape[:2]))
    return resize(
        pixels, (max(1, round(pixels.shape[1] * zoom)), max(1, round(pixels.shape[0] * zoom)))
    )


def close_up(pixels: Array, box: Array, side: int = 192) -> bytes:
    """JPEG of the cell in `box` with its surroundings, which tell a platelet from a parasite."""
    x, y, width, height = map(float, box)
    centre = x + width / 2, y + height / 2
    return encode_jpeg(enlarged(pixels, centre, 1.5 * max(width, height), side), 90)


def enlarged(pixels: Array, centre: tuple[float, float], span: float, side: int) -> Array:
    """The square that is `span` pixels wide around `centre`, at `side` pixels."""
    zoom = side / span
    warp = np.column_stack([np.eye(2) * zoom, side / 2 - zoom * np.array(centre)])
    return cv2.warpAffine(pixels, warp, (side, side), flags=cv2.INTER_CUBIC)

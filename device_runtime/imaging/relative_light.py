"""A picture as light above its typical red cell's, which is alike in any lamp and stain."""

import cv2
import numpy as np

from device_runtime.array_types import Array
from device_runtime.imaging.density import levels_of
from device_runtime.imaging.illumination import LitView

_GLASS = 220  # Its level once the lamp is divided out, which leaves room for a bright halo.
_LEVELS = np.arange(256, dtype=np.float32)[:, None]


def stain_unit(strength: Array) -> Array:
    """Haze and a pale stain take contrast from a parasite as they do from its cell."""
    return (0.1 * (np.maximum(strength, 0.08) / 0.4) ** 0.6).astype(np.float32)


def compressed(lighter: Array) -> Array:
    """So that a faint ring and a black grain of pigment share eight bits."""
    # The inverse hyperbolic sine, of which numpy's own is several times slower.
    return cv2.log(cv2.sqrt(lighter * lighter + 1) + lighter).clip(-4, 4) * 0.75


def above_typical(density: Array, typical: Array) -> Array:
    """From float32 RGB `density` above glass, of any shape."""
    return compressed((typical.astype(np.float32) - density) / stain_unit(typical[1]))


def relative_light(
    view: LitView, size: tuple[int, int], margins: tuple[int, int, int, int]
) -> tuple[Array, Array]:
    """Levels at (width, height), and the table that makes them `above_typical`.

    Bare glass fills the margins and the unlit.
    """
    lamp = levels_of(view.glass).clip(1, 255)
    lamps = cv2.resize(np.rint(lamp).astype(np.uint8), size)
    levels = cv2.divide(view.picture.resized(size), lamps, scale=_GLASS)
    if not view.is_all_lit:
        levels = cv2.copyTo(levels, view.mask(size), np.full_like(levels, _GLASS))
    levels = cv2.copyMakeBorder(levels, *margins, cv2.BORDER_CONSTANT, value=3 * (_GLASS,))
    usual = lamp[len(lamp) // 2, len(lamp) // 2]
    density = np.log((usual + 8) / (_LEVELS * usual / _GLASS + 8))
    return levels, above_typical(density, view.typical)[:, None]

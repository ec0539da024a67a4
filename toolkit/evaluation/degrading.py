"""Spoil real fields as a dirty lens, a tired stain or a careless focus would."""

from collections.abc import Callable

import cv2
import numpy as np

from device_runtime.array_types import Array

HAZE, STAIN, BLUR, COARSE_DIAMETER = 0.4, 0.5, 0.04, 30


def _glass(pixels: Array) -> Array:
    return np.percentile(pixels[::4, ::4].reshape(-1, 3), 90, axis=0).astype(np.float32)


def _hazy(pixels: Array, _diameter: float) -> Array:
    return cv2.convertScaleAbs(pixels * np.float32(1 - HAZE) + _glass(pixels) * HAZE)


def _pale(pixels: Array, _diameter: float) -> Array:
    glass = _glass(pixels)
    return cv2.convertScaleAbs(glass * (pixels / glass) ** np.float32(STAIN))


def _blurred(pixels: Array, diameter: float) -> Array:
    return cv2.GaussianBlur(pixels, (0, 0), BLUR * diameter)


def _half_blurred(pixels: Array, diameter: float) -> Array:
    middle = pixels.shape[1] // 2
    return np.hstack([pixels[:, :middle], _blurred(pixels, diameter)[:, middle:]])


def _coarse(pixels: Array, diameter: float) -> Array:
    zoom = min(1, COARSE_DIAMETER / diameter)
    return cv2.resize(pixels, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)


DEGRADATIONS: dict[str, Callable[[Array, float], Array]] = {
    "hazy": _hazy,
    "pale": _pale,
    "blurred": _blurred,
    "half blurred": _half_blurred,
    "coarse": _coarse,
}
"""Each maps RGB pixels, and a cell's diameter in them, to a spoiled picture of the same place."""

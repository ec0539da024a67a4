"""Small squares of thick films, in a folder or zip with the folders `parasite` and `background`."""

from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np

from device_runtime.array_types import Array
from device_runtime.imaging.density import OPTICAL_DENSITY
from toolkit.datasets.class_folders import pixels_by_class

PATCH_FOLDERS = ("parasite", "background")
PATCH_SIDE = 19
"""At the finder's scale. A patch is taken to be about twice as wide as a ring."""


@dataclass(frozen=True)
class Patch:
    source: str
    parasite: bool
    pixels: Array = field(repr=False)


def load_patches(path: Path) -> list[Patch]:
    read = pixels_by_class(path, PATCH_FOLDERS, allow_grey=True)
    return [Patch(path.resolve().stem, kind == "parasite", pixels) for _, kind, pixels in read]


def lifted(density: Array) -> Array:
    """A square's density above that of its rim, fading to nothing there."""
    axis = np.linspace(-1, 1, len(density), dtype=np.float32)
    outwards = np.hypot(axis[:, None], axis)
    fading = ((1.05 - outwards) / 0.3).clip(0, 1)[..., None]
    return (density - np.median(density[outwards > 0.85], axis=0)) * fading


def patch_density(pixels: Array) -> Array:
    small: Array = cv2.resize(pixels, (PATCH_SIDE, PATCH_SIDE), interpolation=cv2.INTER_AREA)
    return lifted(OPTICAL_DENSITY[small])

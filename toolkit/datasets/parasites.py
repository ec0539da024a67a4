"""Tight crops of parasites, in a folder or zip with one folder for each stage."""

from dataclasses import dataclass, field
from pathlib import Path, PurePath

import numpy as np

from device_runtime.array_types import Array
from device_runtime.errors import SmearkitError
from toolkit.datasets.class_folders import pixels_by_class
from toolkit.datasets.slides import slide_in_name

STAGES = ("ring", "trophozoite", "schizont", "gametocyte")
_RING_CROP = 0.48  # The side of a ring's crop, in diameters of a red cell.


@dataclass(frozen=True)
class ParasiteCrop:
    """`diameter` is that of a red cell at the crop's scale, in pixels."""

    source: str
    slide: str | None
    stage: str
    diameter: float
    pixels: Array = field(repr=False)


def load_parasites(path: Path) -> list[ParasiteCrop]:
    """One set's crops, which must all be at one scale. Its rings tell that scale."""
    read = list(pixels_by_class(path, STAGES))
    sides = [np.mean(pixels.shape[:2]) for _, stage, pixels in read if stage == "ring"]
    if not sides:
        raise SmearkitError(f"{path}: crops of parasites need some rings, which tell their scale")
    diameter = float(np.median(sides)) / _RING_CROP
    return [
        ParasiteCrop(
            path.resolve().stem, slide_in_name(PurePath(name).name), stage, diameter, pixels
        )
        for name, stage, pixels in read
    ]

"""The drawn slide of the demo, the demo camera and the benchmarks."""

from pathlib import Path

from device_runtime.array_types import Array
from device_runtime.imaging.previews import encode_jpeg
from device_runtime.synthetic.fields import Look, draw_field
from device_runtime.synthetic.thick_fields import draw_thick_field

_LOOK = Look(coverage=0.4, older_stages=0.2)


def slide_field(number: int) -> Array:
    """RGB pixels, 1280 × 960. About one cell in 80 holds a parasite."""
    return draw_field(number, (1280, 960), (0.015, 0.005, 0.02)[number % 3], _LOOK).pixels


def thick_slide_field(number: int) -> Array:
    """RGB pixels, 1280 × 960, with 12 white cells and 7 to 11 parasites."""
    return draw_thick_field(number, (1280, 960), 7 + number % 5, 12, diameter=64).pixels


def write_drawn_slide(folder: Path, fields: int) -> list[Path]:
    paths = [folder / f"drawn-{number + 1:03}.jpg" for number in range(fields)]
    for number, path in enumerate(paths):
        path.write_bytes(encode_jpeg(slide_field(number), 92))
    return paths

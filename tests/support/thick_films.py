"""Drawn thick fields at a station, with their truth playing the operator."""

from functools import cache

import numpy as np

from device_runtime.imaging.previews import encode_jpeg
from device_runtime.synthetic.thick_fields import draw_thick_field

thick_field = cache(draw_thick_field)


def jpeg_of(pixels, quality=93):
    return encode_jpeg(np.ascontiguousarray(pixels), quality)


def holds_parasite(drawn, box):
    x, y, width, height = box
    centres = drawn.parasites[:, :2] + drawn.parasites[:, 2:] / 2
    return bool((np.linalg.norm(centres - (x + width / 2, y + height / 2), axis=1) < 7).any())


class ThickSlide:
    def __init__(self, operator):
        self.operator, self.drawn = operator, {}

    def add(self, drawn):
        field = self.operator.upload(jpeg_of(drawn.pixels))
        assert field["reason"] is None
        self.drawn[field["id"]] = drawn
        return field

    def verdict_of(self, cell):
        found = holds_parasite(self.drawn[cell["field_id"]], cell["box"])
        return "parasite" if found else "not_parasite"

    @property
    def density(self):
        fields = self.drawn.values()
        return (
            8000 * sum(len(x.parasites) for x in fields) / sum(len(x.white_cells) for x in fields)
        )

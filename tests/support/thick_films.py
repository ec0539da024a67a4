"""Drawn thick fields at a station, with their truth playing the operator."""

import json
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


def write_thick_coco(folder, count, size=(480, 360), first_seed=0):
    """Fields `pf_000.jpg` and on, each with six parasites and four white cells."""
    folder.mkdir(parents=True)
    categories = [{"id": 1, "name": "parasitized"}, {"id": 2, "name": "white_cell"}]
    coco = {"categories": categories, "images": [], "annotations": []}
    for number in range(count):
        drawn, name = thick_field(first_seed + number, size, 6, 4), f"pf_{number:03}.jpg"
        (folder / name).write_bytes(jpeg_of(drawn.pixels))
        coco["images"].append({"id": number, "file_name": name})
        for kind, boxes in enumerate((drawn.parasites, drawn.white_cells), start=1):
            coco["annotations"] += [
                {"image_id": number, "category_id": kind, "bbox": box} for box in boxes.tolist()
            ]
    (folder / "labels.json").write_text(json.dumps(coco))
    return folder

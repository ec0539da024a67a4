"""Small drawn data sets, in the layouts that users have."""

import json

import numpy as np
from PIL import Image

from device_runtime.imaging.cropping import cut_cells
from device_runtime.imaging.illumination import lit_view
from device_runtime.imaging.previews import encode_jpeg
from device_runtime.synthetic.fields import draw_field


def field_jpeg(seed, parasitaemia=0.0, size=(640, 480)):
    return encode_jpeg(draw_field(seed, size, parasitaemia).pixels, 93)


def write_cells(folder, patients=10, each=4):
    for patient in range(patients):
        field = draw_field(patient, (560, 420), 0.4)
        view = lit_view(field.pixels)
        whole = field.outlines.share_inside(view.mask((560, 420))) > 0.99
        for name, parasitized in (("Parasitized", True), ("Uninfected", False)):
            (folder / name).mkdir(parents=True, exist_ok=True)
            chosen = np.flatnonzero(whole & (field.parasitized == parasitized))[:each]
            for number, cell in enumerate(cut_cells(view, field.outlines[chosen])):
                Image.fromarray(cell).save(folder / name / f"C{patient}P1thinF_cell_{number}.png")
    return folder


def write_coco(folder, count=3, step=1):
    folder.mkdir(parents=True)
    categories = [{"id": 1, "name": "uninfected"}, {"id": 2, "name": "parasitized"}]
    coco = {"categories": categories, "images": [], "annotations": []}
    for number in range(count):
        field = draw_field(100 + number, (560, 420), 0.08)
        name = f"slide{number // step}/f{number}.jpg"
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(encode_jpeg(field.pixels, 93))
        coco["images"].append({"id": number, "file_name": name})
        seen = field.outlines.share_inside(np.ones((420, 560))) > 0.8
        for box, infected in zip(
            field.outlines[seen].boxes(560, 420).tolist(), field.parasitized[seen], strict=True
        ):
            coco["annotations"].append(
                {"image_id": number, "category_id": 1 + int(infected), "bbox": box}
            )
    (folder / "labels.json").write_text(json.dumps(coco))
    return folder

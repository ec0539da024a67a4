"""A laboratory's real scores, as its pictures are and spoiled, for simulated slides to draw on."""

import hashlib
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import msgspec
import numpy as np

from device_runtime.array_types import Array
from device_runtime.counting.clarity import Clarity
from device_runtime.imaging.files.listing import list_pictures
from device_runtime.imaging.files.pictures import read_picture
from device_runtime.model.bundle import Bundle
from toolkit.datasets.fields import Label, LabelledField, UnlabelledError, load_fields
from toolkit.evaluation.degrading import DEGRADATIONS
from toolkit.evaluation.field_metrics import score_field

PLAIN = "as taken"
_SPOILED_FIELDS = 30
_SPOILINGS: dict[str, Callable[[Array, float], Array]] = {
    **{name: DEGRADATIONS[name] for name in ("hazy", "pale", "blurred")},
    "very blurred": lambda pixels, diameter: DEGRADATIONS["blurred"](pixels, 1.5 * diameter),
    "swapped": lambda pixels, _: cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR),
}


class Sample(msgspec.Struct):
    """From the accepted fields of those `tried`. A parasite that the finder missed scores 0.

    `clean` holds the others' scores again, by patient or folder, where those have no malaria.
    """

    threshold: float
    tried: int = 0
    parasites: list[float] = []
    others: list[float] = []
    clean: dict[str, list[float]] = {}
    fields: list[Clarity] = []
    white_cells: int = 0  # On a thick film, by the model.
    labelled_white_cells: int = 0

    def add(
        self, bundle: Bundle, field: LabelledField, clean_as: str = "", pixels: Array | None = None
    ) -> float | None:
        """Returns the diameter of its cells, unless it is rejected."""
        self.tried += 1
        if bundle.by_white_cells:
            field = replace(field, labels=list(map(_widened, field.labels)))
        scored, screened = score_field(bundle, field, pixels)
        if not screened:
            return None
        self.parasites += scored.scores_in_counted_blood.tolist()
        self.others += (others := scored.scores[scored.others].tolist())
        if clean_as:
            self.clean.setdefault(clean_as, []).extend(others)
        self.fields.append(screened.clarity)
        if screened.by_white_cells:
            self.white_cells += len(screened.white_boxes)
            self.labelled_white_cells += len(field.of("white_cell"))
        return screened.diameter * screened.reduction


def _widened(label: Label) -> Label:
    """A thick film's labels are loose. Each takes one candidate, within a quarter of its size."""
    x, y, width, height = label.box
    return Label(label.kind, (x - width / 4, y - height / 4, 1.5 * width, 1.5 * height))


def _fields(path: Path) -> list[LabelledField]:
    """Pictures with no labels are taken to be free of malaria."""
    try:
        if path.is_dir():
            return load_fields(path)
    except UnlabelledError:
        pass
    return [LabelledField(one, path.name, "", []) for one in list_pictures([path])]


def _patient(field: LabelledField) -> str:
    """Only NIH's names tell."""
    return match[0] if (match := re.match(r"C[0-9]+", field.path.name)) else ""


def _screen(bundle: Bundle, fields: Sequence[LabelledField]) -> dict[str, Sample]:
    samples = {name: Sample(bundle.threshold) for name in (PLAIN, *_SPOILINGS)}
    infected = [field for field in fields if field.of("parasitized")]
    ill = {_patient(field) for field in infected}
    chosen = np.linspace(0, len(infected) - 1, min(len(infected), _SPOILED_FIELDS), dtype=int)
    spoiled = {infected[index].path for index in chosen}
    for field in fields:
        clean_as = _patient(field) * (_patient(field) not in ill) if infected else "all"
        diameter = samples[PLAIN].add(bundle, field, clean_as)
        if diameter and field.path in spoiled:
            pixels = read_picture(field.path).pixels
            for name, spoil in _SPOILINGS.items():
                samples[name].add(bundle, field, pixels=spoil(pixels, diameter))
    return {name: sample for name, sample in samples.items() if sample.tried}


def samples_of(path: Path, bundle: Bundle, cache: Path) -> dict[str, Sample]:
    """By the state of the pictures. Clear the `cache` when the code that screens has changed."""
    key = hashlib.sha256(f"{path.resolve()} {bundle.identity}".encode()).hexdigest()
    if not (file := cache / f"{path.stem}-{key[:12]}.json").exists():
        cache.mkdir(parents=True, exist_ok=True)
        file.write_bytes(msgspec.json.encode(_screen(bundle, _fields(path))))
    return msgspec.json.decode(file.read_bytes(), type=dict[str, Sample])

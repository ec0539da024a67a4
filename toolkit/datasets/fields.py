"""Whole fields: a folder with COCO labels, or a folder of fields known to be negative."""

import json
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

import numpy as np

from device_runtime.array_types import Array
from device_runtime.errors import SmearkitError
from device_runtime.imaging.listing import list_pictures
from toolkit.datasets.slides import name_runs

LABELS_FILE = "labels.json"
RED_CELLS = ("uninfected", "parasitized", "uncertain")
NOT_RED_CELLS = ("white_cell", "platelet")
MAX_LABELS_BYTES = 200_000_000


@dataclass(frozen=True)
class Label:
    """A box as x, y, width, height in the upright picture, round a cell or round its parasite."""

    kind: str
    box: tuple[float, float, float, float]
    round_parasite: bool = False
    stage: str | None = None


@dataclass(frozen=True)
class LabelledField:
    """A field and its labels. Fields of one `run` may share a slide."""

    path: Path
    laboratory: str
    run: str
    labels: list[Label]

    def of(self, *kinds: str) -> list[Label]:
        return [label for label in self.labels if label.kind in kinds]

    def boxes(self, *kinds: str) -> Array:
        return label_boxes(self.of(*kinds))

    @property
    def red_cells(self) -> list[Label]:
        """Where only parasites have boxes, there are none."""
        return [label for label in self.of(*RED_CELLS) if not label.round_parasite]


def label_boxes(labels: Sequence[Label]) -> Array:
    """(n, 4) as x, y, width, height in the upright picture."""
    return np.array([label.box for label in labels], float).reshape(-1, 4)


def load_fields(folder: Path) -> list[LabelledField]:
    """One laboratory's fields. With no labels file, all are taken to be negative."""
    labels_file = folder / LABELS_FILE
    if labels_file.exists():
        labels = _read_coco(labels_file)
    elif stray := next(folder.rglob("[!.]*.json"), None):
        # Taking labelled, infected fields for negative ones would teach the model to miss them.
        raise SmearkitError(
            f"{stray}: if these are labels, call the file {LABELS_FILE} and name its own folder; "
            "a folder of negative fields must hold no JSON"
        )
    else:
        labels = {path: [] for path in list_pictures([folder], in_depth=True)}
    laboratory = folder.resolve().name
    runs = name_runs(list(labels), folder)
    return [
        LabelledField(path, laboratory, f"{laboratory}/{runs[path]}", boxes)
        for path, boxes in sorted(labels.items())
    ]


def _read_coco(file: Path) -> dict[Path, list[Label]]:
    if file.stat().st_size > MAX_LABELS_BYTES:
        raise SmearkitError(f"{file}: over the limit of {MAX_LABELS_BYTES // 10**6} MB")
    try:
        coco = json.loads(file.read_bytes())
        kinds = {kind["id"]: _kind(kind["name"]) for kind in coco["categories"]}
        paths = {
            image["id"]: file.parent.joinpath(*PureWindowsPath(image["file_name"]).parts)
            for image in coco["images"]
        }
        labels: dict[Path, list[Label]] = {path: [] for path in paths.values()}
        for note in coco["annotations"]:
            kind = kinds[note["category_id"]]
            if kind not in RED_CELLS + NOT_RED_CELLS:
                known = ", ".join(RED_CELLS + NOT_RED_CELLS)
                raise SmearkitError(f"{file}: the category {kind!r} is not one of {known}")
            x, y, width, height = map(float, note["bbox"])
            if not (math.isfinite(x + y + width + height) and width > 0 and height > 0):
                raise SmearkitError(f"{file}: the box {note['bbox']} has no area")
            said = note.get("attributes") or {}
            labels[paths[note["image_id"]]].append(
                Label(
                    kind, (x, y, width, height), said.get("extent") == "parasite", said.get("stage")
                )
            )
    except KeyError as error:
        raise SmearkitError(f"{file}: not COCO labels; {error} is missing") from error
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        raise SmearkitError(f"{file}: not COCO labels ({error})") from error
    if not labels:
        raise SmearkitError(f"{file}: lists no images")
    for path in labels:
        if not path.is_file():
            raise SmearkitError(f"{path}: named in {file.name}, but missing")
    return labels


def _kind(name: str) -> str:
    return re.sub(r"[\s-]+", "_", name.strip().lower()).replace("parasitised", "parasitized")

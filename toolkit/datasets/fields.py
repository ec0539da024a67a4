"""Whole fields: a folder with COCO labels, or a folder of fields known to be negative."""

import json
import math
import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

import numpy as np

from device_runtime.array_types import Array
from device_runtime.errors import SmearkitError
from device_runtime.imaging.listing import list_pictures

LABELS_FILE = "labels.json"
RED_CELLS = ("uninfected", "parasitized", "uncertain")
NOT_RED_CELLS = ("white_cell", "platelet")
MAX_LABELS_BYTES = 200_000_000
_RUN_LENGTH = 25
_RUN_GAP = 5


@dataclass(frozen=True)
class LabelledField:
    """A field and its boxes by kind. Fields of one `run` may share a slide."""

    path: Path
    laboratory: str
    run: str
    labels: dict[str, list[list[float]]]

    def boxes(self, *kinds: str) -> Array:
        """(n, 4) as x, y, width, height in the upright picture."""
        boxes = [box for kind in kinds for box in self.labels.get(kind, [])]
        return np.array(boxes, float).reshape(-1, 4)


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
        labels = {path: {} for path in list_pictures([folder], in_depth=True)}
    laboratory = folder.resolve().name
    runs = _runs(list(labels), folder)
    return [
        LabelledField(path, laboratory, f"{laboratory}/{runs[path]}", boxes)
        for path, boxes in sorted(labels.items())
    ]


def _read_coco(file: Path) -> dict[Path, dict[str, list[list[float]]]]:
    if file.stat().st_size > MAX_LABELS_BYTES:
        raise SmearkitError(f"{file}: over the limit of {MAX_LABELS_BYTES // 10**6} MB")
    try:
        coco = json.loads(file.read_bytes())
        kinds = {kind["id"]: _kind(kind["name"]) for kind in coco["categories"]}
        paths = {
            image["id"]: file.parent.joinpath(*PureWindowsPath(image["file_name"]).parts)
            for image in coco["images"]
        }
        labels: dict[Path, dict[str, list[list[float]]]] = {path: {} for path in paths.values()}
        for note in coco["annotations"]:
            kind = kinds[note["category_id"]]
            if kind not in RED_CELLS + NOT_RED_CELLS:
                known = ", ".join(RED_CELLS + NOT_RED_CELLS)
                raise SmearkitError(f"{file}: the category {kind!r} is not one of {known}")
            x, y, width, height = map(float, note["bbox"])
            if not (math.isfinite(x + y + width + height) and width > 0 and height > 0):
                raise SmearkitError(f"{file}: the box {note['bbox']} has no area")
            labels[paths[note["image_id"]]].setdefault(kind, []).append([x, y, width, height])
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


def _runs(paths: list[Path], folder: Path) -> dict[Path, str]:
    """Name each field's run: its subfolder, its NIH patient, or its stretch of file numbers."""
    runs = {}
    numbered: list[tuple[int, Path]] = []
    several_folders = len({path.parent for path in paths}) > 1
    for path in paths:
        if several_folders:
            runs[path] = str(path.parent).removeprefix(str(folder)).strip("/\\")
        elif patient := re.match(r"C[0-9]+(?=[A-Za-z])", path.name):
            runs[path] = patient[0]
        else:
            numbered.append((int((re.findall(r"[0-9]+", path.stem) or ["0"])[-1]), path))
    numbered.sort()
    gaps = np.diff([number for number, _ in numbered], prepend=0) > _RUN_GAP
    # Names made of times leave a gap after every picture, which then says nothing about slides.
    stretch_of = np.cumsum(gaps) if gaps.sum() <= len(numbered) / 4 else np.zeros(len(numbered))
    stretches = defaultdict(list)
    for stretch, (_, path) in zip(stretch_of, numbered, strict=True):
        stretches[stretch].append(path)
    for stretch_paths in stretches.values():
        pieces = math.ceil(len(stretch_paths) / _RUN_LENGTH)
        for piece in np.array_split(np.array(stretch_paths), pieces):
            runs |= dict.fromkeys(piece, f"{piece[0].stem} to {piece[-1].stem}")
    return runs


def match_boxes(found: Array, labels: Array) -> dict[int, int]:
    """Pair found boxes with the labels that hold their centres: one to one, nearest first."""
    offsets = box_centres(found)[:, None] - box_centres(labels)[None]
    candidates = np.argwhere((np.abs(offsets) <= labels[None, :, 2:] / 2).all(axis=2))
    distances = np.hypot(*offsets[candidates[:, 0], candidates[:, 1]].T)
    label_of: dict[int, int] = {}
    taken = set()
    for cell, label in candidates[np.argsort(distances, kind="stable")].tolist():
        if cell not in label_of and label not in taken:
            label_of[cell] = label
            taken.add(label)
    return label_of


def box_centres(boxes: Array) -> Array:
    return boxes[:, :2] + boxes[:, 2:] / 2


def within_any(points: Array, boxes: Array) -> Array:
    """Whether each point (n, 2) lies in one of the boxes."""
    offsets = np.abs(points[:, None] - box_centres(boxes)[None])
    return (offsets <= boxes[None, :, 2:] / 2).all(axis=2).any(axis=1)

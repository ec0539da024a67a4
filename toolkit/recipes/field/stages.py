"""The slow stages of the field recipe. Each is cached, so that an interrupted run resumes."""

import hashlib
import logging
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from device_runtime.system.files import cache_dir, write_atomically
from toolkit.datasets.fields import LabelledField
from toolkit.datasets.splits import Part
from toolkit.recipes.field.close_look import build_close_look, train_close_look
from toolkit.recipes.field.composing import Diet
from toolkit.recipes.field.examples import Examples
from toolkit.recipes.field.finder_training import FinderTraining
from toolkit.recipes.field.first_look import build_first_look, train_first_look
from toolkit.recipes.field.layers import Networks
from toolkit.runs import fingerprint

REVISION = 9
"""Raise this with any change to what the stages compute, or a cached result will hide it."""
_log = logging.getLogger(__name__)


def _field_contents(fields: Sequence[LabelledField]) -> list[object]:
    return [(hashlib.sha256(field.path.read_bytes()).hexdigest(), field.labels) for field in fields]


def data_fingerprint(data: Part) -> str:
    return fingerprint(
        [(cell.digest, cell.parasitized) for cell in data.cells],
        _field_contents(data.fields),
        [(crop.stage, hashlib.sha256(crop.pixels.tobytes()).digest()) for crop in data.parasites],
    )


def _cached(name: str, *inputs: object) -> Path:
    path = cache_dir() / "field" / f"{fingerprint(REVISION, *inputs)}-{name}"
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.exists():
        _log.info("Reusing %s", path)
    return path


def _save_weights(model: Any, path: Path) -> None:
    draft = path.with_name(f"draft-{path.name}")
    model.save_weights(draft)
    draft.replace(path)


def trained_finder(
    fields: Sequence[LabelledField], seed: int, effort: float, share: float
) -> bytes:
    """`share` shortens the training on real fields. That on drawn ones is shared by all."""
    finished = _cached("finder.tflite", _field_contents(fields), seed, effort, share)
    if not finished.exists():
        training = FinderTraining(seed, effort)
        drawn = _cached("finder.weights.h5", seed, effort)
        if drawn.exists():
            training.model.load_weights(drawn)
        else:
            training.learn_drawn()
            _save_weights(training.model, drawn)
        training.learn_real(fields, share)
        write_atomically(finished, training.quantised())
    return finished.read_bytes()


def trained_looks(
    diet: Diet, source: str, pretrained: Path, seed: int, effort: float
) -> tuple[Networks, Networks]:
    """The first look and the close one, which teaches it. `source` fingerprints the diet."""
    inputs = source, hashlib.sha256(pretrained.read_bytes()).hexdigest(), seed, effort
    close = _trained(
        _cached("close-look.weights.h5", *inputs),
        lambda: train_close_look(diet, pretrained, seed, effort),
        lambda: build_close_look(pretrained),
    )
    first = _trained(
        _cached("first-look.weights.h5", *inputs),
        lambda: train_first_look(close[1], Examples(diet, seed + 3), seed, effort),
        build_first_look,
    )
    return first, close


def _trained(weights: Path, train: Callable[[], Any], build: Callable[[], Networks]) -> Networks:
    if not weights.exists():
        _save_weights(train(), weights)
    extractor, classifier = build()
    classifier.load_weights(weights)
    return extractor, classifier

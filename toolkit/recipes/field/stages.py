"""The slow stages of the field recipe. Each is cached, so that an interrupted run resumes."""

import hashlib
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from device_runtime.system.files import cache_dir, write_atomically
from toolkit.datasets.fields import LabelledField
from toolkit.datasets.splits import Part
from toolkit.recipes.field.classifier_training import Design, build_classifier, train_classifier
from toolkit.recipes.field.examples import Diet
from toolkit.recipes.field.finder_training import FinderTraining
from toolkit.runs import fingerprint

REVISION = 6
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


def trained_classifier(
    design: Design, diet: Diet, source: str, pretrained: Path, seed: int, effort: float
) -> tuple[Any, Any]:
    """The Keras extractor, and the same with its linear units. `source` fingerprints the diet."""
    start = hashlib.sha256(pretrained.read_bytes()).hexdigest()
    weights = _cached("classifier.weights.h5", design, source, start, seed, effort)
    if not weights.exists():
        _save_weights(train_classifier(design, diet, pretrained, seed, effort), weights)
    extractor, classifier = build_classifier(design, pretrained)
    classifier.load_weights(weights)
    return extractor, classifier

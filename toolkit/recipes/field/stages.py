"""The slow stages of the field recipe. Each is cached, so that an interrupted run resumes."""

import hashlib
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from device_runtime.system.files import cache_dir, write_atomically
from toolkit.datasets.fields import LabelledField
from toolkit.recipes.field.classifier_training import Design, build_classifier, train_classifier
from toolkit.recipes.field.crop_pools import Pool
from toolkit.recipes.field.finder_training import FinderTraining
from toolkit.runs import fingerprint

REVISION = 3
"""Raise this with any change to what the stages compute, or a cached result will hide it."""
_log = logging.getLogger(__name__)


def field_contents(fields: Sequence[LabelledField]) -> list[object]:
    return [(hashlib.sha256(field.path.read_bytes()).hexdigest(), field.labels) for field in fields]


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


def trained_finder(fields: Sequence[LabelledField], seed: int, effort: float) -> bytes:
    finished = _cached("finder.tflite", field_contents(fields), seed, effort)
    if not finished.exists():
        training = FinderTraining(seed, effort)
        drawn = _cached("finder.weights.h5", seed, effort)
        if drawn.exists():
            training.model.load_weights(drawn)
        else:
            training.learn_drawn()
            _save_weights(training.model, drawn)
        training.learn_real(fields)
        write_atomically(finished, training.quantised())
    return finished.read_bytes()


def trained_classifier(
    design: Design, pools: dict[str, Pool], seed: int, effort: float
) -> tuple[Any, Any]:
    """The Keras extractor, and the same with its linear units."""
    crops = hashlib.sha256()
    for kind, pool in sorted(pools.items()):
        for crop in pool.crops:
            crops.update(f"{kind}{crop.doubt}".encode() + crop.colour.tobytes())
    weights = _cached("classifier.weights.h5", design, crops.hexdigest(), seed, effort)
    if not weights.exists():
        _save_weights(train_classifier(design, pools, seed, effort), weights)
    extractor, classifier = build_classifier(design)
    classifier.load_weights(weights)
    return extractor, classifier

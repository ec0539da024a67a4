"""Verify a trained model as it will be deployed, and pack it as a bundle."""

import hashlib
import io
import json
import zipfile
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import cv2
import numpy as np

from device_runtime.array_types import Array
from device_runtime.counting.rates import ErrorRates
from device_runtime.imaging.cropping import cut_cells
from device_runtime.imaging.illumination import lit_view
from device_runtime.model import bundle as layout
from device_runtime.model.head import load_head
from device_runtime.model.network import Network
from device_runtime.model.preprocessing import Preprocessing
from device_runtime.model.scoring import FirstLook, Scorer
from device_runtime.synthetic.fields import Look, draw_field
from export.transpiling import ExportError, StoredHead, reference_scores, transpile

MAX_HEAD_DIFFERENCE = 1e-6
MAX_INT8_COST = 0.01


@dataclass(frozen=True)
class CheckSample:
    """Features of the same held-out cells from the int8 and the float extractor."""

    int8: Array
    float32: Array
    labels: Array

    @property
    def feature_error(self) -> float:
        """The int8 features' root-mean-square error, as a share of the float ones' size."""
        return float(np.linalg.norm(self.int8 - self.float32) / np.linalg.norm(self.float32))


@dataclass(frozen=True)
class TrainedFirstLook:
    """`features` are those of some held-out cells, to check the deployed head on."""

    estimator: Any
    extractor: bytes
    preprocessing: Preprocessing
    clears_below: float
    features: Array


@dataclass(frozen=True)
class TrainedModel:
    recipe: str
    head_name: str
    estimator: Any
    extractor: bytes
    finder: bytes
    preprocessing: Preprocessing
    threshold: float = 0.5
    rates: ErrorRates = field(default_factory=ErrorRates)
    provenance: dict[str, Any] = field(default_factory=dict)
    first_look: TrainedFirstLook | None = None

    def deployed_scorer(self) -> Scorer:
        first = self.first_look
        look = FirstLook(_deploy(first)[0], first.clears_below) if first else None
        return replace(_deploy(self)[0], first_look=look)


def build_bundle(model: TrainedModel, sample: CheckSample) -> bytes:
    """The bundle's zip. Raises `ExportError` if it would not score as the trained model does."""
    entry, members, difference = _checked_scorer(model, model.head_name, sample.int8)
    int8_right, float_right = (
        int(
            np.sum(
                (reference_scores(model.estimator, features) >= model.threshold) == sample.labels
            )
        )
        for features in (sample.int8, sample.float32)
    )
    count = len(sample.labels)
    if (cost := (float_right - int8_right) / count) > MAX_INT8_COST:
        raise ExportError(
            f"int8 costs {100 * cost:.1f} points of accuracy against float on {count} cells, "
            f"over the limit of {100 * MAX_INT8_COST:g}"
        )

    if first := model.first_look:
        first_entry, first_members, _ = _checked_scorer(first, "logistic", first.features)
        entry["first_look"] = first_entry | {"clears_below": first.clears_below}
        members |= {layout.FIRST_LOOK + name: content for name, content in first_members.items()}
    manifest = {
        "format_version": layout.FORMAT_VERSION,
        "recipe": model.recipe,
        **entry,
        "threshold": model.threshold,
        "rates": asdict(model.rates),
        "checks": {
            "cells": count,
            "head_difference": difference,
            "int8_accuracy": int8_right / count,
            "float_accuracy": float_right / count,
        },
        **model.provenance,
    }
    content = pack(manifest, {layout.FINDER: model.finder, **members})
    layout.open_bundle(io.BytesIO(content))
    return content


def _deploy(model: TrainedModel | TrainedFirstLook) -> tuple[Scorer, StoredHead]:
    stored = transpile(model.estimator)
    head = load_head(stored.kind, stored.content)
    return Scorer(model.preprocessing, Network(model.extractor), head), stored


def _checked_scorer(
    model: TrainedModel | TrainedFirstLook, head_name: str, features: Array
) -> tuple[dict[str, Any], dict[str, bytes], float]:
    """Its part of the manifest, its members, and how far its head is from scikit-learn's."""
    scorer, stored = _deploy(model)
    expected = reference_scores(model.estimator, features)
    difference = float(np.abs(scorer.head(features) - expected).max())
    if not difference <= MAX_HEAD_DIFFERENCE:
        raise ExportError(
            f"the deployed {head_name} head differs from scikit-learn's by {difference:.1e}, "
            f"over the limit of {MAX_HEAD_DIFFERENCE:.0e}"
        )
    entry = {
        "preprocessing": asdict(model.preprocessing),
        "head": {"name": head_name, "kind": stored.kind, "file": stored.file},
    }
    members = {
        layout.EXTRACTOR: model.extractor,
        stored.file: stored.content,
        layout.SELF_TEST: _self_test(scorer),
    }
    return entry, members, difference


def pack(manifest: dict[str, Any], members: dict[str, bytes]) -> bytes:
    """Zip the members with their checksums. The same contents always give the same bytes."""
    digests = {name: hashlib.sha256(content).hexdigest() for name, content in members.items()}
    text = json.dumps(manifest | {"sha256": digests}, indent=1).encode()
    seal = hashlib.sha256(text).hexdigest().encode()
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in {layout.MANIFEST: text, layout.SEAL: seal, **members}.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = 0o644 << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return file.getvalue()


def _self_test(scorer: Scorer) -> bytes:
    """Drawn cells, so that no patient's picture travels in a bundle."""
    drawn = draw_field(0, (400, 400), 0.3, Look(diameter=64))
    view = lit_view(drawn.pixels)
    whole = drawn.outlines.share_inside(view.mask((400, 400))) > 0.99
    chosen = [np.flatnonzero(whole & (drawn.parasitized == kind))[:2] for kind in (True, False)]
    cells = [
        cv2.resize(cell, (64, 64), interpolation=cv2.INTER_NEAREST)
        for cell in cut_cells(view, drawn.outlines[np.concatenate(chosen)])
    ]
    file = io.BytesIO()
    np.savez(file, cells=np.stack(cells), scores=scorer(cells))
    return file.getvalue()

"""The run folder: what `train` writes and `export` reads."""

import hashlib
import io
import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import joblib

from device_runtime.array_types import Array
from device_runtime.errors import SmearkitError
from device_runtime.system.files import write_atomically
from export.bundling import CheckSample, TrainedModel, build_bundle
from export.pruning import prune

FORMAT_VERSION = 1
METRICS, REPORT = "metrics.json", "report.html"


def fingerprint(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


class Run:
    """Heads fitted on the same data with the same settings gather in one folder."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def metrics(self) -> dict[str, Any]:
        path = self.folder / METRICS
        if not path.is_file():
            raise SmearkitError(f"{self.folder}: not a finished run; it has no {METRICS}")
        try:
            metrics = json.loads(path.read_bytes())
            version = metrics["format_version"]
        except (ValueError, LookupError, TypeError) as error:
            raise SmearkitError(f"{path}: not the metrics of a smearkit run") from error
        if version > FORMAT_VERSION:
            raise SmearkitError(f"{path}: the run has a newer format; update smearkit")
        return metrics

    def claim(self, settings: str) -> dict[str, Any]:
        """Check before hours of work that nothing would be lost. Returns the heads there so far."""
        self.folder.mkdir(parents=True, exist_ok=True)
        if not (self.folder / METRICS).exists():
            return {}
        metrics = self.metrics()
        if metrics["settings"] != settings:
            raise SmearkitError(
                f"{self.folder}: holds a run with other data or settings; choose another --out"
            )
        return metrics["heads"]

    def save_model(self, model: TrainedModel, sample: CheckSample, selected: Array | None) -> None:
        write_atomically(self.folder / "extractor.tflite", model.extractor)
        file = io.BytesIO()
        joblib.dump((replace(model, extractor=b""), sample, selected), file, compress=3)
        write_atomically(self.folder / f"{model.head_name}.joblib", file.getvalue())

    def load_model(self, head: str | None = None) -> tuple[TrainedModel, CheckSample, Array | None]:
        """The model with its unpruned extractor, the check sample, and the selected features."""
        metrics = self.metrics()
        head = head or metrics["best_head"]
        if head not in metrics["heads"]:
            fitted = ", ".join(metrics["heads"])
            raise SmearkitError(f"{self.folder}: the {head} head was not fitted, only {fitted}")
        model, sample, selected = joblib.load(self.folder / f"{head}.joblib")
        extractor = (self.folder / "extractor.tflite").read_bytes()
        return replace(model, extractor=extractor), sample, selected

    def bundle(self, head: str | None = None) -> bytes:
        """A verified bundle, whose extractor computes only the selected features."""
        model, sample, selected = self.load_model(head)
        if selected is not None:
            provenance = model.provenance | {"selected_features": selected.tolist()}
            model = replace(
                model, extractor=prune(model.extractor, selected), provenance=provenance
            )
        return build_bundle(model, sample)

    def finish(self, metrics: dict[str, Any], report: bytes) -> None:
        write_atomically(self.folder / REPORT, report)
        text = json.dumps({"format_version": FORMAT_VERSION, **metrics}, indent=1)
        write_atomically(self.folder / METRICS, text.encode())

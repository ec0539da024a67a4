"""Build the model files that the study times, and measure their accuracy."""

import shutil
from collections.abc import Sequence
from pathlib import Path

import cv2
import joblib
import numpy as np

from benchmarks.study.networks import nlm_shaped, to_float
from benchmarks.study.onnx_peer import write_onnx
from device_runtime import screen_field
from device_runtime.imaging.files.pictures import read_picture
from device_runtime.imaging.illumination import lit_view
from device_runtime.imaging.relative_light import relative_light
from device_runtime.model.bundle import DEFAULT_BUNDLE, load_bundle
from device_runtime.model.network import Network, paired
from device_runtime.model.thin.finder import CellFinder
from device_runtime.model.thin.rules import ThinRules
from device_runtime.model.thin.suspects import find_suspects, surroundings_of
from device_runtime.model.tiling import GRAIN
from export.transpiling import reference_scores, transpile
from toolkit.datasets.cells import LabelledCell
from toolkit.datasets.splits import TEST, Part, divide
from toolkit.evaluation.metrics import score_cells
from toolkit.features import cached_features
from toolkit.recipes.paper.extractor import PaperExtractor, calibration_cells, short_hash
from toolkit.recipes.paper.recipe import CHECK_CELLS
from toolkit.recipes.paper.vgg16 import PUBLISHED_SHAPE
from toolkit.runs import Run

PREPROCESSING = PUBLISHED_SHAPE.preprocessing


def write_models(folder: Path, cells: Sequence[LabelledCell], run: Run, pruned: Run) -> None:
    """`run` has the paper's five heads, and `pruned` its logistic and SVM on selected features."""
    extractor = PaperExtractor(cells, None, 0)
    vgg = extractor.keras_model
    vgg.save(folder / "vgg16-float32.keras")
    (folder / "vgg16-int8.tflite").write_bytes(extractor.int8_model)
    (folder / "vgg16-float32.tflite").write_bytes(to_float(vgg))
    (folder / "vgg16-float16.tflite").write_bytes(to_float(vgg, half=True))
    write_onnx(
        vgg, PREPROCESSING([cell.pixels() for cell in calibration_cells(cells, 0)[:4]]), folder
    )
    (folder / "nlm-shape-float32.tflite").write_bytes(nlm_shaped())

    for name in run.metrics().heads:
        model, sample = run.load_model(name)
        stored = transpile(model.estimator)
        (folder / f"{name}.{stored.kind}").write_bytes(stored.content)
        if "n_jobs" in model.estimator.get_params():
            model.estimator.set_params(n_jobs=None)
        joblib.dump(model.estimator, folder / f"{name}.joblib")
        np.save(folder / "features.npy", sample.int8)

    for label, source in (("paper", run), ("pruned", pruned)):
        for name in ("logistic", "svm"):
            (folder / f"{label}-{name}.zip").write_bytes(source.bundle(name))
            np.savez(folder / f"{label}-{name}.npz", close=PREPROCESSING([cells[0].pixels()]))


def write_field_model(folder: Path, fields: Sequence[Path]) -> float:
    """The default bundle, with its inputs from `fields`. Returns the share looked at closely."""
    bundle = load_bundle()
    finder, lights, close, cells = bundle.finder, {}, [], 0
    assert isinstance(finder, CellFinder)
    for number, field in enumerate(fields):
        view = lit_view(read_picture(field).pixels)
        found = finder(view)
        grains = np.ceil(np.multiply(view.picture.size, finder.diameter / found.diameter / GRAIN))
        width, height = (GRAIN * grains).astype(int).tolist()
        light = cv2.LUT(*relative_light(view, (width, height), (GRAIN,) * 4))
        lights[f"field {number}"] = paired(light)[None]
        suspects = find_suspects(view, found, bundle.manifest.thin_rules or ThinRules())
        seen = surroundings_of(view, found, suspects.outlines)[np.unique(suspects.rows)]
        close += list(bundle.scorer.preprocessing(seen)) if len(seen) else []
        cells += len(screen_field(bundle, field).cells)  # Not those that the edge cuts.
    np.savez(folder / "field.npz", close=close, allow_pickle=False, cells=cells, **lights)
    shutil.copy(DEFAULT_BUNDLE, folder / "field.zip")
    (folder / "close-look.tflite").write_bytes(bundle.scorer.extractor.model)
    return len(close) / cells


def measure_accuracy(
    folder: Path, cells: Sequence[LabelledCell], run: Run, pruned: Run
) -> dict[str, float]:
    """By file name. Extractors share the logistic head and a sample of the test cells."""
    test = divide(Part(list(cells), []), "patient", 0)[0][TEST]
    chosen = test.sample(CHECK_CELLS, 0).cells
    model, sample = run.load_model("logistic")
    features = {"vgg16-int8.tflite": sample.int8, "vgg16-float32.keras": sample.float32}
    for name in ("vgg16-float32.tflite", "vgg16-float16.tflite"):
        content = (folder / name).read_bytes()
        features[name] = cached_features(
            chosen, PREPROCESSING, Network(content), short_hash(content)
        )
    accuracy = {
        name: float(np.mean((reference_scores(model.estimator, values) >= 0.5) == sample.labels))
        for name, values in features.items()
    }
    for name, figures in run.metrics().heads.items():
        accuracy |= {path.name: figures.accuracy for path in folder.glob(f"{name}.*")}
    for label, source in (("paper", run), ("pruned", pruned)):
        accuracy |= {
            f"{label}-{name}.zip": head.accuracy for name, head in source.metrics().heads.items()
        }
    bundle = load_bundle()
    accuracy["field.zip"] = float(
        np.mean((score_cells(bundle.scorer, test.cells) >= bundle.threshold) == test.labels)
    )
    return accuracy


def pruning_difference(folder: Path, cells: Sequence[LabelledCell], pruned: Run) -> float:
    """How far a pruned bundle's scores are from the whole extractor's with that selection."""
    chosen = cells[:: len(cells) // 20]
    whole = PaperExtractor(cells, None, 0).int8_features(chosen)
    worst = 0.0
    for name in ("logistic", "svm"):
        model = pruned.load_model(name)[0]
        selected = np.array(model.provenance.selected_features)
        scores = score_cells(load_bundle(folder / f"pruned-{name}.zip").scorer, chosen)
        worst = max(
            worst,
            float(np.abs(scores - reference_scores(model.estimator, whole[:, selected])).max()),
        )
    return worst

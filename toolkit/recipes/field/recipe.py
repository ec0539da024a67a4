"""Train the finder and the classifier, fit the head, set the threshold, and measure the result."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import expit
from tqdm import trange

from device_runtime.bundle import Bundle
from device_runtime.errors import SmearkitError
from device_runtime.finder import CellFinder
from device_runtime.head import load_head
from device_runtime.network import Network
from device_runtime.rates import ErrorRates
from device_runtime.scoring import Scorer
from export.bundling import CheckSample, TrainedModel
from export.quantising import to_int8
from export.transpiling import transpile
from toolkit.datasets.cells import LabelledCell
from toolkit.datasets.fields import LabelledField
from toolkit.datasets.splits import TEST, TRAINING, VALIDATION, divide
from toolkit.heads import new_head
from toolkit.metrics import cell_metrics, error_rates, laboratory_metrics, score_cells, score_fields
from toolkit.recipes.field import stages
from toolkit.recipes.field.crop_pools import PREPROCESSING, collect_crops
from toolkit.recipes.field.examples import Examples
from toolkit.recipes.field.threshold import choose_threshold
from toolkit.run_report import run_report
from toolkit.runs import Run, fingerprint

_HEAD_BATCHES, _BATCH = 120, 128
_CHECK_CELLS = 2000
_log = logging.getLogger(__name__)


def train_field(
    cells: Sequence[LabelledCell],
    fields: Sequence[LabelledField],
    run: Run,
    *,
    head: str = "logistic",
    split: str = "patient",
    seed: int = 0,
    effort: float = 1,
) -> dict[str, Any]:
    """Train into `run`, and return its metrics."""
    if not cells:
        raise SmearkitError(
            "the field recipe needs single cells too, such as NIH's; add them to --data"
        )
    parts, method = divide(cells, fields, split, seed)
    data = [(cell.digest, cell.parasitized) for cell in cells], stages.field_contents(fields)
    settings = fingerprint("field", data, method, seed, effort, head)
    run.claim(settings)
    training, validation, test = (parts[name] for name in (TRAINING, VALIDATION, TEST))

    finder = CellFinder(stages.trained_finder(training.fields, seed, effort))
    pools = collect_crops(training.cells, training.fields, finder)
    float_extractor, classifier = stages.trained_classifier(pools, seed, effort)
    examples = Examples(pools, seed + 1)
    extractor = Network(to_int8(float_extractor, examples.batch(1000)[0]))
    estimator = _fit_head(head, examples, extractor, classifier, seed, effort)

    _log.info("Choosing the threshold, and measuring")
    stored = transpile(estimator)
    scorer = Scorer(PREPROCESSING, extractor, load_head(stored.kind, stored.content))
    candidate = Bundle("", {}, finder, scorer, 0.5, ErrorRates())
    validation_scores = score_cells(scorer, validation.cells)
    threshold = choose_threshold(
        validation.labels, validation_scores, score_fields(candidate, validation.fields)
    )
    candidate = replace(candidate, threshold=threshold)

    scores = score_cells(scorer, test.cells)
    test_fields = score_fields(candidate, test.fields)
    figures = cell_metrics(test.labels, scores, threshold)
    laboratories = laboratory_metrics(test_fields, threshold)
    # The spread between slides needs every run that training has not seen.
    rates = error_rates([*score_fields(candidate, validation.fields), *test_fields], threshold)

    described = {name: part.describe() for name, part in parts.items()}
    provenance = {
        "training_data": {"split": method, "seed": seed, "effort": effort, **described},
        "test": {"cells": figures, "laboratories": laboratories},
    }
    model = TrainedModel(
        "field",
        head,
        estimator,
        extractor.model,
        finder.network.model,
        PREPROCESSING,
        threshold,
        rates,
        provenance,
    )
    checked = np.random.default_rng(seed).permutation(len(test.cells))[:_CHECK_CELLS]
    inputs = PREPROCESSING([test.cells[index].pixels() for index in checked])
    sample = CheckSample(
        extractor(inputs), float_extractor.predict(inputs, verbose=0), test.labels[checked]
    )
    run.save_model(model, sample, None)
    metrics = {
        "recipe": "field",
        "settings": settings,
        "split": method,
        "data": described,
        "selected_features": None,
        "threshold": threshold,
        "best_head": head,
        "heads": {head: figures},
        "laboratories": laboratories,
    }
    run.finish(metrics, run_report(metrics, test.cells, {head: scores}, test_fields))
    return metrics


def _fit_head(
    name: str, examples: Examples, extractor: Network, classifier: Any, seed: int, effort: float
) -> Any:
    """Fit on int8 features, to the network's own judgement, which has seen past wrong labels."""
    batches = trange(max(4, int(_HEAD_BATCHES * min(1, effort))), desc="head", mininterval=5)
    features = np.concatenate([extractor(examples.batch(_BATCH)[0]) for _ in batches])
    weights, bias = classifier.layers[-1].get_weights()
    belief = expit(features @ weights[:, 0] + bias).astype(np.float64)
    features, estimator = features.astype(np.float64), new_head(name, seed)
    if name != "logistic":
        return estimator.fit(features, belief > 0.5)
    # Each example stands once in either class, weighted by the belief in that class.
    both_classes = np.repeat([False, True], len(features))
    return estimator.fit(
        np.vstack([features, features]), both_classes, np.append(1 - belief, belief)
    )

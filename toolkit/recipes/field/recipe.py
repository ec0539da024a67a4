"""Train the finder and both looks, fit their heads, set the threshold, and measure the result."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from tqdm import trange

from device_runtime.array_types import Array
from device_runtime.errors import SmearkitError
from device_runtime.model.finder import CellFinder
from device_runtime.model.network import Network
from device_runtime.model.provenance import HeldOutFigures, Provenance
from export.bundling import CheckSample, TrainedFirstLook, TrainedModel
from export.quantising import to_int8
from toolkit.datasets.cells import LabelledCell
from toolkit.datasets.fields import LabelledField
from toolkit.datasets.splits import TEST, TRAINING, VALIDATION, describe_split, divide
from toolkit.evaluation.metrics import (
    cell_metrics,
    error_rates,
    laboratory_metrics,
    score_cells,
    score_fields,
)
from toolkit.evaluation.run_report import run_report
from toolkit.heads import new_head
from toolkit.recipes.field import stages
from toolkit.recipes.field.classifier_training import CLOSE_LOOK, FIRST_LOOK, Design, beliefs
from toolkit.recipes.field.crop_pools import Pool, collect_crops
from toolkit.recipes.field.examples import Examples
from toolkit.recipes.field.threshold import CLEARS_BELOW, choose_threshold
from toolkit.runs import Run, RunMetrics, fingerprint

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
) -> RunMetrics:
    """Train into `run`, and return its metrics."""
    if not cells:
        raise SmearkitError(
            "the field recipe needs single cells too, such as NIH's; add them to --data"
        )
    parts, method = divide(cells, fields, split, seed)
    data = [(cell.digest, cell.parasitized) for cell in cells], stages.field_contents(fields)
    settings = fingerprint("field", stages.REVISION, data, method, seed, effort, head)
    run.claim(settings)
    training, validation, test = (parts[name] for name in (TRAINING, VALIDATION, TEST))

    finder = CellFinder(stages.trained_finder(training.fields, seed, effort))
    pools = collect_crops(training.cells, training.fields, finder)
    checked = test.sample(_CHECK_CELLS, seed)
    pictures = [cell.pixels() for cell in checked.cells]
    _, first, first_head = _train_look(FIRST_LOOK, "logistic", pools, seed, effort)
    first_features = first(FIRST_LOOK.preprocessing(pictures))
    first_look = TrainedFirstLook(
        first_head, first.model, FIRST_LOOK.preprocessing, CLEARS_BELOW, first_features
    )
    float_extractor, extractor, estimator = _train_look(CLOSE_LOOK, head, pools, seed, effort)
    model = TrainedModel(
        "field",
        head,
        estimator,
        extractor.model,
        finder.network.model,
        CLOSE_LOOK.preprocessing,
        first_look=first_look,
    )

    _log.info("Choosing the threshold, and measuring")
    candidate = model.as_bundle()
    scorer = candidate.scorer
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

    provenance = Provenance(
        training_data=describe_split(parts, method, seed, effort),
        test=HeldOutFigures(figures, laboratories),
    )
    inputs = CLOSE_LOOK.preprocessing(pictures)
    sample = CheckSample(
        extractor(inputs), float_extractor.predict(inputs, verbose=0), checked.labels
    )
    model = replace(model, threshold=threshold, rates=rates, provenance=provenance)
    run.save_model(model, sample)
    metrics = RunMetrics.of(settings, [model], sample)
    run.finish(metrics, run_report(metrics, test.cells, {head: scores}, test_fields))
    return metrics


def _train_look(
    design: Design, head: str, pools: dict[str, Pool], seed: int, effort: float
) -> tuple[Any, Network, Any]:
    """The extractor in float and in int8, and its head."""
    float_extractor, classifier = stages.trained_classifier(design, pools, seed, effort)
    examples = Examples(pools, seed + 1, design.preprocessing.side)
    extractor = Network(to_int8(float_extractor, examples.batch(1000)[0]))
    features, belief = [], []
    for _ in trange(max(4, int(_HEAD_BATCHES * min(1, effort))), desc="head", mininterval=5):
        inputs = examples.batch(_BATCH)[0]
        features.append(extractor(inputs).astype(np.float64))
        belief.append(beliefs(classifier, inputs))
    estimator = _fit_head(head, np.concatenate(features), np.concatenate(belief), seed)
    return float_extractor, extractor, estimator


def _fit_head(name: str, features: Array, belief: Array, seed: int) -> Any:
    """Fit on int8 features, to the network's own judgement, which has seen past wrong labels."""
    estimator = new_head(name, seed)
    if name != "logistic":
        return estimator.fit(features, belief > 0.5)
    # Each example stands once in either class, weighted by the belief in that class.
    both_classes = np.repeat([False, True], len(features))
    return estimator.fit(
        np.vstack([features, features]), both_classes, np.append(1 - belief, belief)
    )

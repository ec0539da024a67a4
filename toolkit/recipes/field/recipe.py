"""Train the field model, and then shorter ones that each leave some laboratories out."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec
import numpy as np

from device_runtime.errors import SmearkitError
from device_runtime.model.provenance import FieldFigures, HeldOutFigures, Provenance
from device_runtime.model.thin.finder import CellFinder
from device_runtime.model.thin.rules import ThinRules
from export.bundling import CheckSample, TrainedModel
from toolkit.datasets.fields import LabelledField
from toolkit.datasets.splits import TEST, TRAINING, VALIDATION, Part, describe_split, divide
from toolkit.evaluation.field_metrics import (
    ScoredField,
    by_laboratory,
    error_rates,
    field_metrics,
    laboratory_metrics,
    malaria_free,
    passed_by_finder,
    score_fields,
)
from toolkit.evaluation.metrics import cell_metrics, score_cells
from toolkit.evaluation.run_report import run_report
from toolkit.recipes.field import stages
from toolkit.recipes.field.classes import CLASSES
from toolkit.recipes.field.close_look import CLOSE_LOOK
from toolkit.recipes.field.diet.examples import Examples
from toolkit.recipes.field.finder.scenes import DIAMETER
from toolkit.recipes.field.looks import deployable
from toolkit.recipes.field.reference import with_reference
from toolkit.recipes.field.threshold import choose_threshold, usual_clutter
from toolkit.recipes.shared.efficientnet import HUB_MODEL
from toolkit.recipes.shared.hub import download_weights
from toolkit.runs import Run, RunMetrics, fingerprint

LEFT_OUT = "left-out"
"""The folder, within a run's, of the shorter runs."""
_FOLDS, _FOLD_SHARE = 3, 0.3
_CHECK_CELLS, _FRESH_EXAMPLES = 2000, 10_000
_log = logging.getLogger(__name__)


def train_field(
    data: Part,
    run: Run,
    *,
    head: str = "logistic",
    split: str = "patient",
    seed: int = 0,
    effort: float = 1,
    weights: Path | None = None,
) -> RunMetrics:
    """Train into `run`, and return its metrics."""
    if not data.cells:
        raise SmearkitError(
            "the field recipe needs single cells too, such as NIH's; add them to --data"
        )
    parts, method = divide(data, split, seed)
    contents = stages.data_fingerprint(data)
    settings = fingerprint("field", stages.REVISION, contents, method, seed, effort, head)
    run.claim(settings)
    trainer = _Trainer(parts, method, head, seed, effort, weights or download_weights(HUB_MODEL))
    model, sample = trainer.train((), 1)

    unseen: dict[str, list[ScoredField]] = {}
    left_out: dict[str, FieldFigures] = {}
    for fold in laboratory_folds(data.fields):
        _log.info("Training again without %s", ", ".join(fold))
        short, short_sample = trainer.train(fold, _FOLD_SHARE)
        bundle = short.as_bundle()
        fields = score_fields(bundle, [f for f in data.fields if f.laboratory in fold])
        # A fold's own malaria-free cells are too few to place one in a thousand.
        held_out = [f for name in (VALIDATION, TEST) for f in parts[name].without(fold).fields]
        clean = malaria_free([*fields, *score_fields(bundle, held_out)])
        unseen |= (scored := by_laboratory(fields))
        left_out |= {
            name: msgspec.structs.replace(
                field_metrics(own, clean), passed_by_first_look=passed_by_finder(bundle, own)
            )
            for name, own in scored.items()
        }
        trainer.finish(
            short, short_sample, fold, Run(run.folder / LEFT_OUT / "+".join(fold)), settings
        )
    if unseen:
        provenance = msgspec.structs.replace(
            model.provenance, left_out=dict(sorted(left_out.items()))
        )
        model = replace(model, rates=error_rates(unseen, left_out=True), provenance=provenance)
    return trainer.finish(model, sample, (), run, settings)


def laboratory_folds(fields: Sequence[LabelledField]) -> list[tuple[str, ...]]:
    """Deal the laboratories out, those with parasites first, so that each fold has its share."""
    malarious = {one.laboratory for one in fields if one.of("parasitized")}
    names = sorted(
        {one.laboratory for one in fields}, key=lambda name: (name not in malarious, name)
    )
    return [tuple(names[first::_FOLDS]) for first in range(_FOLDS)] if len(names) >= _FOLDS else []


@dataclass(frozen=True)
class _Trainer:
    parts: dict[str, Part]
    method: str
    head: str
    seed: int
    effort: float
    pretrained: Path

    def _without(self, laboratories: tuple[str, ...]) -> dict[str, Part]:
        return {name: part.without(laboratories) for name, part in self.parts.items()}

    def train(self, left_out: tuple[str, ...], share: float) -> tuple[TrainedModel, CheckSample]:
        """No test data and nothing of the laboratories `left_out` takes part in any choice."""
        parts, effort = self._without(left_out), self.effort * share
        training, validation = parts[TRAINING], parts[VALIDATION]
        trained = stages.Stages(training, self.seed, self.effort, share)
        finder, networks = trained.networks(self.pretrained)
        examples = Examples(trained.diet, self.seed + 1, last_course=True)
        close = deployable(networks, examples, self.head, self.seed, effort)
        checked = self.parts[TEST].sample(_CHECK_CELLS, self.seed)
        inputs = CLOSE_LOOK([cell.pixels() for cell in checked.cells])
        int8 = np.concatenate([close.extractor(one[None]) for one in inputs])
        sample = CheckSample(int8, close.float_extractor.predict(inputs, verbose=0), checked.labels)
        model = TrainedModel(
            "field",
            self.head,
            close.estimator,
            close.extractor.model,
            finder,
            CLOSE_LOOK,
            provenance=Provenance(
                training_data=describe_split(parts, self.method, self.seed, effort)
            ),
            finder_diameter=DIAMETER,
            classes=CLASSES,
        )
        return _settled(model, training, validation, examples, effort), sample

    def finish(
        self,
        model: TrainedModel,
        sample: CheckSample,
        left_out: tuple[str, ...],
        run: Run,
        settings: str,
    ) -> RunMetrics:
        """Measure the model on the test part, and save it."""
        test, bundle = self.parts[TEST], model.as_bundle()
        test = replace(test, fields=test.without(left_out).fields)
        scores, fields = score_cells(bundle.scorer, test.cells), score_fields(bundle, test.fields)
        figures = HeldOutFigures(
            cell_metrics(test.labels, scores, model.threshold), laboratory_metrics(fields)
        )
        model = replace(model, provenance=msgspec.structs.replace(model.provenance, test=figures))
        if not model.provenance.left_out:
            runs = {one.truth.run for one in fields}
            by_run = {
                name: [one for one in fields if one.truth.run == name] for name in sorted(runs)
            }
            model = replace(model, rates=error_rates(by_run, left_out=False))
        run.save_model(model, sample)
        metrics = RunMetrics.of(settings, [model], sample)
        run.finish(metrics, run_report(metrics, test.cells, {self.head: scores}, fields))
        return metrics


def _settled(
    model: TrainedModel, training: Part, validation: Part, fresh: Examples, effort: float
) -> TrainedModel:
    """With its usual clutter, then its threshold, and then its reference."""
    _log.info("Choosing the threshold")
    clutter = usual_clutter(CellFinder(model.finder, DIAMETER), validation.fields)
    model = replace(model, thin_rules=ThinRules(usual_clutter=clutter))
    bundle = model.as_bundle()
    scores = score_cells(bundle.scorer, validation.cells)
    threshold = choose_threshold(validation.labels, scores, score_fields(bundle, validation.fields))
    count = int(_FRESH_EXAMPLES * min(1, 4 * effort))
    return with_reference(replace(model, threshold=threshold), fresh, count, training, validation)

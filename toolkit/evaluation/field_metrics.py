"""Figures of merit for whole fields. A rejected field counts as one where nothing was found."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import starmap

import numpy as np
from msgspec import structs

from device_runtime.array_types import Array
from device_runtime.counting.rates import ErrorRates, LaboratoryScores, Rate
from device_runtime.errors import FieldRejectedError, PictureError, SmearkitError
from device_runtime.imaging.illumination import LitView
from device_runtime.model.bundle import Bundle
from device_runtime.model.provenance import FieldFigures
from device_runtime.model.reader import box_centres
from device_runtime.model.thin.finder import CellFinder, FoundCells
from device_runtime.model.thin.rules import ThinRules
from device_runtime.reports.rejections import word_error
from device_runtime.screening.field import ScreenedField, screen_field
from device_runtime.screening.quality import depths_in
from device_runtime.system.threads import map_ahead
from toolkit.datasets.fields import LabelledField
from toolkit.datasets.matching import match_labels
from toolkit.evaluation.metrics import proportion

_LEAST_LABORATORIES = 3


@dataclass(frozen=True)
class ScoredField:
    truth: LabelledField
    threshold: float
    accepted: bool = False
    boxes: Array = field(default_factory=lambda: np.empty((0, 4)))
    scores: Array = field(default_factory=lambda: np.empty(0))
    stages: Sequence[str | None] = ()  # As the model proposes them.
    sharp_part: Array | None = None  # Its corners, if the rest of the picture was not counted.

    @property
    def flagged(self) -> Array:
        return self.scores >= self.threshold

    @cached_property
    def cell_of_parasite(self) -> dict[int, int]:
        """For each labelled parasite that was found. A flagged cell is matched first."""
        return match_labels(self.boxes, self.truth.of("parasitized"), self.flagged)

    @property
    def parasite_scores(self) -> Array:
        return self.scores[list(self.cell_of_parasite.values())]

    @property
    def scores_in_counted_blood(self) -> Array:
        """Of its parasites. One that was not found scores 0, unless its blood was left out too."""
        sought = np.full(len(self.truth.of("parasitized")), self.accepted)
        if self.sharp_part is not None:
            sought = depths_in(self.sharp_part, box_centres(self.truth.boxes("parasitized"))) >= 0
        sought[list(self.cell_of_parasite)] = False
        return np.append(self.parasite_scores, np.zeros(sought.sum()))

    @cached_property
    def others(self) -> Array:
        """Whether each cell stands for no parasite, certain or uncertain."""
        uncertain = match_labels(self.boxes, self.truth.of("uncertain"), self.flagged)
        excused = [*self.cell_of_parasite.values(), *uncertain.values()]
        return np.isin(np.arange(len(self.scores)), excused, invert=True)

    @cached_property
    def counts(self) -> Counter[str]:
        truth, false = self.truth, self.flagged & self.others
        labels = truth.of("parasitized")
        staged = [
            self.stages[cell] == labels[label].stage
            for label, cell in self.cell_of_parasite.items()
            if self.flagged[cell] and labels[label].stage and self.stages and self.stages[cell]
        ]
        return Counter(
            staged=len(staged),
            rightly_staged=sum(staged),
            accepted=int(self.accepted),
            with_a_flag=int(self.flagged.any()),
            counted=len(self.boxes),
            labelled=len(truth.red_cells),
            found=len(match_labels(self.boxes, truth.red_cells)),
            parasitized=len(truth.of("parasitized")),
            parasites_found=len(self.cell_of_parasite),
            caught=int(np.sum(self.parasite_scores >= self.threshold)),
            false=int(false.sum()),
            white=len(truth.of("white_cell")) * self.accepted,
            white_flagged=len(match_labels(self.boxes[false], truth.of("white_cell"))),
        )


def score_field(
    bundle: Bundle, truth: LabelledField, pixels: Array | None = None
) -> tuple[ScoredField, ScreenedField | None]:
    """The second is None if the field is rejected. `pixels` stand in for its file."""
    try:
        screened = screen_field(bundle, truth.path if pixels is None else pixels)
    except FieldRejectedError:
        return ScoredField(truth, bundle.threshold), None
    except PictureError as error:
        raise SmearkitError(f"{truth.path}: {word_error(error)}") from error
    found = screened.boxes, screened.scores, bundle.classes.stages(screened.classes)
    sharp_part = screened.picture_corners if screened.sharp_share < 1 else None
    return ScoredField(truth, bundle.threshold, True, *found, sharp_part), screened


def score_fields(bundle: Bundle, fields: Sequence[LabelledField]) -> list[ScoredField]:
    return list(map_ahead(lambda truth: score_field(bundle, truth)[0], fields))


def total_counts(fields: Sequence[ScoredField]) -> Counter[str]:
    return sum((one.counts for one in fields), Counter[str]())


def malaria_free(fields: Sequence[ScoredField]) -> Array:
    """The scores in every run of fields that has no labelled parasite."""
    infected = {one.truth.run for one in fields if one.truth.of("parasitized")}
    return np.concatenate([[], *(one.scores for one in fields if one.truth.run not in infected)])


def _sensitivity_at(per_1000: int, others: Array, fields: Sequence[ScoredField]) -> float | None:
    """The share of the parasites that score above all but that many of the `others`."""
    cut = np.sort(others)[::-1][len(others) * per_1000 // 1000] if len(others) else np.inf
    above = sum(int(np.sum(one.parasite_scores > cut)) for one in fields)
    return _share(above, total_counts(fields)["parasitized"])


def field_metrics(fields: Sequence[ScoredField], clean: Array | None = None) -> FieldFigures:
    """`clean` are the scores of malaria-free cells, from any laboratory."""
    total, others = total_counts(fields), np.concatenate([one.scores[one.others] for one in fields])
    at_1 = _sensitivity_at(1, clean, fields) if clean is not None and len(clean) >= 1000 else None
    return FieldFigures(
        fields=len(fields),
        **proportion("accepted", total["accepted"], len(fields)),
        fields_with_a_flag=_share(total["with_a_flag"], len(fields)),
        cells_counted=total["counted"],
        **proportion("cell_recall", total["found"], total["labelled"]),
        count_ratio=_share(total["counted"], total["labelled"]),
        parasitized_labelled=total["parasitized"],
        parasites_found=_share(total["parasites_found"], total["parasitized"]),
        **proportion("sensitivity", total["caught"], total["parasitized"]),
        sensitivity_at_15=_sensitivity_at(15, others, fields),
        sensitivity_at_1=at_1,
        stage_accuracy=_share(total["rightly_staged"], total["staged"]),
        false_flags=total["false"],
        **proportion("false_flags_per_1000", total["false"], total["counted"], 1000),
        white_cells_flagged=total["white_flagged"],
        white_cells_labelled=total["white"],
    )


def _share(part: int, whole: int) -> float | None:
    return part / whole if whole else None


def by_laboratory(fields: Sequence[ScoredField]) -> dict[str, list[ScoredField]]:
    groups = defaultdict(list)
    for one in fields:
        groups[one.truth.laboratory].append(one)
    return dict(sorted(groups.items()))


def laboratory_metrics(fields: Sequence[ScoredField]) -> dict[str, FieldFigures]:
    clean = malaria_free(fields)
    return {name: field_metrics(own, clean) for name, own in by_laboratory(fields).items()}


class _Unsuspecting(CellFinder):
    def __call__(self, view: LitView, expected: float | None = None) -> FoundCells:
        return replace(super().__call__(view, expected), suspicion=None)


def passed_by_finder(bundle: Bundle, fields: Sequence[ScoredField]) -> float | None:
    """Of the parasites that a close look at everything would flag, the share that gets one.

    Neither side is discounted for clutter, which is another matter.
    """
    infected = [one.truth for one in fields if one.truth.of("parasitized")]
    rules = structs.replace(bundle.manifest.thin_rules or ThinRules(), usual_clutter=None)
    bundle = replace(bundle, manifest=structs.replace(bundle.manifest, thin_rules=rules))
    assert isinstance(bundle.finder, CellFinder)
    thorough = replace(
        bundle, finder=_Unsuspecting(bundle.finder.network.model, bundle.finder.diameter)
    )
    passed = [
        label in quick.cell_of_parasite and quick.flagged[quick.cell_of_parasite[label]]
        for quick, slow in zip(
            score_fields(bundle, infected), score_fields(thorough, infected), strict=True
        )
        for label, cell in slow.cell_of_parasite.items()
        if slow.flagged[cell]
    ]
    return _share(int(sum(passed)), len(passed))


def error_rates(groups: Mapping[str, Sequence[ScoredField]], *, left_out: bool) -> ErrorRates:
    """Rates in accepted fields, and their spread between `groups`.

    With `left_out`, each group is a laboratory that the model which scored it never saw.
    """
    totals = [total_counts([one for one in own if one.accepted]) for own in groups.values()]

    def rate(events: str, trials: str) -> Rate | None:
        counts = [(total[events], total[trials]) for total in totals if total[trials]]
        return Rate.measure(counts) if counts else None

    false_flags, sensitivity = rate("false", "counted"), rate("caught", "parasitized")
    enough = all(one and one.groups >= _LEAST_LABORATORIES for one in (false_flags, sensitivity))
    unseen = tuple(starmap(laboratory_scores, groups.items())) if left_out and enough else ()
    return ErrorRates(false_flags, sensitivity, bool(unseen), laboratories=unseen)


def laboratory_scores(name: str, fields: Sequence[ScoredField]) -> LaboratoryScores:
    parasites = np.concatenate([[], *(one.scores_in_counted_blood for one in fields)])
    return LaboratoryScores.measure(name, parasites, malaria_free(fields))

"""Figures of merit for whole fields. A rejected field counts as one where nothing was found."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from device_runtime.array_types import Array
from device_runtime.counting.rates import ErrorRates, Rate
from device_runtime.errors import FieldRejectedError, PictureError, SmearkitError
from device_runtime.model.bundle import Bundle
from device_runtime.model.provenance import FieldFigures
from device_runtime.reports.rejections import word_error
from device_runtime.screening.field import ScreenedField, screen_field
from device_runtime.system.threads import map_ahead
from toolkit.datasets.fields import LabelledField
from toolkit.datasets.matching import match_labels
from toolkit.evaluation.metrics import proportion

_FALSE_PER_1000 = 15
_LEAST_LABORATORIES = 3


@dataclass(frozen=True)
class ScoredField:
    truth: LabelledField
    threshold: float
    accepted: bool = False
    boxes: Array = field(default_factory=lambda: np.empty((0, 4)))
    scores: Array = field(default_factory=lambda: np.empty(0))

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

    @cached_property
    def others(self) -> Array:
        """Whether each cell stands for no parasite, certain or uncertain."""
        uncertain = match_labels(self.boxes, self.truth.of("uncertain"), self.flagged)
        excused = [*self.cell_of_parasite.values(), *uncertain.values()]
        return np.isin(np.arange(len(self.scores)), excused, invert=True)

    @cached_property
    def counts(self) -> Counter[str]:
        truth, false = self.truth, self.flagged & self.others
        return Counter(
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
    return ScoredField(truth, bundle.threshold, True, screened.boxes, screened.scores), screened


def score_fields(bundle: Bundle, fields: Sequence[LabelledField]) -> list[ScoredField]:
    return list(map_ahead(lambda truth: score_field(bundle, truth)[0], fields))


def total_counts(fields: Sequence[ScoredField]) -> Counter[str]:
    return sum((one.counts for one in fields), Counter[str]())


def field_metrics(fields: Sequence[ScoredField]) -> FieldFigures:
    total = total_counts(fields)
    others = np.sort(np.concatenate([one.scores[one.others] for one in fields]))[::-1]
    cut = others[len(others) * _FALSE_PER_1000 // 1000] if len(others) else np.inf
    above_cut = sum(int(np.sum(one.parasite_scores > cut)) for one in fields)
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
        sensitivity_at_15=_share(above_cut, total["parasitized"]),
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
    return {name: field_metrics(own) for name, own in by_laboratory(fields).items()}


def passed_by_first_look(bundle: Bundle, fields: Sequence[ScoredField]) -> float | None:
    """Of the parasites that the close look alone would flag, the share that `bundle` flagged."""
    infected = [one for one in fields if one.truth.of("parasitized")]
    first = bundle.scorer.first_look
    clearing_nothing = first and replace(first, clears_below=0)
    thorough = replace(bundle, scorer=replace(bundle.scorer, first_look=clearing_nothing))
    passed = [
        label in quick.cell_of_parasite and quick.flagged[quick.cell_of_parasite[label]]
        for quick, slow in zip(
            infected, score_fields(thorough, [one.truth for one in infected]), strict=True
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
    return ErrorRates(false_flags, sensitivity, left_out and enough)

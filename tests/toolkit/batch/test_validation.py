import math
from pathlib import Path
from types import SimpleNamespace

import pytest
from scipy.stats import binomtest

from toolkit.batch.progress import SlideRow
from toolkit.batch.reference import Reference, References
from toolkit.batch.validation import validate

SUSPECTED, REVIEW = "parasites_suspected", "review_needed"
# The reference count, then the outcome, flags and estimate.
SLIDES = {
    "close": (20_000, SUSPECTED, 30, 24_000),
    "double": (10_000, SUSPECTED, 25, 20_000),
    "low": (200_000, SUSPECTED, 150, 140_000),
    "faint": (500, REVIEW, 1, None),
    "clean": (0, REVIEW, 0, None),
    "specks": (0, REVIEW, 2, None),
    "dirty": (0, SUSPECTED, 40, 30_000),
}


def row(name, outcome, flagged, estimate, cells=5000):
    tally = SimpleNamespace(cells=cells, flagged=flagged)
    return SlideRow(
        name.encode(),
        SimpleNamespace(outcome=outcome, tally=tally, density_per_ul=estimate, clean_limit=9),
    )


def test_the_figures_of_a_study_worked_by_hand():
    rows = [row(name, *values[1:]) for name, values in SLIDES.items()]
    rows += [row("blurred", "too_few_cells", 0, None, 0), row("stray", REVIEW, 0, None)]
    known = {Path(name): Reference(bool(n), n or None) for name, (n, *_) in SLIDES.items()}
    found = validate(rows, References(known | {Path("blurred"): Reference(False)}, []))

    def counts(*shares):
        return [(share.count, share.slides) for share in shares]

    assert counts(found.sensitivity, found.specificity) == [(3, 4), (2, 3)]
    assert found.sensitivity.interval == pytest.approx(tuple(binomtest(3, 4).proportion_ci()))
    assert counts(found.sensitivity_of_any_flag, found.specificity_of_any_flag) == [(4, 4), (1, 3)]
    assert counts(*found.sensitivity_by_density.values()) == [(0, 1), (0, 0), (2, 2), (1, 1)]
    assert counts(found.counts_within_25_percent) == [(1, 4)]
    mean = (1.2 * 2 * 0.7) ** (1 / 3)
    reach = math.exp(1.96 * 0.52497)  # The deviation of ln 1.2, ln 2 and ln 0.7.
    assert found.agreement.mean_ratio == pytest.approx(mean)
    assert found.agreement.limits == pytest.approx((mean / reach, mean * reach), rel=1e-3)
    assert (found.missed, found.false_alarms) == (["faint"], ["dirty"])
    assert (found.slides_without_count, found.slides_without_reference) == (["blurred"], ["stray"])

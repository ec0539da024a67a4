import numpy as np
import pytest
from scipy import stats

from toolkit.evaluation.paired import ScoredSlide, Scores, _student, paired_differences


def scores_of(shares, caught=40):
    slides = {
        str(number): ScoredSlide.plain(
            1.0 * (np.arange(caught) < round(share * caught)), np.zeros(9), 49
        )
        for number, share in enumerate(shares)
    }
    return Scores(slides, 0.5)


@pytest.mark.parametrize("freedom", [2, 3, 5, 10, 100])
def test_students_t_is_scipys(freedom):
    assert _student(freedom) == pytest.approx(stats.t.ppf(0.975, freedom), rel=0.01)


def test_with_equal_slides_the_interval_is_the_paired_t_tests():
    """The slides differ far more than the bundles do, and pairing takes that out."""
    first = np.array([4, 30, 12, 22, 8, 34]) / 40
    second = first + np.array([2, 4, 1, 3, 5, 2]) / 40
    found = paired_differences(scores_of(first), scores_of(second))["sensitivity"]
    assert found.difference == pytest.approx(np.mean(second - first))
    expected = stats.ttest_rel(second, first).confidence_interval()
    assert found.interval == pytest.approx(tuple(expected), abs=0.005)


def test_two_slides_give_no_interval_and_no_parasites_no_sensitivity():
    found = paired_differences(scores_of([0, 0], caught=0), scores_of([0, 0], caught=0))
    assert {name: one.interval for name, one in found.items()} == {"false_flags_per_1000": None}

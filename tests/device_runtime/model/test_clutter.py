from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit, logit

from device_runtime.model.cell_table import CellTable
from device_runtime.model.clutter import MAX_DISCOUNT
from device_runtime.screening.field import screen_field
from device_runtime.screening.recalling import recall_candidates
from tests.support.adapting import head_of


def used_to(bundle, clutter):
    first = replace(bundle.scorer.first_look, usual_clutter=clutter)
    return replace(bundle, scorer=replace(bundle.scorer, first_look=first))


@pytest.mark.parametrize(
    ("log_odds", "discount"),
    [
        ([-5] * 20, 0),
        ([-1] * 20, 2),
        ([9] * 20, MAX_DISCOUNT),
        ([-3] * 7 + [9] * 13, 0),
        ([-1] * 5, 0),
        ([np.nan] * 20, 0),
    ],
    ids=["clean", "dusty", "filthy", "two in three infected", "too few cells", "no numbers"],
)
def test_only_what_most_cells_of_a_field_share_is_discounted(bundle, log_odds, discount):
    first = used_to(bundle, -3).scorer.first_look
    assert first.discount(expit(log_odds)) == pytest.approx(discount)


def test_a_discount_lowers_scores_and_hides_no_cell(bundle, infected):
    plain, lowered = (screen_field(used_to(bundle, x), infected.pixels) for x in (None, -30))
    assert np.array_equal(plain.boxes, lowered.boxes)
    drop = logit(plain.scores) - logit(lowered.scores)
    assert np.median(drop) == pytest.approx(MAX_DISCOUNT)
    highest = np.argsort(-lowered.scores)[: plain.flagged.sum()]
    assert plain.flagged[highest].mean() > 0.8


def test_a_table_of_a_few_cells_has_their_fields_discount(bundle, infected):
    discounting = used_to(bundle, -30)
    field = screen_field(discounting, infected.pixels)
    chosen, ones = np.argsort(-field.scores)[:3], np.ones(3)
    seen = recall_candidates(field.view, field.outlines)
    table = CellTable.of(discounting.scorer, seen, chosen, ones, ones, "slide")
    assert table.discounts.tolist() == [MAX_DISCOUNT] * 3
    scores = table.scores(head_of(bundle).log_odds(table.features))
    assert logit(scores) == pytest.approx(logit(field.scores[chosen]), abs=0.7)

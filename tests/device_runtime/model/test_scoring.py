from dataclasses import replace

import numpy as np
import pytest

from device_runtime.imaging.cell_differences import against_field
from device_runtime.imaging.cropping import cut_cells
from device_runtime.imaging.illumination import lit_view
from device_runtime.model.scoring import CLEARED_SCALE


@pytest.fixture(scope="module")
def cells(infected):
    view = lit_view(infected.pixels)
    whole = infected.outlines[infected.outlines.share_inside(view.mask((800, 600))) > 0.99]
    return cut_cells(view, whole), against_field(view, whole)


def test_only_what_the_first_look_does_not_clear_is_looked_at_closely(bundle, cells):
    first = bundle.scorer.first_look
    quick, close = first.scorer(*cells), replace(bundle.scorer, first_look=None)(*cells)
    cleared = quick < first.clears_below
    assert 0.7 < cleared.mean() < 1
    assert bundle.scorer(*cells) == pytest.approx(np.where(cleared, quick * CLEARED_SCALE, close))
    assert close[cleared].max() < bundle.threshold


def test_threads_change_no_score(bundle, cells):
    assert (bundle.scorer(*cells, threads=3) == bundle.scorer(*cells)).all()


def test_a_first_look_that_gives_no_number_clears_nothing(bundle, cells):
    first = bundle.scorer.first_look
    broken = replace(first.scorer, head=lambda features: np.full(len(features), np.nan))
    scorer = replace(bundle.scorer, first_look=replace(first, scorer=broken))
    assert scorer(*cells) == pytest.approx(replace(scorer, first_look=None)(*cells))


def test_no_cells_give_no_scores(bundle):
    assert bundle.scorer([]).shape == (0,)

"""The rules that decide which cells count, and which are flagged."""

from dataclasses import replace

import numpy as np
import pytest

from device_runtime.imaging.pictures import Picture
from device_runtime.imaging.previews import encode_jpeg
from device_runtime.model.bundle import load_bundle
from device_runtime.screening.field import find_cells, screen_field
from device_runtime.synthetic.fields import Look, draw_field
from tests.formats.examples import V1


@pytest.mark.parametrize("share", [0.3, 0.9])
def test_the_bundles_own_threshold_decides_the_flags(bundle, infected, share):
    threshold = float(np.quantile(screen_field(bundle, infected.pixels).scores, share))
    screened = screen_field(replace(bundle, threshold=threshold), infected.pixels)
    assert 0 < screened.flagged.sum() < len(screened.scores)
    assert np.array_equal(screened.flagged, screened.scores >= threshold)


def test_a_model_of_cut_out_cells_counts_a_partly_hidden_cell_only_if_it_is_flagged():
    bundle = load_bundle(V1 / "bundle.zip")
    pixels = draw_field(5, (800, 600), look=Look(spacing=0.75, coverage=0.6)).pixels
    found = find_cells(bundle, Picture(pixels))[1]
    none_flagged, all_flagged = (
        len(screen_field(replace(bundle, threshold=threshold), pixels).scores)
        for threshold in (2, 0)
    )
    assert none_flagged == np.sum(found.in_view & found.unobscured)
    assert all_flagged == found.in_view.sum() > none_flagged


def test_a_large_picture_keeps_its_full_size_if_its_cells_would_be_too_coarse(bundle):
    drawn = draw_field(6, (2400, 1800), look=Look(diameter=70, coverage=0.25))
    assert screen_field(bundle, encode_jpeg(drawn.pixels, 92)).reduction == 1

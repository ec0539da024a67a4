"""Made-up microscopes, from the shipped bundle's own reference features."""

from dataclasses import replace

import numpy as np

from device_runtime.model.bundle import REFERENCE
from device_runtime.model.cell_classes import PARASITES, CellClass
from device_runtime.model.cell_table import CellTable
from device_runtime.model.linear_head import LinearHead


def head_of(bundle):
    return LinearHead.read(bundle.members["head.py"], bundle.scorer.extractor.output_size)


def dirty_slides(bundle, names, parasites=12, seed=0, dirty=20):
    """Slides of 2,000 cells, with dirt that the head takes for parasites and that can be learnt."""
    rng, head = np.random.default_rng(seed), head_of(bundle)
    known = CellTable.decode(bundle.members[REFERENCE])
    known = known[known.looked_closely]
    log_odds = head.log_odds(known.features)
    infected = np.flatnonzero(known.parasites & (log_odds > 2) & (log_odds < 7))
    healthy = np.flatnonzero(~known.parasites & (log_odds < -2) & (log_odds > -6))
    # Dirt lifts a healthy cell's parasite classes, and leaves a mark to which the head is blind.
    slopes = head.weights[1:, :-1] - head.weights[0, :-1]
    mark = np.random.default_rng(0).normal(0, known.features.std(axis=0))
    lift = 10 * np.isin(list(CellClass)[1:], PARASITES)
    dirt = mark + np.linalg.pinv(slopes) @ (lift - slopes @ mark)
    slides = []
    for name in names:
        cells = known[np.append(rng.choice(healthy, 80), rng.choice(infected, parasites))]
        cells.features[:dirty] += dirt
        weights = np.repeat([1, 33, 1], [20, 60, parasites]).astype(float)
        slides.append(replace(cells, weights=weights, groups=np.full(len(cells), name)))
    return CellTable.joined(slides)

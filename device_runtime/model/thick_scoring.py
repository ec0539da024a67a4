"""From the finder's spots to scored candidates and counted white cells."""

from contextlib import nullcontext
from dataclasses import dataclass

import numpy as np

from device_runtime.array_types import Array
from device_runtime.model.cell_classes import CellClass, parasite_scores
from device_runtime.model.head import logistic
from device_runtime.model.scoring import CLEARED_SCALE, Scorer, Stopwatch
from device_runtime.model.spot_close_ups import cut_spots, spot_inputs
from device_runtime.model.thick_finder import PARASITE, WHITE_CELL, Spots
from device_runtime.system.threads import map_ahead

CLEARS_BELOW = -1.5
"""The finder's log-odds below which a spot is listed without a close look."""
LEAST_LOOKS = 5
"""A field's best spots always get one, since a strange stain may lower all the finder's odds."""
CLOSE_WEIGHT, FINDER_WEIGHT = 0.45, 0.6
"""How much each network's log-odds count in those of the trained head."""
LEAST_WHITE_ODDS = -0.3
"""For the mean of both networks' log-odds."""


@dataclass(frozen=True)
class ScoredSpots:
    """`features` are zero where there was no close look."""

    scores: Array
    features: Array
    looked_closely: Array


def score_parasites(
    scorer: Scorer,
    levels: Array,
    spots: Spots,
    stopwatch: Stopwatch = nullcontext,
    threads: int = 1,
) -> ScoredSpots:
    """`spots` are all those of a field, as the finder gives them."""
    closely = spots.odds[:, PARASITE] >= CLEARS_BELOW
    closely[:LEAST_LOOKS] = True
    scores = logistic(spots.odds[:, PARASITE]) * CLEARED_SCALE
    features = np.zeros((len(spots), scorer.extractor.output_size), np.float32)
    features[closely] = spot_features(scorer, levels, spots[closely], stopwatch, threads)
    with stopwatch("head"):
        scores[closely] = parasite_scores(scorer.head(features[closely]))
    return ScoredSpots(scores, features, closely)


def white_cell_odds(
    scorer: Scorer,
    levels: Array,
    spots: Spots,
    stopwatch: Stopwatch = nullcontext,
    threads: int = 1,
) -> Array:
    """Log-odds (n,). A cell is weighed against debris alone, which adapting leaves as it is."""
    if not len(spots):
        return np.empty(0)
    features = spot_features(scorer, levels, spots, stopwatch, threads)
    with stopwatch("head"):
        classes = np.log(scorer.head(features).clip(1e-300))
    closely = classes[:, CellClass.WHITE_CELL] - classes[:, CellClass.HEALTHY]
    return (closely / CLOSE_WEIGHT + spots.odds[:, WHITE_CELL]) / 2


def spot_features(
    scorer: Scorer,
    levels: Array,
    spots: Spots,
    stopwatch: Stopwatch = nullcontext,
    threads: int = 1,
) -> Array:
    with stopwatch("crop"):
        side = scorer.preprocessing.side
        close_ups = cut_spots(levels, spots.centres, spots.odds[:, PARASITE], side)
    with stopwatch("extract"):  # One at a time: a network is slow to change its batch's size.
        each = map_ahead(
            lambda one: scorer.extractor(spot_inputs(one)), close_ups[:, None], threads
        )
        return np.concatenate(list(each))

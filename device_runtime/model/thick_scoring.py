"""From the finder's spots to scored candidates and counted white cells."""

from contextlib import nullcontext
from dataclasses import dataclass

import numpy as np

from device_runtime.array_types import Array
from device_runtime.model.cell_classes import CellClass, parasite_scores
from device_runtime.model.head import logistic
from device_runtime.model.scoring import CLEARED_SCALE, Scorer, Stopwatch
from device_runtime.model.spot_close_ups import cut_spots
from device_runtime.model.thick_finder import PARASITE, WHITE_CELL, Spots
from device_runtime.system.threads import map_ahead

CLEARS_BELOW = -3.5
"""The finder's log-odds below which a spot is listed without a close look."""
LEAST_WHITE_ODDS = 0.0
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
    closely = spots.odds[:, PARASITE] >= CLEARS_BELOW
    scores = logistic(spots.odds[:, PARASITE]) * CLEARED_SCALE
    features = np.zeros((len(spots), scorer.extractor.output_size), np.float32)
    if closely.any():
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
    return (closely + spots.odds[:, WHITE_CELL]) / 2


def spot_features(
    scorer: Scorer,
    levels: Array,
    spots: Spots,
    stopwatch: Stopwatch = nullcontext,
    threads: int = 1,
) -> Array:
    def look(spot: int) -> Array:  # One at a time: a network is slow to change its batch's size.
        one, side = spots[spot : spot + 1], scorer.preprocessing.side
        close_ups = cut_spots(levels, one.centres, one.odds[:, PARASITE], side)
        return scorer.extractor(scorer.preprocessing(list(close_ups)))

    with stopwatch("extract"):
        return np.concatenate(list(map_ahead(look, range(len(spots)), threads)))

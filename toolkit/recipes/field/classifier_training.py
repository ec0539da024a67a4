"""Train the field model's extractors, end to end with linear units that are then dropped."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import keras
import numpy as np
from keras import ops

from device_runtime.array_types import Array
from device_runtime.model.head import logistic
from device_runtime.model.preprocessing import Preprocessing
from toolkit.recipes.field.crop_pools import (
    FIELD_NEGATIVE,
    FIELD_POSITIVE,
    PREPROCESSING,
    SINGLE_NEGATIVE,
    Pool,
)
from toolkit.recipes.field.examples import Examples
from toolkit.recipes.field.layers import convolve, fit
from toolkit.recipes.field.photographing import network_inputs

_BATCH = 64


@dataclass(frozen=True)
class Design:
    """`members` networks side by side, each a chain of convolutions (filters, stride)."""

    name: str
    preprocessing: Preprocessing
    convolutions: tuple[tuple[int, int], ...]
    members: int
    steps: int
    mine_at: tuple[float, ...]  # Shares of the training at which hard cells are looked for.


FIRST_LOOK = Design(
    "first look",
    Preprocessing(PREPROCESSING.method, 32),
    ((16, 2), (16, 1), (32, 2), (32, 2)),
    members=1,
    steps=3000,
    mine_at=(0.3,),
)
# Three small networks err less in a new laboratory than one wide one.
CLOSE_LOOK = Design(
    "close look",
    PREPROCESSING,
    ((16, 2), (16, 1), (32, 2), (32, 1), (48, 2), (64, 1)),
    members=3,
    steps=12_000,
    mine_at=(0.1, 0.3, 0.6),
)


def build_classifier(design: Design) -> tuple[Any, Any]:
    """The extractor, and the same layers with each member's linear unit on top."""
    cell = keras.Input((design.preprocessing.side, design.preprocessing.side, 4))
    features: list[Any] = []
    logits = []
    for _ in range(design.members):
        maps = cell
        for filters, stride in design.convolutions:
            maps = convolve(maps, filters, stride)
        # The maximum notices one small ring; the mean, a texture over the whole cell.
        pooled = (
            keras.layers.GlobalMaxPooling2D()(maps),
            keras.layers.GlobalAveragePooling2D()(maps),
        )
        features += pooled
        dropped = keras.layers.Dropout(0.1)(ops.concatenate(pooled, axis=1))
        logits.append(keras.layers.Dense(1, kernel_initializer="zeros")(dropped))
    return (
        keras.Model(cell, ops.concatenate(features, axis=1)),
        keras.Model(cell, ops.concatenate(logits, axis=1)),
    )


def beliefs(classifier: Any, inputs: Array) -> Array:
    """The members' joint scores, between 0 and 1."""
    return logistic(classifier.predict_on_batch(inputs).mean(axis=1, dtype=np.float64))


def _tolerant_loss(logits: Any, labels: Any, doubt: Any, margin: Any) -> Any:
    """Cross-entropy that gives up on a cell once its label is likelier wrong than right."""
    agreement = ops.sigmoid(ops.transpose(logits) * (2 * labels - 1) - margin)
    return -ops.mean(ops.log(1e-6 + doubt + (1 - doubt) * agreement))


def train_classifier(design: Design, pools: dict[str, Pool], seed: int, effort: float) -> Any:
    """`effort` scales the number of steps; 1 is the shipped bundle's."""
    steps, side = max(2, int(design.steps * effort)), design.preprocessing.side
    keras.utils.set_random_seed(seed)
    _, classifier = build_classifier(design)
    pools = {kind: Pool(pool.crops) for kind, pool in pools.items()}  # Hardness is this model's.
    mining_steps = {int(share * steps) for share in design.mine_at}

    def mine_hard_cells(step: int) -> None:
        if step in mining_steps:
            for kind in pools.keys() & {SINGLE_NEGATIVE, FIELD_NEGATIVE, FIELD_POSITIVE}:
                scores = _score_pool(classifier, pools[kind], side)
                pools[kind].set_errors(1 - scores if kind == FIELD_POSITIVE else scores)

    next_batch = partial(Examples(pools, seed, side).batch, _BATCH)
    fit(classifier, next_batch, _tolerant_loss, steps, 5e-3, design.name, mine_hard_cells)
    return classifier


def _score_pool(classifier: Any, pool: Pool, side: int) -> Array:
    cells = [(crop.colour, crop.mask, crop.difference) for crop in pool.crops]
    batches = (cells[start : start + _BATCH] for start in range(0, len(cells), _BATCH))
    return np.concatenate([beliefs(classifier, network_inputs(batch, side)) for batch in batches])

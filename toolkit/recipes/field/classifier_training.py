"""Train the field model's extractor, end to end with a linear unit that is then dropped."""

from functools import partial
from typing import Any

import keras
import numpy as np
from keras import ops

from device_runtime.arrays import Array
from device_runtime.preprocessing import excess_density
from toolkit.recipes.field.crop_pools import (
    FIELD_NEGATIVE,
    FIELD_POSITIVE,
    PREPROCESSING,
    SINGLE_NEGATIVE,
    Pool,
)
from toolkit.recipes.field.examples import Examples
from toolkit.recipes.field.layers import convolve, fit

_STEPS = 15_000
_BATCH = 64
_MINE_AT = (0.1, 0.3, 0.6)


def build_classifier() -> tuple[Any, Any]:
    """The extractor, and the same layers with a linear unit on top."""
    cell = maps = keras.Input((PREPROCESSING.side, PREPROCESSING.side, 4))
    for filters, stride in ((16, 2), (16, 1), (32, 2), (32, 1), (48, 2), (64, 1)):
        maps = convolve(maps, filters, stride)
    # The maximum notices one small ring; the mean, a texture over the whole cell.
    pooled = [keras.layers.GlobalMaxPooling2D()(maps), keras.layers.GlobalAveragePooling2D()(maps)]
    features = keras.layers.Concatenate()(pooled)
    logit = keras.layers.Dense(1, kernel_initializer="zeros")(keras.layers.Dropout(0.1)(features))
    return keras.Model(cell, features), keras.Model(cell, logit)


def _tolerant_loss(logits: Any, labels: Any, doubt: Any) -> Any:
    """Cross-entropy that gives up on a cell once its label is likelier wrong than right."""
    agreement = ops.sigmoid(logits[:, 0] * (2 * labels - 1))
    return -ops.mean(ops.log(1e-6 + doubt + (1 - doubt) * agreement))


def train_classifier(pools: dict[str, Pool], seed: int, effort: float) -> Any:
    """`effort` scales the number of steps; 1 is the shipped bundle's."""
    steps = max(2, int(_STEPS * effort))
    keras.utils.set_random_seed(seed)
    _, classifier = build_classifier()
    examples = Examples(pools, seed)
    mining_steps = {int(share * steps) for share in _MINE_AT}

    def mine_hard_cells(step: int) -> None:
        if step in mining_steps:
            for kind in pools.keys() & {SINGLE_NEGATIVE, FIELD_NEGATIVE, FIELD_POSITIVE}:
                scores = _score_pool(classifier, pools[kind])
                pools[kind].set_errors(1 - scores if kind == FIELD_POSITIVE else scores)

    next_batch = partial(examples.batch, _BATCH)
    fit(classifier, next_batch, _tolerant_loss, steps, 5e-3, "classifier", mine_hard_cells)
    return classifier


def _score_pool(classifier: Any, pool: Pool) -> Array:
    logits = []
    for start in range(0, len(pool.crops), _BATCH):
        crops = pool.crops[start : start + _BATCH]
        parts = zip(*((crop.colour, crop.mask, crop.difference) for crop in crops), strict=True)
        inputs = excess_density(*map(np.stack, parts))
        logits.append(classifier.predict_on_batch(inputs)[:, 0])
    return 1 / (1 + np.exp(-np.concatenate(logits).clip(-30, 30)))

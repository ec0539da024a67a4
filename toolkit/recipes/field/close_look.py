"""Train the field model's extractors, end to end with linear units that are then dropped."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import cv2
import keras
import numpy as np
from keras import ops
from scipy.special import softmax

from device_runtime.array_types import Array
from device_runtime.imaging.close_ups import CloseUps
from device_runtime.model.cell_classes import PARASITES, CellClass
from device_runtime.model.preprocessing import IN_SURROUNDINGS, Preprocessing, surrounding_density
from toolkit.recipes.field.efficientnet import pretrained_maps
from toolkit.recipes.field.examples import Diet, Examples, as_targets
from toolkit.recipes.field.layers import convolve, fit
from toolkit.recipes.field.specimens import SIDE, Kind, Specimen

_BATCH = 32
_ENLARGED = 96  # The pretrained filters make more of a grain of pigment at this size.
_MINED = (Kind.LONE_INFECTED, Kind.LONE_HEALTHY, Kind.INFECTED, Kind.HEALTHY, Kind.ODD, Kind.WHITE)
_IS_PARASITE = np.isin(list(CellClass), PARASITES).astype(np.float32)


@dataclass(frozen=True)
class Design:
    name: str
    side: int
    pretrained: bool
    steps: int
    peak_rate: float
    mine_at: tuple[float, ...]  # Shares of the training at which hard cells are looked for.

    @property
    def preprocessing(self) -> Preprocessing:
        return Preprocessing(IN_SURROUNDINGS, self.side)

    def inputs(self, close_ups: CloseUps) -> Array:
        """The network's input, from examples of any size."""
        if close_ups.pixels.shape[1] != self.side:
            pixels = [cv2.resize(one, (self.side, self.side)) for one in close_ups.pixels]
            close_ups = replace(close_ups, pixels=np.stack(pixels))
        return surrounding_density(close_ups)


FIRST_LOOK = Design("first look", 48, False, steps=18_000, peak_rate=4e-3, mine_at=(0.2,))
CLOSE_LOOK = Design("close look", SIDE, True, steps=24_000, peak_rate=6e-4, mine_at=(0.1, 0.3, 0.6))


def build_classifier(design: Design, weights: Path) -> tuple[Any, Any]:
    """The extractor, and the same layers with a linear unit for each class on top."""
    cell = maps = keras.Input((design.side, design.side, 4))
    if design.pretrained:
        maps = pretrained_maps(keras.layers.Resizing(_ENLARGED, _ENLARGED)(cell), weights)
        maps = keras.layers.Conv2D(128, 1, activation="relu6")(maps * 0.25)
    else:
        for filters, stride in ((16, 2), (16, 1), (32, 2), (32, 2), (32, 1)):
            maps = convolve(maps, filters, stride)
    # The maximum notices one small ring; the mean, a texture over the whole cell.
    pooled = [keras.layers.GlobalMaxPooling2D()(maps), keras.layers.GlobalAveragePooling2D()(maps)]
    features = ops.concatenate(pooled, axis=1)
    units = keras.layers.Dense(len(CellClass), kernel_initializer="zeros")
    return keras.Model(cell, features), keras.Model(
        cell, units(keras.layers.Dropout(0.1)(features))
    )


def beliefs(classifier: Any, inputs: Array) -> Array:
    """(n, classes), each row summing to 1."""
    return softmax(classifier.predict_on_batch(inputs).astype(np.float64), axis=1)


def _tolerant_loss(logits: Any, allowed: Any, doubt: Any, margin: Any) -> Any:
    """Cross-entropy that gives up on a cell once its label is likelier wrong than right.

    Whether there is a parasite counts in full. Which class it is, on that side, counts less.
    """
    parasitized = ops.max(allowed * _IS_PARASITE, axis=1, keepdims=True)
    side = parasitized * _IS_PARASITE + (1 - parasitized) * (1 - _IS_PARASITE)
    on_side = ops.sum(ops.softmax(logits - margin[:, None] * side) * side, axis=1)
    within_side = ops.sum(ops.softmax(logits - 1e4 * (1 - side)) * allowed, axis=1)
    losses = ops.log(1e-6 + doubt + (1 - doubt) * on_side) + 0.3 * ops.log(0.01 + within_side)
    return -ops.mean(losses)


def train_classifier(
    design: Design,
    diet: Diet,
    weights: Path,
    seed: int,
    effort: float,
) -> Any:
    """`effort` scales the number of steps; 1 is the shipped bundle's."""
    steps = max(2, int(design.steps * effort))
    keras.utils.set_random_seed(seed)
    _, classifier = build_classifier(design, weights)
    examples = Examples(diet, seed)
    pools = examples.pools
    mining_steps = {int(share * steps) for share in design.mine_at}

    errors = {kind: np.ones(len(pools[kind].specimens)) for kind in pools.keys() & _MINED}

    def mine_hard_cells(step: int) -> None:
        for kind, known in errors.items() if step in mining_steps else ():
            # What was easy once stays so, and looking again at all of it would take long.
            again = np.flatnonzero(known >= np.quantile(known, 0.6 if len(known) > 2000 else 0))
            known[again] = _errors(classifier, design, [pools[kind].specimens[i] for i in again])
            pools[kind].set_errors(known)

    def next_batch() -> tuple[Array, ...]:
        close_ups, truths = examples.batch(_BATCH)
        return design.inputs(close_ups), *as_targets(truths)

    fit(
        classifier,
        next_batch,
        _tolerant_loss,
        steps,
        design.peak_rate,
        design.name,
        mine_hard_cells,
    )
    return classifier


def _errors(classifier: Any, design: Design, specimens: list[Specimen]) -> Array:
    scores = []
    for start in range(0, len(specimens), _BATCH):
        batch = specimens[start : start + _BATCH]
        close_ups = [
            one.surroundings[np.array([one.index])].close_ups(design.side) for one in batch
        ]
        scores.append(beliefs(classifier, design.inputs(CloseUps.joined(close_ups))) @ _IS_PARASITE)
    parasitized = np.array([one.truth.parasitized for one in specimens])
    return np.abs(np.concatenate(scores) - parasitized)

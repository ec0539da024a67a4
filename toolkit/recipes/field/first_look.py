"""Train the first look: a tiny network that learns to foretell what the close look will say.

Labels say only yes or no. The close look's odds also show which faint marks come near to a
parasite, and so a far smaller network can learn what it may clear.
"""

from typing import Any

import keras
import numpy as np
from keras import ops
from tqdm import trange

from device_runtime.array_types import Array
from device_runtime.model.preprocessing import IN_SURROUNDINGS, Preprocessing
from device_runtime.system.threads import map_ahead
from toolkit.recipes.field.close_look import CLOSE_LOOK, TEMPERATURE, parasite_odds, turned
from toolkit.recipes.field.examples import Examples
from toolkit.recipes.field.layers import Networks, convolve, fit, pooled_networks
from toolkit.recipes.field.photographing import shown

FIRST_LOOK = Preprocessing(IN_SURROUNDINGS, 36, span=1.4)
"""It sees far enough for a ring that bulges from the rim, and no further, to save its pixels."""
_LESSONS, _STEPS, _BATCH, _PEAK_RATE = 150_000, 24_000, 96, 5e-3
_CLASS_WEIGHT = 0.3
_LEVELS = np.float32(42)  # To each unit of an input, which is kept in one byte.


def build_first_look() -> Networks:
    cell = maps = keras.Input((FIRST_LOOK.side, FIRST_LOOK.side, 4))
    for filters, stride in ((16, 2), (24, 2), (32, 2), (32, 1)):
        maps = convolve(maps, filters, stride)
    return pooled_networks(cell, maps, dropout=0)


def train_first_look(teacher: Any, examples: Examples, seed: int, effort: float) -> Any:
    """`teacher` is the close look with its linear units."""
    inputs, logits = _lessons(teacher, examples, max(1, int(_LESSONS * effort) // _BATCH))
    keras.utils.set_random_seed(seed)
    _, student = build_first_look()
    rng = np.random.default_rng(seed)

    def next_batch() -> tuple[Array, ...]:
        chosen = rng.integers(len(inputs), size=_BATCH)
        return turned(inputs[chosen], int(rng.integers(8))) / _LEVELS, logits[chosen]

    fit(student, next_batch, _loss, max(2, int(_STEPS * effort)), _PEAK_RATE, "first look")
    return student


def _lessons(teacher: Any, examples: Examples, batches: int) -> tuple[Array, Array]:
    """The first look's inputs, and the teacher's logits for the same examples."""
    inputs = np.empty((batches, _BATCH, FIRST_LOOK.side, FIRST_LOOK.side, 4), np.int8)

    def make(number: int) -> Array:
        close_ups, _ = examples.batch(_BATCH)
        inputs[number] = np.rint(shown(close_ups, FIRST_LOOK) * _LEVELS)
        return shown(close_ups, CLOSE_LOOK)

    # Examples are made on this thread alone, so that a seed repeats them.
    made = map(make, trange(batches, desc="asking the close look", mininterval=5))
    logits = list(map_ahead(teacher.predict_on_batch, made, threads=2))
    return inputs.reshape(-1, *inputs.shape[2:]), np.concatenate(logits)


def _loss(logits: Any, taught: Any) -> Any:
    """Distillation (Hinton et al. 2015). Whether there is a parasite counts more than the class."""
    own, target = (parasite_odds(some) / TEMPERATURE for some in (logits, taught))
    sides = ops.binary_crossentropy(ops.sigmoid(target), own, from_logits=True)
    classes = ops.categorical_crossentropy(
        ops.softmax(taught / TEMPERATURE), logits / TEMPERATURE, from_logits=True
    )
    return TEMPERATURE * ops.mean(sides + _CLASS_WEIGHT * classes)

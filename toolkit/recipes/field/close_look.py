"""Train the close look's extractor, end to end with linear units that are then dropped."""

from itertools import cycle
from pathlib import Path
from typing import Any, NamedTuple

import keras
import numpy as np
from keras import ops
from scipy.special import softmax

from device_runtime.array_types import Array
from device_runtime.imaging.close_ups import CloseUps
from device_runtime.model.preprocessing import IN_SURROUNDINGS, Preprocessing, surrounding_density
from device_runtime.model.thin.finder import TEMPERATURE
from toolkit.recipes.field.classes import IS_PARASITE, CellClass
from toolkit.recipes.field.diet.composing import Diet
from toolkit.recipes.field.diet.examples import Examples, as_targets
from toolkit.recipes.field.diet.specimens import SIDE, Kind, Specimen
from toolkit.recipes.field.finder.lessons import Lessons, Notebook
from toolkit.recipes.shared.efficientnet import pretrained_maps
from toolkit.recipes.shared.layers import Networks, fit

CLOSE_LOOK = Preprocessing(IN_SURROUNDINGS, SIDE)
_BATCH = 32
_AGREEMENT = 2  # More steadies the scores further, but lowers those of faint rings.
_ENLARGED = 96  # The pretrained filters make more of a grain of pigment at this size.
_MINED = (Kind.LONE_INFECTED, Kind.LONE_HEALTHY, Kind.INFECTED, Kind.HEALTHY, Kind.ODD, Kind.WHITE)
_TEACHES_FROM = 0.3  # The share of the training after which its odds are worth learning from.


class Course(NamedTuple):
    steps: int
    peak_rate: float
    mine_at: tuple[float, ...]  # Shares of the steps at which hard cells are looked for.
    is_last: bool = False


MAIN_COURSE, LAST_COURSE = Course(30_000, 6e-4, (0.15, 0.5)), Course(2000, 2e-4, (0,), is_last=True)


def build_close_look(weights: Path) -> Networks:
    cell = keras.Input((SIDE, SIDE, 4))
    maps = pretrained_maps(keras.layers.Resizing(_ENLARGED, _ENLARGED)(cell), weights)
    maps = keras.layers.Conv2D(128, 1, activation="relu6")(maps * 0.25)
    # The maximum notices one small ring; the mean, a texture over the whole cell.
    pooled = [keras.layers.GlobalMaxPooling2D()(maps), keras.layers.GlobalAveragePooling2D()(maps)]
    features = ops.concatenate(pooled, axis=1)
    units = keras.layers.Dense(len(CellClass), kernel_initializer="zeros")
    logits = units(keras.layers.Dropout(0.1)(features))
    return keras.Model(cell, features), keras.Model(cell, logits)


def beliefs(classifier: Any, inputs: Array) -> Array:
    """(n, classes), each row summing to 1."""
    return softmax(classifier.predict_on_batch(inputs).astype(np.float64), axis=1)


def _tolerant_loss(logits: Any, allowed: Any, doubt: Any, margin: Any) -> Any:
    """Cross-entropy that gives up on a cell once its label is likelier wrong than right.

    Whether there is a parasite counts in full. Which class it is, on that side, counts less.
    """
    parasitized = ops.max(allowed * IS_PARASITE, axis=1, keepdims=True)
    side = parasitized * IS_PARASITE + (1 - parasitized) * (1 - IS_PARASITE)
    on_side = ops.sum(ops.softmax(logits - margin[:, None] * side) * side, axis=1)
    within_side = ops.sum(ops.softmax(logits - 1e4 * (1 - side)) * allowed, axis=1)
    losses = ops.log(1e-6 + doubt + (1 - doubt) * on_side) + 0.4 * ops.log(0.01 + within_side)
    return -ops.mean(losses)


def parasite_odds(logits: Any) -> Any:
    """In logarithms, for each row."""
    parasites, others = logits - 1e4 * (1 - IS_PARASITE), logits - 1e4 * IS_PARASITE
    return ops.logsumexp(parasites, axis=1) - ops.logsumexp(others, axis=1)


def paired_loss(logits: Any, *targets: Any) -> Any:
    """The batch's second half is its first, turned. A cell has no upright, so both must agree."""
    first, second = ops.split(parasite_odds(logits) / TEMPERATURE, 2)
    divergence = (ops.sigmoid(first) - ops.sigmoid(second)) * (first - second)
    return _tolerant_loss(logits, *targets) + _AGREEMENT * ops.mean(divergence)


def turned(inputs: Array, symmetry: int) -> Array:
    """By one of a square's eight symmetries, of which 0 changes nothing."""
    return np.rot90(inputs, symmetry, (1, 2))[:, :: -1 if symmetry > 3 else 1]


def train_close_look(
    classifier: Any, diet: Diet, course: Course, seed: int, effort: float
) -> Lessons:
    """`effort` scales the number of steps. Returns what it made of its later examples."""
    steps = max(2, int(course.steps * effort))
    keras.utils.set_random_seed(seed)
    notebook = Notebook(skipped=int(_TEACHES_FROM * steps))
    examples = Examples(diet, seed, last_course=course.is_last)
    pools, symmetries = examples.pools, cycle(range(1, 8))
    mining_steps = {int(share * steps) for share in course.mine_at}

    errors = {kind: np.ones(len(pools[kind].specimens)) for kind in pools.keys() & _MINED}

    def mine_hard_cells(step: int) -> None:
        for kind, known in errors.items() if step in mining_steps else ():
            # What was easy once stays so, and looking again at all of it would take long.
            again = np.flatnonzero(known >= np.quantile(known, 0.6 if len(known) > 2000 else 0))
            known[again] = _errors(classifier, [pools[kind].specimens[i] for i in again])
            pools[kind].set_errors(known)

    def next_batch() -> tuple[Array, ...]:
        close_ups, truths = examples.batch(_BATCH // 2)
        notebook.show(close_ups)
        inputs = surrounding_density(close_ups)
        return np.concatenate([inputs, turned(inputs, next(symmetries))]), *as_targets(truths * 2)

    def note(logits: Array) -> None:
        notebook.answer(np.mean(np.split(logits, 2), axis=0))

    rate, title = course.peak_rate, "close look"
    fit(classifier, next_batch, paired_loss, steps, rate, title, mine_hard_cells, note)
    return notebook.lessons()


def _errors(classifier: Any, specimens: list[Specimen]) -> Array:
    scores = []
    for start in range(0, len(specimens), _BATCH):
        batch = specimens[start : start + _BATCH]
        close_ups = [one.surroundings[np.array([one.index])].close_ups(SIDE) for one in batch]
        scores.append(
            beliefs(classifier, surrounding_density(CloseUps.joined(close_ups))) @ IS_PARASITE
        )
    parasitized = np.array([one.truth.parasitized for one in specimens])
    return np.abs(np.concatenate(scores) - parasitized)

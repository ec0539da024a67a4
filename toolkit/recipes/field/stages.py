"""The slow stages of the field recipe. Each is cached, so that an interrupted run resumes."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import keras
import numpy as np
from tqdm import tqdm, trange

from device_runtime.model.thin.finder import CellFinder
from device_runtime.system.files import cache_dir
from toolkit.datasets.fields import LabelledField
from toolkit.datasets.splits import Part
from toolkit.recipes.field.close_look import (
    LAST_COURSE,
    MAIN_COURSE,
    Course,
    build_close_look,
    train_close_look,
)
from toolkit.recipes.field.diet.composing import Diet
from toolkit.recipes.field.diet.specimens import field_specimens, lone_specimens
from toolkit.recipes.field.finder.lessons import Lessons
from toolkit.recipes.field.finder.scenes import DIAMETER, Scene, drawn_scene, real_scene
from toolkit.recipes.field.finder.training import (
    Pools,
    build_finder,
    quantised_finder,
    train_finder,
)
from toolkit.recipes.shared.caching import trained_once
from toolkit.recipes.shared.layers import Networks
from toolkit.runs import fingerprint

REVISION = 12
"""Raise this with any change to what the stages compute, or a cached result will hide it."""
_DRAWN_SCENES, _DRAWN_STEPS, _REAL_STEPS, _SUSPICION_STEPS = 2000, 9000, 3000, 24_000


def _field_contents(fields: Sequence[LabelledField]) -> list[object]:
    return [(hashlib.sha256(field.path.read_bytes()).hexdigest(), field.labels) for field in fields]


def data_fingerprint(data: Part) -> str:
    return fingerprint(
        [(cell.digest, cell.parasitized) for cell in data.cells],
        _field_contents(data.fields),
        [(crop.stage, hashlib.sha256(crop.pixels.tobytes()).digest()) for crop in data.parasites],
    )


@lru_cache(maxsize=1)
def _drawn_scenes(seed: int, effort: float) -> list[Scene]:
    count = max(20, int(_DRAWN_SCENES * min(1, effort)))
    numbers = trange(count, desc="drawing fields", mininterval=5)
    return [drawn_scene(seed * _DRAWN_SCENES + number) for number in numbers]


@dataclass(frozen=True)
class Stages:
    """`effort` scales every step count, and `share` those of the two longest stages again."""

    training: Part
    seed: int
    effort: float
    share: float = 1

    def _name(self, stage: str, *inputs: object) -> str:
        return f"field/{fingerprint(REVISION, self.seed, self.effort, *inputs)}-{stage}"

    def _drawn_finder(self) -> Any:
        keras.utils.set_random_seed(self.seed)
        model, steps = build_finder(), _DRAWN_STEPS * self.effort
        drawn = [_drawn_scenes(self.seed, self.effort)]
        return trained_once(
            model,
            self._name("drawn-finder"),
            lambda: train_finder(model, drawn, None, steps, 6e-3, self.seed),
        )

    @cached_property
    def _pools(self) -> Pools:
        """Real fields are outlined by the finder that has seen only drawn ones."""
        drawn, real = _drawn_scenes(self.seed, self.effort), defaultdict(list)
        teacher = CellFinder(quantised_finder(self._drawn_finder(), [drawn]), DIAMETER, 0.15)
        for field in tqdm(self.training.fields, desc="outlining real fields", mininterval=5):
            if scene := real_scene(field, teacher):
                real[field.laboratory].append(scene)
        return [*max(1, len(real) // 2) * [drawn], *real.values()]

    def _cell_finder(self) -> Any:
        model, steps = self._drawn_finder(), _REAL_STEPS * self.effort
        return trained_once(
            model,
            self._name("cell-finder", _field_contents(self.training.fields)),
            lambda: train_finder(model, self._pools, None, steps, 3e-3, self.seed),
        )

    @cached_property
    def cell_finder(self) -> bytes:
        """It outlines cells, and suspects nothing yet."""
        return quantised_finder(self._cell_finder(), self._pools)

    @cached_property
    def diet(self) -> Diet:
        in_fields = field_specimens(self.training.fields, CellFinder(self.cell_finder, DIAMETER))
        return Diet(lone_specimens(self.training.cells) | in_fields, self.training.parasites)

    def networks(self, pretrained: Path) -> tuple[bytes, Networks]:
        """The finder in int8, and the close look that taught it what to suspect."""
        start = hashlib.sha256(pretrained.read_bytes()).hexdigest()
        inputs, effort = (
            (data_fingerprint(self.training), start, self.share),
            self.effort * self.share,
        )
        notes = cache_dir() / self._name("lessons.npz", *inputs)
        keras.utils.set_random_seed(self.seed)
        extractor, classifier = build_close_look(pretrained)

        def taught(course: Course, seed: int) -> Lessons:
            return train_close_look(classifier, self.diet, course, seed, effort)

        main, last = (self._name(stage, *inputs) for stage in ("close-look", "last-course"))
        trained_once(classifier, main, lambda: np.savez(notes, *taught(MAIN_COURSE, self.seed)))
        trained_once(classifier, last, lambda: taught(LAST_COURSE, self.seed + 2))
        with np.load(notes) as stored:
            lessons = Lessons(*stored.values())
        finder, steps = self._cell_finder(), _SUSPICION_STEPS * effort
        trained_once(
            finder,
            self._name("finder", *inputs),
            lambda: train_finder(finder, self._pools, lessons, steps, 4e-3, self.seed),
        )
        return quantised_finder(finder, self._pools, lessons), (extractor, classifier)

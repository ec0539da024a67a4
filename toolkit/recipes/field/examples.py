"""The classifier's diet: real cells, and real cells with parasites or debris added."""

from collections import defaultdict
from collections.abc import Callable

import cv2
import numpy as np

from device_runtime.arrays import Array
from device_runtime.comparing import MIN_DENSITY
from device_runtime.drawing import distractors, parasites
from device_runtime.drawing.canvas import Canvas, Stain, log_uniform, point_at, wobble
from device_runtime.preprocessing import OPTICAL_DENSITY, excess_density
from toolkit.recipes.field.crop_pools import (
    FIELD_NEGATIVE,
    FIELD_POSITIVE,
    SINGLE_NEGATIVE,
    SINGLE_POSITIVE,
    WHITE,
    Crop,
    Pool,
)
from toolkit.recipes.field.photographing import SIDE, Example, photograph

_CANVAS = Canvas.square(SIDE)
_MIDDLE = slice(SIDE // 5, -SIDE // 5)
_BANK_SIZE = 1500
_SURELY_WHITE_DENSITY = 1.5
Drawing = tuple[Array, Array]
"""Density to add to a cell, and how far that sets the cell apart from its field."""


class Examples:
    """An endless, seeded mixture."""

    def __init__(self, pools: dict[str, Pool], seed: int) -> None:
        self._pools = pools
        self._rng = np.random.default_rng(seed)
        self._banks: dict[object, list[Drawing]] = defaultdict(list)
        self._host = FIELD_NEGATIVE if FIELD_NEGATIVE in pools else SINGLE_NEGATIVE
        mixture: list[tuple[float, str, Callable[[str], Example]]] = [
            (22, SINGLE_POSITIVE, self._real),
            (17, SINGLE_NEGATIVE, lambda kind: self._real(kind, hard=0.45)),
            (8.5, FIELD_POSITIVE, self._real),
            (25, FIELD_NEGATIVE, self._real),
            (1, WHITE, self._real),
            (5, SINGLE_POSITIVE, self._transplanted),
            (2.5, FIELD_POSITIVE, self._transplanted),
            (4, self._host, lambda kind: self._painted(kind, _ring, parasitized=True)),
            (3.5, self._host, lambda kind: self._painted(kind, _older_stage, parasitized=True)),
            (5, self._host, lambda kind: self._painted(kind, _gametocyte, parasitized=True)),
            (8, self._host, lambda kind: self._painted(kind, _precipitate, parasitized=False)),
            (1, self._host, lambda kind: self._painted(kind, _white_cell, parasitized=False)),
            (5, self._host, lambda kind: self._painted(kind, _debris, parasitized=False)),
            (1.5, SINGLE_NEGATIVE, lambda kind: self._painted(kind, _debris, parasitized=False)),
        ]
        self._mixture = [entry for entry in mixture if entry[1] in pools]
        self._shares = np.cumsum([share for share, _, _ in self._mixture])

    def batch(self, size: int) -> tuple[Array, Array, Array]:
        """Inputs (size, SIDE, SIDE, 4), labels, and the doubt about each label."""
        picks = np.searchsorted(self._shares, self._rng.random(size) * self._shares[-1])
        examples = [make(kind) for _, kind, make in (self._mixture[pick] for pick in picks)]
        for example in examples:
            self._vary_difference(example)
        photographs = [photograph(example, self._rng) for example in examples]
        return (
            excess_density(*map(np.stack, zip(*photographs, strict=True))),
            np.array([example.parasitized for example in examples], np.float32),
            np.array([example.doubt for example in examples], np.float32),
        )

    def _vary_difference(self, example: Example) -> None:
        """Neither being alone, nor being large or pale, may decide the label by itself."""
        rng, chance = self._rng, self._rng.random()
        if chance < 0.12:
            alone = example.difference.any() and abs(example.difference[1]) < 1
            in_a_field = example.difference + self._pools[self._host].draw(rng).difference
            example.difference = np.zeros(4) if alone else in_a_field
        elif chance < 0.22 and not example.parasitized and example.difference.any():
            colour = rng.uniform(-0.9, 0.7) * rng.uniform((0.2, 1, 0.2), 1)
            example.difference = example.difference + np.append(colour, rng.uniform(0, 0.5))

    def _real(self, kind: str, hard: float = 0.6) -> Example:
        crop, rng = self._pools[kind].draw(self._rng, hard), self._rng
        parasitized = kind in (SINGLE_POSITIVE, FIELD_POSITIVE)
        example = Example(_excess(crop), crop.mask, crop.difference, parasitized, crop.doubt)
        if kind in (SINGLE_POSITIVE, SINGLE_NEGATIVE) and rng.random() < 0.25:
            # Single cells are cut tightly; the device's outlines also hold a little glass.
            rim = cv2.cvtColor(cv2.blur(~crop.mask, (5, 5)), cv2.COLOR_GRAY2RGB)
            example.excess -= rim * np.float32(rng.uniform(0.2, 1) / 255)
        if parasitized and rng.random() < 0.1:  # Or dirt would come to mean a healthy cell.
            example.excess += self._drawing(_debris if rng.random() < 0.5 else _precipitate)[0]
        return example

    def _transplanted(self, kind: str) -> Example:
        """A real parasite in another cell, so that the laboratory says nothing about the label."""
        rng = self._rng
        donor = self._pools[kind].draw(rng)
        excess = _excess(donor)
        stained = cv2.blur(excess[..., 1], (3, 3))
        core = (stained > max(0.06, 0.3 * stained.max())).astype(np.float32)
        weight = cv2.blur(cv2.dilate(core, np.ones((9, 9), np.uint8)), (5, 5))
        turn = cv2.getRotationMatrix2D(
            (SIDE / 2, SIDE / 2), rng.uniform(0, 360), rng.uniform(0.8, 1)
        )
        parasite = cv2.warpAffine(excess.clip(-0.2) * cv2.merge([weight] * 3), turn, (SIDE, SIDE))
        host = self._real(self._host, hard=0.1)
        if cv2.copyTo(parasite[..., 1], host.mask).max() < 0.2:
            return self._real(kind)
        gain = rng.uniform(0.65, 1.15) if kind == SINGLE_POSITIVE else rng.uniform(0.9, 1.5)
        difference = host.difference if kind == SINGLE_POSITIVE else donor.difference
        return Example(host.excess + parasite * gain, host.mask, difference, True, 0.04)

    def _painted(
        self, kind: str, draw: Callable[[np.random.Generator], Drawing], parasitized: bool
    ) -> Example:
        host = self._real(kind, hard=0.05)
        density, difference = self._drawing(draw)
        kept = self._rng.uniform(0.1, 0.9) if difference.any() else 1  # It changes the whole cell.
        return Example(
            host.excess * kept + density, host.mask, host.difference + difference, parasitized, 0.01
        )

    def _drawing(self, draw: Callable[[np.random.Generator], Drawing]) -> Drawing:
        """Drawing is slow, so each one is used a few times, on different cells."""
        bank, rng = self._banks[draw], self._rng
        if len(bank) < 50 or rng.random() < 0.2:
            density, difference = draw(rng)
            softened = cv2.GaussianBlur(density.astype(np.float32), (0, 0), rng.uniform(0.4, 1.1))
            bank[:] = [*bank[-_BANK_SIZE:], (softened, difference)]
        return bank[rng.integers(len(bank))]


def _excess(crop: Crop) -> Array:
    table = OPTICAL_DENSITY[:, None] - OPTICAL_DENSITY[crop.median]
    return cv2.copyTo(cv2.LUT(crop.colour, table[:, None]), crop.mask)


def _stain(rng: np.random.Generator) -> Stain:
    """Mostly the magenta that real chromatin has, or colour would give the drawings away."""
    stain = Stain.at_random(rng)
    if rng.random() < 0.3:
        return stain
    chromatin, haemoglobin = rng.uniform(
        [(0.08, 1, 0.12), (0.2, 1, 0.3)], [(0.5, 1, 0.5), (0.6, 1, 0.75)]
    )
    cytoplasm = (stain.cytoplasm + chromatin) / 2
    return Stain(haemoglobin * stain.haemoglobin[1], chromatin, cytoplasm, stain.pigment)


def _ring(rng: np.random.Generator) -> Drawing:
    return parasites.ring(_CANVAS, _stain(rng), rng) * log_uniform(rng, 0.35, 1.1), np.zeros(4)


def _older_stage(rng: np.random.Generator) -> Drawing:
    stain = _stain(rng)
    density = parasites.older_stage(_CANVAS, stain, rng) * log_uniform(rng, 0.25, 1.3)
    if rng.random() < 0.5:  # It has eaten the haemoglobin.
        eaten = _CANVAS.shape(rng.uniform(0.6, 1.1) * wobble(rng, 0.08), soft=0.5)
        density -= eaten * stain.haemoglobin * rng.uniform(0, 0.65)
    return _whole_cell(density, stain, rng.uniform(0, 0.45))


def _gametocyte(rng: np.random.Generator) -> Drawing:
    stain = _stain(rng)
    return _whole_cell(parasites.gametocyte(_CANVAS, stain, rng), stain, rng.uniform(0.05, 0.4))


def _white_cell(rng: np.random.Generator) -> Drawing:
    """Only one that is clearly denser than its field. A paler one could as well be a gametocyte."""
    while True:
        stain, size = _stain(rng), rng.uniform(0.9, 1.6)
        wider = Canvas(_CANVAS.x * size, _CANVAS.y * size, _CANVAS.pixel * size)
        density = distractors.white_cell(wider, stain, rng) - stain.haemoglobin
        drawing = _whole_cell(density, stain, np.log(size))
        if drawing[1][1] > _SURELY_WHITE_DENSITY:
            return drawing


def _whole_cell(density: Array, stain: Stain, log_size: float) -> Drawing:
    level = np.median(density[_MIDDLE, _MIDDLE], axis=(0, 1))
    return density - level, np.append(level / max(stain.haemoglobin[1], MIN_DENSITY), log_size)


def _debris(rng: np.random.Generator) -> Drawing:
    stain = _stain(rng)
    if rng.random() < 0.6:
        return distractors.dirt(_CANVAS, stain, rng) * log_uniform(rng, 0.4, 1.4), np.zeros(4)
    centre = point_at(rng, rng.uniform(0.9, 1.25))
    return distractors.platelet(_CANVAS, stain, rng, centre) * log_uniform(
        rng, 0.25, 1.3
    ), np.zeros(4)


def _precipitate(rng: np.random.Generator) -> Drawing:
    crystals = distractors.precipitate(_CANVAS, _stain(rng), rng)
    return crystals * log_uniform(rng, 0.35, 1.3), np.zeros(4)

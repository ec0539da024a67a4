"""The classifier's diet: real cells, and real cells with parasites or debris added."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import cv2
import numpy as np

from device_runtime.array_types import Array
from device_runtime.imaging.density import OPTICAL_DENSITY
from device_runtime.synthetic.canvas import log_uniform
from toolkit.recipes.field import paintings
from toolkit.recipes.field.crop_pools import (
    FIELD_NEGATIVE,
    FIELD_POSITIVE,
    SINGLE_NEGATIVE,
    SINGLE_POSITIVE,
    WHITE,
    Crop,
    Pool,
)
from toolkit.recipes.field.paintings import Painting
from toolkit.recipes.field.photographing import SIDE, Example, network_inputs, photograph

_BANK_SIZE = 1500
_REAL_MARGIN, _DRAWN_MARGIN = 1.25, 2.5
"""Specks that pass for rings set the threshold high, so larger things must score beyond doubt."""
Painter = Callable[[np.random.Generator], Painting]


class Examples:
    """An endless, seeded mixture."""

    def __init__(self, pools: dict[str, Pool], seed: int, side: int) -> None:
        self._pools, self._side = pools, side
        self._rng = np.random.default_rng(seed)
        self._banks: dict[object, list[Painting]] = defaultdict(list)
        self._host = FIELD_NEGATIVE if FIELD_NEGATIVE in pools else SINGLE_NEGATIVE
        parasite = partial(self._painted, parasitized=True, margin=_DRAWN_MARGIN)
        no_parasite = partial(self._painted, parasitized=False, margin=0)
        mixture: list[tuple[float, str, Callable[[str], Example]]] = [
            (22, SINGLE_POSITIVE, self._real),
            (17, SINGLE_NEGATIVE, partial(self._real, hard=0.45)),
            (8.5, FIELD_POSITIVE, self._real),
            (21, FIELD_NEGATIVE, self._real),
            (1, WHITE, self._real),
            (5, SINGLE_POSITIVE, self._transplanted),
            (2.5, FIELD_POSITIVE, self._transplanted),
            (4, SINGLE_NEGATIVE, partial(self._transplanted, hard=0.9)),
            (3, self._host, partial(parasite, paint=paintings.ring, margin=0)),
            (3, self._host, partial(parasite, paint=paintings.amoeboid, margin=0.5)),
            (1.5, self._host, partial(parasite, paint=paintings.older_stage)),
            (6, self._host, partial(parasite, paint=paintings.mature)),
            (9, self._host, partial(no_parasite, paint=paintings.precipitate)),
            (4, self._host, partial(no_parasite, paint=paintings.overlap)),
            (1.5, self._host, partial(no_parasite, paint=paintings.white_cell, margin=1)),
            (4, self._host, partial(no_parasite, paint=paintings.debris)),
            (1.5, SINGLE_NEGATIVE, partial(no_parasite, paint=paintings.debris)),
        ]
        self._mixture = [entry for entry in mixture if entry[1] in pools]
        self._shares = np.cumsum([share for share, _, _ in self._mixture])

    def batch(self, size: int) -> tuple[Array, Array, Array, Array]:
        """Inputs (size, side, side, 4), labels, and each label's doubt and margin."""
        picks = np.searchsorted(self._shares, self._rng.random(size) * self._shares[-1])
        examples = [make(kind) for _, kind, make in (self._mixture[pick] for pick in picks)]
        for example in examples:
            self._vary_difference(example)
            self._soil(example)
        photographs = [photograph(example, self._rng) for example in examples]
        return (
            network_inputs(photographs, self._side),
            np.array([example.parasitized for example in examples], np.float32),
            np.array([example.doubt for example in examples], np.float32),
            np.array([example.margin for example in examples], np.float32),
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

    def _soil(self, example: Example) -> None:
        """Or dirt, and a neighbour's rim, would come to mean a healthy cell."""
        rng = self._rng
        if example.parasitized and rng.random() < 0.08:
            paint = paintings.debris if rng.random() < 0.5 else paintings.precipitate
            example.excess += self._painting(paint).density
        if example.parasitized and example.difference.any() and rng.random() < 0.15:
            painting = self._painting(paintings.overlap)
            example.excess += painting.density - painting.level

    def _real(self, kind: str, hard: float = 0.6) -> Example:
        crop, rng = self._pools[kind].draw(self._rng, hard), self._rng
        parasitized = kind in (SINGLE_POSITIVE, FIELD_POSITIVE)
        example = Example(_excess(crop), crop.mask, crop.difference, parasitized, crop.doubt)
        if kind in (FIELD_POSITIVE, WHITE):
            example.margin = _REAL_MARGIN
        if kind in (SINGLE_POSITIVE, SINGLE_NEGATIVE) and rng.random() < 0.25:
            # Single cells are cut tightly; the device's outlines also hold a little glass.
            rim = cv2.cvtColor(cv2.blur(~crop.mask, (5, 5)), cv2.COLOR_GRAY2RGB)
            example.excess -= rim * np.float32(rng.uniform(0.2, 1) / 255)
        return example

    def _transplanted(self, kind: str, hard: float = 0) -> Example:
        """A real parasite or speck in another cell, so that the laboratory gives no label away."""
        rng = self._rng
        donor = self._pools[kind].draw(rng, hard)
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
        excess = host.excess + parasite * rng.uniform(0.65, 1.15)
        if kind == FIELD_POSITIVE:
            return Example(excess + parasite * 0.3, host.mask, donor.difference, True, 0.04)
        return Example(excess, host.mask, host.difference, kind == SINGLE_POSITIVE, donor.doubt)

    def _painted(self, kind: str, paint: Painter, parasitized: bool, margin: float) -> Example:
        host, painting = self._real(kind, hard=0.05), self._painting(paint)
        excess = host.excess + painting.density
        if painting.difference.any():  # It changes the whole cell, but not the glass at its rim.
            padded = cv2.copyMakeBorder(host.mask, 1, 1, 1, 1, cv2.BORDER_CONSTANT)
            depth = cv2.distanceTransform(padded, cv2.DIST_L2, 3)[1:-1, 1:-1, None]
            body = ((depth - self._rng.uniform(0.5, 2.5)) / 2.5).clip(0, 1)
            middle = ((depth - 3) / 3).clip(0, 1)
            rim_gain = log_uniform(self._rng, 0.8, 2)
            shading = host.excess * (rim_gain + (painting.kept - rim_gain) * middle)
            excess = shading + body * (painting.density - painting.level)
            excess -= (1 - body) * painting.level.clip(0)
        difference = host.difference + painting.difference
        return Example(excess, host.mask, difference, parasitized, 0.005, margin)

    def _painting(self, paint: Painter) -> Painting:
        """Drawing is slow, so each one is used a few times, on different cells."""
        bank, rng = self._banks[paint], self._rng
        if len(bank) < 50 or rng.random() < 0.2:
            painting = paint(rng)
            density = painting.density.astype(np.float32)
            softened = cv2.GaussianBlur(density, (0, 0), rng.uniform(0.3, 0.9))
            bank[:] = [*bank[-_BANK_SIZE:], replace(painting, density=softened)]
        return bank[rng.integers(len(bank))]


def _excess(crop: Crop) -> Array:
    table = OPTICAL_DENSITY[:, None] - OPTICAL_DENSITY[crop.median]
    return cv2.copyTo(cv2.LUT(crop.colour, table[:, None]), crop.mask)

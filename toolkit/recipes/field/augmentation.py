"""Make training examples that differ from one another as laboratories do.

Parasites and debris are added in optical density, where dyes add up. Each example then goes
back to 8-bit colour and through the device's own preprocessing.
"""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from device_runtime.arrays import Array
from device_runtime.drawing import distractors, parasites
from device_runtime.drawing.canvas import Canvas, Stain, log_uniform, point_at, point_within, wobble
from device_runtime.preprocessing import OPTICAL_DENSITY, excess_density
from toolkit.recipes.field.crop_pools import (
    FIELD_NEGATIVE,
    FIELD_POSITIVE,
    PREPROCESSING,
    SINGLE_NEGATIVE,
    SINGLE_POSITIVE,
    WHITE,
    Crop,
    Pool,
)

SIDE = PREPROCESSING.side
_CANVAS = Canvas.square(SIDE)
_NOISE = np.random.default_rng(0).standard_normal((512, 512, 3), np.float32)
_TO_YCC = np.array([(0.3, 0.59, 0.11), (-0.17, -0.33, 0.5), (0.5, -0.42, -0.08)])
_FROM_YCC = np.linalg.inv(_TO_YCC)


@dataclass
class Example:
    excess: Array
    mask: Array
    parasitized: bool
    doubt: float


class Examples:
    """An endless, seeded mixture of real cells, and real cells with things added."""

    def __init__(self, pools: dict[str, Pool], seed: int) -> None:
        self._pools = pools
        self._rng = np.random.default_rng(seed)
        self._host = FIELD_NEGATIVE if FIELD_NEGATIVE in pools else SINGLE_NEGATIVE
        mixture: list[tuple[float, str, Callable[[str], Example]]] = [
            (15, SINGLE_POSITIVE, self._real),
            (19, SINGLE_NEGATIVE, self._real),
            (7, FIELD_POSITIVE, self._real),
            (28, FIELD_NEGATIVE, self._real),
            (1.5, WHITE, self._real),
            (6, SINGLE_POSITIVE, self._transplanted),
            (3, FIELD_POSITIVE, self._transplanted),
            (5, self._host, self._drawn_ring),
            (5, self._host, self._drawn_older_stage),
            (7, self._host, self._soiled),
            (3, SINGLE_NEGATIVE, self._soiled),
        ]
        self._mixture = [entry for entry in mixture if entry[1] in pools]
        self._shares = np.cumsum([share for share, _, _ in self._mixture])

    def batch(self, size: int) -> tuple[Array, Array, Array]:
        """Inputs (size, SIDE, SIDE, 3), labels, and the doubt about each label."""
        picks = np.searchsorted(self._shares, self._rng.random(size) * self._shares[-1])
        examples = [make(kind) for _, kind, make in (self._mixture[pick] for pick in picks)]
        return (
            np.stack([_photograph(example, self._rng) for example in examples]),
            np.array([example.parasitized for example in examples], np.float32),
            np.array([example.doubt for example in examples], np.float32),
        )

    def _real(self, kind: str, hard: float = 0.6) -> Example:
        crop = self._pools[kind].draw(self._rng, hard)
        example = Example(_excess(crop), crop.mask, kind in (SINGLE_POSITIVE, FIELD_POSITIVE), crop.doubt)
        if kind in (SINGLE_POSITIVE, SINGLE_NEGATIVE) and self._rng.random() < 0.3:
            # Single cells are cut tightly; the device's outlines also hold a little glass.
            inner = cv2.blur(crop.mask, (5, 5))[..., None] / np.float32(255)
            example.excess -= (1 - inner) * np.float32(self._rng.uniform(0.2, 1))
        if example.parasitized and self._rng.random() < 0.1:
            self._soil(example)  # Or dirt would come to mean a healthy cell.
        return example

    def _transplanted(self, kind: str) -> Example:
        """A real parasite in another cell, so that the laboratory says nothing about the label."""
        rng = self._rng
        donor = self._pools[kind].draw(rng)
        excess = _excess(donor)
        stained = cv2.blur(excess[..., 1], (3, 3))
        core = (stained > max(0.06, 0.3 * stained.max())).astype(np.float32)
        parasite = excess * cv2.blur(cv2.dilate(core, np.ones((7, 7))), (5, 5))[..., None]
        turn = cv2.getRotationMatrix2D((SIDE / 2, SIDE / 2), rng.uniform(0, 360), rng.uniform(0.7, 1))
        parasite = cv2.warpAffine(parasite.clip(-0.2), turn, (SIDE, SIDE))
        host = self._real(self._host if rng.random() < 0.8 else self._any_negative(), hard=0.15)
        if cv2.copyTo(parasite[..., 1], host.mask).max() < 0.15:
            return self._real(kind)
        gain = rng.uniform(0.5, 1.1) if kind == SINGLE_POSITIVE else rng.uniform(0.9, 1.6)
        return Example(host.excess + parasite * gain, host.mask, True, 0.03)

    def _any_negative(self) -> str:
        return SINGLE_NEGATIVE if SINGLE_NEGATIVE in self._pools else self._host

    def _drawn_ring(self, kind: str) -> Example:
        host, rng = self._real(kind, hard=0.1), self._rng
        ring = parasites.ring(_CANVAS, Stain.at_random(rng), rng) * log_uniform(rng, 0.3, 1.1)
        return Example(host.excess + _soften(ring, rng), host.mask, True, 0.02)

    def _drawn_older_stage(self, kind: str) -> Example:
        host, rng = self._real(kind, hard=0), self._rng
        stain = Stain.at_random(rng)
        parasite = parasites.older_stage(_CANVAS, stain, rng) * log_uniform(rng, 0.4, 1.4)
        if rng.random() < 0.5:  # It has eaten the haemoglobin.
            eaten = _CANVAS.shape(rng.uniform(0.5, 0.9) * wobble(rng, 0.08), soft=0.5)
            parasite -= eaten * stain.haemoglobin * rng.uniform(0, 0.6)
        cell = host.excess * rng.uniform(0.2, 1)
        return Example(cell + _soften(parasite, rng), host.mask, True, 0.01)

    def _soiled(self, kind: str) -> Example:
        example = self._real(kind, hard=0.1)
        self._soil(example)
        example.doubt = 0.02
        return example

    def _soil(self, example: Example) -> None:
        rng = self._rng
        stain = Stain.at_random(rng)
        if rng.random() < 0.6:
            thing = distractors.dirt(_CANVAS, stain, rng) * log_uniform(rng, 0.4, 1.4)
        else:
            centre = point_at(rng, rng.uniform(0.9, 1.25))
            thing = distractors.platelet(_CANVAS, stain, rng, centre) * log_uniform(rng, 0.25, 1.3)
        example.excess += _soften(thing, rng)


def _excess(crop: Crop) -> Array:
    density = cv2.LUT(crop.colour, OPTICAL_DENSITY)
    sample = density[1::4, 1::4][crop.mask[1::4, 1::4] > 0]
    middle = np.sort(sample, axis=0)[len(sample) // 2] if len(sample) else 0
    return cv2.copyTo(density - middle, crop.mask)


def _soften(density: Array, rng: np.random.Generator) -> Array:
    return cv2.GaussianBlur(density.astype(np.float32), (0, 0), rng.uniform(0.5, 1.2))


def _photograph(example: Example, rng: np.random.Generator) -> Array:
    """Another stain, lens, camera and outline, and then the device's preprocessing."""
    warp = cv2.getRotationMatrix2D((SIDE / 2 - 0.5,) * 2, rng.uniform(0, 360), rng.uniform(0.9, 1.06))
    warp[:, 2] += rng.normal(0, 0.8, 2)
    excess = cv2.warpAffine(example.excess.astype(np.float32), warp, (SIDE, SIDE))
    mask = cv2.compare(cv2.warpAffine(example.mask, warp, (SIDE, SIDE)), 160, cv2.CMP_GT)  # type: ignore[call-overload]
    if not example.parasitized and rng.random() < 0.08:  # A notch must not come to mean malaria.
        x, y = point_within(rng, 0.25, point_at(rng, 1))
        cv2.circle(mask, (int((x + 1) * SIDE / 2), int((y + 1) * SIDE / 2)), rng.integers(5, 14), 0, -1)

    saturation = np.diag([1, *[log_uniform(rng, 0.6, 1.5)] * 2])
    mixing = _FROM_YCC @ saturation @ _TO_YCC + rng.normal(0, 0.07, (3, 3))
    excess = cv2.transform(excess, mixing * log_uniform(rng, 0.65, 1.5))
    optics = rng.random()
    if optics < 0.25:
        excess = cv2.GaussianBlur(excess, (0, 0), rng.uniform(0.5, 1.3))
    elif optics < 0.45:
        excess += (excess - cv2.blur(excess, (5, 5))) * rng.uniform(0.3, 1.2)
    if rng.random() < 0.6:
        grain = int(SIDE / rng.uniform(1, 2.5))
        top, left = rng.integers(0, len(_NOISE) - SIDE, 2)
        noise = cv2.resize(_NOISE[top : top + grain, left : left + grain], (SIDE, SIDE))
        excess += (noise[..., :1] + noise * rng.random()) * log_uniform(rng, 0.004, 0.025)

    colour = cv2.convertScaleAbs(cv2.exp(-excess.clip(-1.5, 2.6)), alpha=rng.uniform(90, 150), beta=-8)
    if rng.random() < 0.3:
        small = int(rng.uniform(0.55, 1) * SIDE)
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(65, 96))]
        shrunk = cv2.resize(colour[..., ::-1], (small, small))
        decoded = np.asarray(cv2.imdecode(cv2.imencode(".jpg", shrunk, quality)[1], 1))
        colour = cv2.resize(decoded[..., ::-1], (SIDE, SIDE))
    result = excess_density(colour, mask)
    return result[::-1] if rng.random() < 0.5 else result

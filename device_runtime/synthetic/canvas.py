"""Brushes and stains. Drawing adds optical density, as dye on a slide does."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from device_runtime.array_types import Array

ANGLES = np.arange(64) * 2 * np.pi / 64
"""Where a drawn shape's radii are sampled."""


@dataclass(frozen=True)
class Stain:
    """The RGB optical density of each thing that a Romanowsky stain colours, per unit."""

    haemoglobin: Array
    chromatin: Array
    cytoplasm: Array
    pigment: Array

    @classmethod
    def giemsa(cls) -> Self:
        colours = [(0.16, 0.42, 0.26), (0.55, 1, 0.35), (1, 0.9, 0.2), (0.6, 0.8, 1)]
        return cls(*np.array(colours, np.float32))

    @classmethod
    def at_random(cls, rng: np.random.Generator) -> Self:
        low = [(0.1, 1, 0.2), (0.2, 1, 0.1), (0.6, 0.8, -0.1), (0.4, 0.7, 0.9)]
        high = [(1, 1, 1.1), (0.9, 1, 0.6), (1.2, 1, 0.5), (0.8, 0.9, 1.1)]
        colours = rng.uniform(low, high).astype(np.float32)
        colours[0] *= log_uniform(rng, 0.14, 1.7)
        return cls(*colours)


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())


def wobble(rng: np.random.Generator, amount: float) -> Array:
    """Radii at `ANGLES` of an uneven unit circle."""
    orders = np.arange(2, 6)[:, None]
    waves = np.cos(orders * ANGLES + rng.uniform(0, 2 * np.pi, (4, 1)))
    return np.exp((rng.normal(0, amount, (4, 1)) * 2 / orders * waves).sum(axis=0))


def ellipse(rng: np.random.Generator, elongation: float) -> Array:
    """Radii at `ANGLES` of an ellipse with the unit circle's area, turned at random."""
    turned = ANGLES - rng.uniform(0, np.pi)
    return 1 / np.sqrt(np.cos(turned) ** 2 / elongation + np.sin(turned) ** 2 * elongation)


@dataclass(frozen=True)
class Canvas:
    """The coordinates of a patch of pixels around one cell, in units of that cell's radius."""

    x: Array
    y: Array
    pixel: float

    @classmethod
    def square(cls, side: int) -> Self:
        """A square that the cell just fills."""
        axis = (np.arange(side, dtype=np.float32) + 0.5) * 2 / side - 1
        return cls(axis[None, :], axis[:, None], 2 / side)

    def blank(self) -> Array:
        return np.zeros((self.y.size, self.x.size, 3), np.float32)

    def polar(self, radii: Array, centre: tuple[float, float] = (0, 0)) -> tuple[Array, Array]:
        """Each pixel's distance from `centre`, and the shape's radius in its direction."""
        x, y = self.x - np.float32(centre[0]), self.y - np.float32(centre[1])
        turn = np.rint(np.arctan2(y, x) * (len(ANGLES) / (2 * np.pi))).astype(np.intp)
        return np.sqrt(x * x + y * y), radii.astype(np.float32)[turn]

    def edge(self, depth: Array, softness: float = 0) -> Array:
        """Coverage (height, width, 1) of the pixels where `depth` is positive."""
        return (depth / np.float32(max(softness, self.pixel)) + 0.5).clip(0, 1)[..., None]

    def shape(self, radii: Array, centre: tuple[float, float] = (0, 0), soft: float = 0) -> Array:
        distance, rim = self.polar(radii, centre)
        return self.edge(rim - distance, soft)

    def dot(self, centre: tuple[float, float], radius: float) -> Array:
        x, y = self.x - np.float32(centre[0]), self.y - np.float32(centre[1])
        return self.edge(np.float32(radius) - np.sqrt(x * x + y * y), radius * 0.8)

    def texture(self, rng: np.random.Generator, grain: float) -> Array:
        """Noise (height, width, 1) with a deviation near 1, and specks about `grain` across."""
        height, width = self.y.size, self.x.size
        coarse = [min(side, int(side * self.pixel / grain) + 2) for side in (height, width)]
        noise = rng.standard_normal(coarse, np.float32)
        return cv2.resize(noise, (width, height), interpolation=cv2.INTER_CUBIC)[..., None]

    def clouds(self, rng: np.random.Generator, coarsest: float, roughness: float = 0.7) -> Array:
        """Like `texture`, with detail at every finer scale too, as living matter has."""
        octaves = np.arange(max(1, int(np.log2(coarsest / self.pixel))))
        weights = roughness**octaves / np.linalg.norm(roughness**octaves)
        return sum(
            (self.texture(rng, coarsest / 2**n) * np.float32(w) for n, w in enumerate(weights)),
            np.zeros((1, 1, 1), np.float32),
        )

    def strand(self, points: Array, width: float) -> Array:
        """Coverage of a line through `points` (k, 2), which fades towards its sides."""
        places = (self.x + 1j * self.y)[..., None]
        corners = (points @ (1, 1j)).astype(np.complex64)
        steps = np.diff(corners) + np.complex64(1e-6)
        along = ((places - corners[:-1]) / steps).real.clip(0, 1)
        distance = np.abs(places - corners[:-1] - along * steps).min(axis=2)
        return self.edge(np.float32(width) - distance, 1.5 * width)


def meander(
    rng: np.random.Generator, start: tuple[float, float], length: float, bend: float
) -> Array:
    """Points along a path that sets off in any direction, and turns by about `bend` radians."""
    headings = rng.uniform(0, 7) + np.cumsum(bend / 4 * rng.normal(rng.choice([-1, 1]), 0.8, 4))
    steps = np.column_stack([np.cos(headings), np.sin(headings)]) * length / 4
    return start + np.vstack([(0, 0), np.cumsum(steps, axis=0)])


def point_within(
    rng: np.random.Generator, reach: float, around: tuple[float, float] = (0, 0)
) -> tuple[float, float]:
    return point_at(rng, reach * float(np.sqrt(rng.random())), around)


def point_at(
    rng: np.random.Generator, distance: float, around: tuple[float, float] = (0, 0)
) -> tuple[float, float]:
    angle = rng.uniform(0, 2 * np.pi)
    return around[0] + distance * float(np.cos(angle)), around[1] + distance * float(np.sin(angle))

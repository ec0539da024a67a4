"""Show a training example as another laboratory's stain, lens and camera would."""

from dataclasses import dataclass

import cv2
import numpy as np

from device_runtime.array_types import Array
from device_runtime.imaging.close_ups import SPAN, CloseUps
from device_runtime.imaging.density import OPTICAL_DENSITY
from device_runtime.imaging.outlines import RAYS
from device_runtime.synthetic.canvas import log_uniform, point_at
from toolkit.recipes.field.classes import Truth
from toolkit.recipes.field.diet.specimens import SIDE, Specimen

DIAMETER = SIDE / SPAN
"""Pixels to a typical cell."""
_NOISE = np.random.default_rng(0).standard_normal((512, 512, 3), np.float32)
_NOISE = _NOISE[..., :1] + 0.5 * _NOISE
_AXIS = (np.arange(SIDE, dtype=np.float32) - SIDE / 2) / DIAMETER


@dataclass
class Example:
    """A close-up as float32 optical density above glass, where dyes simply add."""

    density: Array
    rays: Array
    typical: Array
    truth: Truth


def take(specimen: Specimen, rng: np.random.Generator) -> Example:
    """The specimen turned, mirrored, and a little off in size and place."""
    seen, index = specimen.surroundings, specimen.index
    # Turning by whole rays, and mirroring, only reorder the rays.
    steps, mirror = int(rng.integers(RAYS)), 1 if rng.random() < 0.5 else -1
    astray = 0.02 if np.ptp(seen.outlines.rays[index]) else 0.1  # A disc has no true middle.
    zoom, right, down = rng.normal(0, (0.07, astray, astray))
    cos, sin = np.cos(steps * 2 * np.pi / RAYS), np.sin(steps * 2 * np.pi / RAYS)
    turn = np.array([[cos, -sin * mirror], [sin, cos * mirror]]) / np.exp(zoom)
    (pixels,) = seen.cut(slice(index, index + 1), SIDE, np.column_stack([turn, (right, down)]))
    table = (OPTICAL_DENSITY[:, None] - seen.glass[index]).astype(np.float32)
    rays = seen.outlines.rays[index, (np.arange(RAYS) * mirror + steps) % RAYS] / seen.diameter
    return Example(
        cv2.LUT(pixels, table[:, None]), rays * np.exp(zoom), seen.typical, specimen.truth
    )


def with_other_haemoglobin(cell: Example, rng: np.random.Generator) -> Example:
    """Anything from pale pink to dark blue. What is grafted afterwards keeps its own colours."""
    strength = max(cell.typical[1], 0.08)
    typical = rng.uniform((0.05, 1, 0.2), (1.15, 1, 1)) * min(
        log_uniform(rng, 0.2, 1.9), 4 * strength
    )
    mixing = np.eye(3) + np.outer(typical - cell.typical, (0, 1 / strength, 0))
    return Example(cv2.transform(cell.density, mixing), cell.rays, typical, cell.truth)


def photograph(example: Example, rng: np.random.Generator) -> CloseUps:
    """Half stay near the data, where faint cues are real."""
    boldness = 1 if rng.random() < 0.55 else 0.3
    mixing = restaining(example.typical, rng, boldness)
    if rng.random() < 0.05:  # Not every picture with its red and blue swapped shows that it is.
        mixing = mixing[::-1]
    light = cv2.exp(cv2.transform(example.density, -mixing))
    typical = np.exp(-mixing @ example.typical)
    if rng.random() < 0.3:
        haze = rng.uniform(0.15, 0.55)
        light, typical = (
            cv2.addWeighted(light, 1 - haze, light, 0, haze),
            typical * (1 - haze) + haze,
        )
    if rng.random() < 0.04:
        light = light * _rim_of_view(rng)
    light = _through_lens(light, rng, boldness)

    # Coarse pictures have as few as 26 pixels to a cell.
    size = int(SPAN * rng.uniform(26, 44)) if rng.random() < 0.3 * boldness else SIDE
    if size < SIDE:
        light = cv2.resize(cv2.GaussianBlur(light, (3, 3), 0.45 * SIDE / size), (size, size))
    if rng.random() < 0.6 * boldness:
        top, left = rng.integers(0, len(_NOISE) - SIDE, 2)
        noise = _NOISE[top : top + size, left : left + size]
        light = cv2.scaleAdd(noise, log_uniform(rng, 0.002, 0.018), light)
    lamp = rng.uniform(130, 263) * rng.uniform(0.85, 1, 3)
    levels = cv2.transform(light, np.column_stack([np.diag(lamp), np.full(3, -8)]))
    pixels = cv2.convertScaleAbs(cv2.max(levels, 0))  # type: ignore[call-overload]
    if rng.random() < (0.7 if size < SIDE else 0.15 * boldness):
        pixels = _through_jpeg(pixels, rng)
    pixels = cv2.resize(pixels, (SIDE, SIDE))

    # The device measures the glass, the typical cell and the outline with some error.
    errors = rng.normal(0, 1, RAYS + 2)
    glass = -np.log(lamp / 263) + 0.015 * errors[-1]
    rays = example.rays * np.exp(0.03 * (errors[:RAYS] + errors[0]))
    if rng.random() < 0.3:  # In a stack of cells, an outline leaves bulges out.
        facing = np.cos(np.arange(RAYS) * 2 * np.pi / RAYS - rng.uniform(0, 2 * np.pi))
        rays *= 1 - rng.uniform(0, 0.3) * facing.clip(0)
    typical = -np.log(typical) * np.exp(0.07 * errors[-2])
    return CloseUps(pixels[None], rays[None], glass[None], typical[None])


def restaining(typical: Array, rng: np.random.Generator, boldness: float) -> Array:
    """A matrix on densities. Red cells change in hue and strength, other dyes apart."""
    strength = max(typical[1], 0.08)
    hue = typical / strength
    gain = np.clip(strength * np.exp(rng.normal(0, 0.45 * boldness)), 0.12, 2) / strength
    new_hue = np.clip(hue + rng.normal(0, boldness, 3) * (0.25, 0, 0.15), (0, 0, 0.1), 1.4)
    green = np.array([0.0, 1, 0])
    tints = np.eye(3) * np.exp(rng.normal(0, 0.3 * boldness))
    tints[::2, ::2] += rng.normal(0, 0.2 * boldness, (2, 2))
    return gain * (np.outer(new_hue, green) + tints @ (np.eye(3) - np.outer(hue, green)))


def _through_lens(light: Array, rng: np.random.Generator, boldness: float) -> Array:
    chance = rng.random() / boldness
    if chance < 0.4:
        return cv2.GaussianBlur(light, (0, 0), DIAMETER * rng.uniform(0.01, 0.048))
    if chance < 0.6:  # A phone's sharpening.
        amount = rng.uniform(0.3, 1.2)
        return cv2.addWeighted(light, 1 + amount, cv2.blur(light, (5, 5)), -amount, 0)
    return light


def _rim_of_view(rng: np.random.Generator) -> Array:
    """The dark edge of a round field of view, with its fringe of colour."""
    across, down = point_at(rng, 1)
    outwards = (_AXIS[None] * across + _AXIS[:, None] * down)[..., None]
    edge = (rng.uniform(0.45, 0.9) + rng.normal(0, 0.03, 3)).astype(np.float32)
    return ((edge - outwards) / np.float32(rng.uniform(0.05, 0.5)) + 0.5).clip(0.03, 1)


def _through_jpeg(pixels: Array, rng: np.random.Generator) -> Array:
    quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(70, 96))]
    encoded = cv2.imencode(".jpg", cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR), quality)[1]
    return cv2.cvtColor(np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR)), cv2.COLOR_BGR2RGB)

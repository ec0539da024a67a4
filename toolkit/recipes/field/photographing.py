"""Show a training example as another laboratory's stain, lens and camera would."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from device_runtime.array_types import Array
from device_runtime.model.preprocessing import excess_density, square_cells
from device_runtime.synthetic.canvas import log_uniform, point_at, point_within
from toolkit.recipes.field.crop_pools import PREPROCESSING

SIDE = PREPROCESSING.side
_NOISE = np.random.default_rng(0).standard_normal((512, 512, 3), np.float32)
_NOISE = _NOISE[..., :1] + 0.5 * _NOISE
_GREY = np.outer(np.ones(3), (0.3, 0.59, 0.11))


@dataclass
class Example:
    """A squared cell as float32 optical density above its median, where dyes simply add."""

    excess: Array
    mask: Array
    difference: Array
    parasitized: bool
    doubt: float
    margin: float = 0  # Log-odds that do not yet count in the label's favour.


def photograph(example: Example, rng: np.random.Generator) -> tuple[Array, Array, Array]:
    """8-bit colour, mask and difference from the field, for the device's own preprocessing."""
    # Half stay near the data, where faint cues are real.
    strength = 1 if rng.random() < 0.5 else 0.35
    warp: Array = cv2.getRotationMatrix2D(
        (SIDE / 2 - 0.5,) * 2, rng.uniform(0, 360), rng.uniform(0.92, 1.04)
    )
    shear = rng.normal(0, 0.04 * strength, (2, 2))
    warp += np.column_stack([shear, rng.normal(0, 0.6, 2) - shear.sum(axis=1) * SIDE / 2])
    excess = cv2.warpAffine(example.excess, warp, (SIDE, SIDE))
    mask = cv2.warpAffine(example.mask, warp, (SIDE, SIDE), flags=cv2.INTER_NEAREST)
    if not example.parasitized and rng.random() < 0.08:  # A notch must not come to mean malaria.
        x, y = point_within(rng, 0.25, point_at(rng, 1))
        cv2.circle(
            mask,
            (int((x + 1) * SIDE / 2), int((y + 1) * SIDE / 2)),
            int(rng.integers(5, 14)),
            0,
            -1,
        )

    saturation = log_uniform(rng, 0.6, 1.5) ** strength
    mixing = (
        saturation * np.eye(3) + (1 - saturation) * _GREY + rng.normal(0, 0.07 * strength, (3, 3))
    )
    if example.difference.any() and rng.random() < 0.2:
        excess = _densely_stained(excess, rng)
    excess = cv2.transform(excess, -mixing * log_uniform(rng, 0.65, 1.5) ** strength)
    optics = rng.random() / strength
    if example.difference.any() and rng.random() < 0.1:  # As soft as the quality check allows.
        excess = cv2.GaussianBlur(excess, (11, 11), rng.uniform(1.3, 2.4))
    elif optics < 0.25:
        excess = cv2.GaussianBlur(excess, (7, 7), rng.uniform(0.5, 1.6))
    elif optics < 0.5:
        sharpening = rng.uniform(0.3, 1.2)
        excess = cv2.addWeighted(excess, 1 + sharpening, cv2.blur(excess, (5, 5)), -sharpening, 0)
    if rng.random() < 0.7 * strength:
        grain = int(SIDE / rng.uniform(1, 2.5))
        top, left = rng.integers(0, len(_NOISE) - SIDE, 2)
        noise = cv2.resize(_NOISE[top : top + grain, left : left + grain], (SIDE, SIDE))
        excess = cv2.scaleAdd(noise, log_uniform(rng, 0.004, 0.025), excess)

    colour = cv2.convertScaleAbs(cv2.exp(excess), alpha=rng.uniform(90, 150), beta=-8)
    if rng.random() < 0.3 * strength:
        colour = _through_small_jpeg(colour, rng)
    if rng.random() < 0.5:
        colour, mask = cv2.flip(colour, 0), cv2.flip(mask, 0)
    difference = example.difference
    if difference.any():
        jitter = rng.normal(0, (0.04, 0.04, 0.04, 0.05))
        difference = (
            np.append(mixing @ difference[:3] * log_uniform(rng, 0.75, 1.3), difference[3]) + jitter
        )
    return colour, mask, difference


def network_inputs(photographs: Sequence[tuple[Array, Array, Array]], side: int) -> Array:
    colours, masks, differences = zip(*photographs, strict=True)
    if side == SIDE:
        return excess_density(np.stack(colours), np.stack(masks), np.stack(differences))
    on_black = list(map(cv2.copyTo, colours, masks))
    return excess_density(*square_cells(on_black, side), np.stack(differences))


def _densely_stained(excess: Array, rng: np.random.Generator) -> Array:
    """A dense stain shows pale parts strongly in green, but has little green left to darken."""
    flare = rng.uniform((0, 0.3, 0), (0.1, 0.8, 0.3))
    gain = rng.uniform((0.7, 1, 0.6), (1.4, 1.9, 1.1))
    darker = cv2.transform(np.maximum(excess, 0), np.diag(gain * (1 - flare)))
    return darker + cv2.transform(excess.clip(-1, 0), np.diag(gain))


def _through_small_jpeg(colour: Array, rng: np.random.Generator) -> Array:
    small = int(rng.uniform(0.55, 1) * SIDE)
    quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(70, 96))]
    shrunk = cv2.cvtColor(cv2.resize(colour, (small, small)), cv2.COLOR_RGB2BGR)
    decoded = np.asarray(cv2.imdecode(cv2.imencode(".jpg", shrunk, quality)[1], cv2.IMREAD_COLOR))
    return cv2.resize(cv2.cvtColor(decoded, cv2.COLOR_BGR2RGB), (SIDE, SIDE))

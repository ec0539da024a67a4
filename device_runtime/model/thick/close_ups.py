"""A thick film's spots as its extractor sees them. Training and the Pi share this code."""

import cv2
import numpy as np

from device_runtime.array_types import Array
from device_runtime.imaging.flattening import BACKGROUND, STAIN_OF_LEVEL

SPAN = 48
"""The width of a close-up, in the pixels that the finder saw."""
ODDS_UNIT = 3
_ODDS = np.linspace(-3, 3, 256, dtype=np.float32)
_INPUT_OF_LEVEL = np.column_stack([*3 * [STAIN_OF_LEVEL], _ODDS])[:, None]


def cut_spots(levels: Array, centres: Array, odds: Array, side: int) -> Array:
    """Uint8 (n, side, side, 4): flattened colours, and the finder's log-odds of a parasite.

    The extractor hands the odds on as its last feature, so that the head weighs both networks.
    """
    close_ups, step = np.empty((len(centres), side, side, 4), np.uint8), SPAN / side
    for close_up, corner in zip(close_ups, centres - (SPAN + 1 - step) / 2, strict=True):
        colours = cv2.warpAffine(
            levels,
            np.column_stack([np.eye(2) * step, corner]),
            (side, side),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderValue=3 * (BACKGROUND,),
        )
        cv2.cvtColor(colours, cv2.COLOR_RGB2RGBA, close_up)
    close_ups[..., 3] = _ODDS.searchsorted(odds / ODDS_UNIT).clip(0, 255)[:, None, None]
    return close_ups


def spot_inputs(close_ups: Array) -> Array:
    rows = close_ups.reshape(-1, *close_ups.shape[2:])
    return cv2.LUT(rows, _INPUT_OF_LEVEL).reshape(close_ups.shape)

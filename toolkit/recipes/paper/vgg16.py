"""VGG16 (Simonyan and Zisserman, 2015) from ImageNet weights, whole or cut short."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open

from device_runtime.errors import SmearkitError
from device_runtime.model.preprocessing import Preprocessing

HUB_MODEL = "timm/vgg16.tv_in1k"
_BLOCKS = ((64, 64), (128, 128), (256, 256, 256), (512, 512, 512), (512, 512, 512))
CONVOLUTIONS = tuple(
    f"conv{block}_{number}"
    for block, widths in enumerate(_BLOCKS, 1)
    for number in range(1, len(widths) + 1)
)
SMALLEST_SIDE = 2 ** len(_BLOCKS)
CUT_DIVISOR = 128
"""Maxima are about 30, and the paper's logistic head overfits them. Chosen on validation data."""
_IMAGENET_MEAN = (0.485, 0.456, 0.406)
_IMAGENET_DEVIATION = (0.229, 0.224, 0.225)


@dataclass(frozen=True)
class Shape:
    """By default the paper's. `cut` names the last convolution to keep."""

    side: int = 224
    cut: str | None = None

    @property
    def features(self) -> int:
        return _BLOCKS[int(self.cut[4]) - 1 if self.cut else -1][-1]

    @property
    def preprocessing(self) -> Preprocessing:
        return Preprocessing("unit_rgb", self.side)

    def __str__(self) -> str:
        return f"cut after {self.cut}, " * bool(self.cut) + f"at {self.side} pixels"


PUBLISHED_SHAPE = Shape()
FAST_SHAPE = Shape(48, "conv3_3")
"""The study's choice."""


def build_vgg16(weights: Path, shape: Shape = PUBLISHED_SHAPE) -> Any:
    """A Keras model from (side, side, 3) pixels in [0, 1] to a feature for each last filter."""
    import keras

    pixels = keras.Input((shape.side, shape.side, 3))
    maps = keras.layers.Rescaling(
        [1 / deviation for deviation in _IMAGENET_DEVIATION],
        [-mean / dev for mean, dev in zip(_IMAGENET_MEAN, _IMAGENET_DEVIATION, strict=True)],
    )(pixels)
    position = 0  # The file numbers every layer, activations and pools included.
    try:
        with safe_open(weights, "numpy") as tensors:
            for block, widths in enumerate(_BLOCKS, 1):
                for number, filters in enumerate(widths, 1):
                    name = f"conv{block}_{number}"
                    layer = keras.layers.Conv2D(
                        filters, 3, padding="same", activation="relu", name=name
                    )
                    maps = layer(maps)
                    kernel = tensors.get_tensor(f"features.{position}.weight")
                    bias = tensors.get_tensor(f"features.{position}.bias")
                    divisor = CUT_DIVISOR if name == shape.cut else 1
                    layer.set_weights([kernel.transpose(2, 3, 1, 0) / divisor, bias / divisor])
                    position += 2
                    if name == shape.cut:
                        # An early filter sees a small part of the cell, so a mean dilutes a ring.
                        return keras.Model(pixels, keras.layers.GlobalMaxPooling2D()(maps))
                maps = keras.layers.MaxPooling2D()(maps)
                position += 1
    except (SafetensorError, ValueError) as error:
        raise SmearkitError(f"{weights}: not VGG16 weights in the layout of {HUB_MODEL}") from error
    return keras.Model(pixels, keras.layers.GlobalAveragePooling2D()(maps))

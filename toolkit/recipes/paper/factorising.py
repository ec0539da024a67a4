"""Make a VGG network cheaper to run, while keeping its features, by splitting its convolutions."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from tqdm import tqdm

from device_runtime.array_types import Array
from toolkit.recipes.paper.low_rank import as_int8_holds, fit_pair

_PLACES = 50_000
"""How many places each layer is fitted at. Later layers are smaller, and so need more pictures."""
_MIN_PICTURES = 32


def factorise(model: Any, ranks: Sequence[int], pictures: Array) -> Any:
    """A copy of `build_vgg16`'s model with a pair for each convolution after the first.

    Each pair is fitted on what the pairs before it give, and so makes up for their errors.
    """
    _, rescaling, first, *layers = model.layers
    to_split = [layer for layer in layers if isinstance(layer, keras.layers.Conv2D)]
    costs = _error_costs(model, to_split, pictures[:_MIN_PICTURES])
    whole, split = _Chain(pictures), _Chain(pictures)
    whole.add(rescaling, first)
    split.add(*_on_raw_pixels(rescaling, first))
    jobs, rng = zip(ranks, costs, strict=True), np.random.default_rng(0)
    for layer in tqdm(layers[:-1], desc="factorising", unit="layer"):
        if layer in to_split:
            rank, cost = next(jobs)
            area = layer.input.shape[1] * layer.input.shape[2]
            count = min(len(pictures), max(_MIN_PICTURES, _PLACES // area))
            chosen = np.stack([rng.permutation(area)[: _PLACES // count] for _ in range(count)])
            kernel, bias = layer.get_weights()
            responses = np.concatenate(
                [
                    _patches(maps, places).reshape(len(places), -1)
                    @ kernel.transpose(1, 0, 2, 3).reshape(-1, layer.filters)
                    for maps, places in zip(whole.outputs(count), chosen, strict=True)
                ]
            )
            patches = np.empty((*chosen.shape, 3, 3 * kernel.shape[2]), np.float32)
            for maps, places, rows in zip(split.outputs(count), chosen, patches, strict=True):
                rows[:] = _patches(maps, places)
            patches = patches.reshape(len(responses), 3, -1)
            pair = fit_pair(kernel, rank, patches, responses + bias, cost)
            split.add(_convolution(pair.down), _convolution(pair.across, pair.bias))
        else:
            split.add(layer)
        whole.add(layer)
    return keras.Sequential([keras.Input(model.input_shape[1:]), *split.layers, layers[-1]])


class _Chain:
    """Layers that are added one by one. Each picture goes through each of them at most once."""

    def __init__(self, pictures: Array) -> None:
        self.layers: list[Any] = []
        self._maps, self._depths = list(pictures), [0] * len(pictures)

    def add(self, *layers: Any) -> None:
        self.layers += layers

    def outputs(self, count: int) -> list[Array]:
        for index in range(count):
            maps = self._maps[index][None]
            for layer in self.layers[self._depths[index] :]:
                maps = layer(maps)
            self._maps[index], self._depths[index] = np.asarray(maps)[0], len(self.layers)
        return self._maps[:count]


def _patches(maps: Array, places: Array) -> Array:
    rows, columns = np.unravel_index(places[:, None, None], maps.shape[:2])
    padded, offsets = np.pad(maps, ((1, 1), (1, 1), (0, 0))), np.arange(3)
    return padded[rows + offsets, columns + offsets[:, None]].reshape(len(places), 3, -1)


def _error_costs(model: Any, layers: Sequence[Any], pictures: Array) -> list[Array]:
    """For each layer, how far errors in its filters move the features, from random projections."""
    probe = keras.Model(model.input, [model.output, *(layer.output for layer in layers)])
    costs = [np.zeros((layer.filters, layer.filters), np.float32) for layer in layers]
    rng = np.random.default_rng(0)
    for picture in pictures:
        with tf.GradientTape() as tape:
            features, *outputs = probe(picture[None])
        slopes = tape.gradient(features, outputs, rng.standard_normal(features.shape, np.float32))
        for cost, slope, output in zip(costs, slopes, outputs, strict=True):
            before_relu = (slope.numpy() * (output.numpy() > 0)).reshape(-1, len(cost))
            cost += before_relu.T @ before_relu
    return costs


def _on_raw_pixels(rescaling: Any, first: Any) -> list[Any]:
    """The same function, in which int8 does not round the pixels again after rescaling them.

    A fourth channel of ones carries the offset, so that it is absent from the padding as before.
    """
    kernel, bias = first.get_weights()
    rescale = np.vstack([np.diag(rescaling.scale), rescaling.offset])
    ones = _convolution(np.eye(3, 4)[None, None], np.eye(4)[3])
    folded = rescale @ kernel
    # Flat colour would add up the rounding errors of a filter's taps.
    taps = as_int8_holds(folded.reshape(-1, *folded.shape[2:]), carry=True)
    return [ones, _convolution(taps.reshape(folded.shape), bias)]


def _convolution(kernel: Array, bias: Array | None = None) -> Any:
    """With a bias comes a ReLU."""
    *size, channels, filters = kernel.shape
    plain = bias is None
    layer = keras.layers.Conv2D(
        filters, size, padding="same", activation=None if plain else "relu", use_bias=not plain
    )
    layer.build((None, None, None, channels))
    layer.set_weights([kernel] if plain else [kernel, bias])
    return layer

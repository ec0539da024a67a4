"""Stand a 3 × 1 and a 1 × 3 convolution, with few channels between them, in for a 3 × 3 one.

The form is Jaderberg, Vedaldi and Zisserman's (BMVC 2014). It is fitted to the layer's responses,
not its weights, and only where the ReLU passes them, after Zhang et al. (TPAMI 2016). No label is
used. Arrays of patches are (places, 3 columns, 3 rows × channels).
"""

from dataclasses import dataclass

import numpy as np

from device_runtime.array_types import Array

_PRIOR_PLACES = 1000
"""The original weights count for as much as this many patches, which guards against overfitting."""
_ALTERNATIONS, _GRADIENT_STEPS, _RELU_STEPS = 3, 4, 6


@dataclass(frozen=True)
class Pair:
    """Kernels (3, 1, channels, rank) and (1, 3, rank, filters), and the second one's bias."""

    down: Array
    across: Array
    bias: Array


def fit_pair(kernel: Array, rank: int, patches: Array, responses: Array, costs: Array) -> Pair:
    """The pair whose output on `patches` is nearest to `responses` (places, filters), after ReLU.

    `kernel` is the original's, (3, 3, channels, filters). An error `e` in the filters' responses
    costs `e @ costs @ e`. `patches` are centred in place, as they may fill much of the memory.
    """
    places, filters = responses.shape
    original = kernel.transpose(1, 0, 2, 3).reshape(3, -1, filters)
    centre = patches.mean(axis=0, dtype=np.float64).astype(np.float32)
    patches -= centre
    flat = patches.reshape(places, -1)
    scatter = flat.T @ flat
    prior = scatter.diagonal().mean() * _PRIOR_PLACES / places + np.float32(1e-6)
    scatter[np.diag_indices_from(scatter)] += prior
    cross = (flat.T @ responses).reshape(original.shape) + prior * original
    costs = costs / costs.diagonal().mean() + np.eye(filters, dtype=np.float32) / 1000

    down, across = _alternate(original, rank, scatter, cross, costs)
    down, across = _suited_to_int8(down, across, patches[:, 1] + centre[1])
    between = (patches.reshape(3 * places, -1) @ down).reshape(places, -1)
    across, bias = _fit_through_relu(between, responses, across, prior * down.T @ down)
    bias -= (centre @ down).ravel() @ across
    return Pair(down.reshape(3, 1, -1, rank), across.reshape(1, 3, rank, filters), bias)


def _alternate(
    original: Array, rank: int, scatter: Array, cross: Array, costs: Array
) -> tuple[Array, Array]:
    """Least squares for each factor in turn, from a weighted singular value decomposition."""
    size, filters = original.shape[1:]
    within_column = scatter[size : 2 * size, size : 2 * size]
    whitener, inverse = np.linalg.cholesky(within_column).T, np.linalg.inv(within_column)
    weighted = np.hstack([*whitener @ original @ np.linalg.cholesky(costs)])
    down = np.linalg.solve(whitener, np.linalg.eigh(weighted @ weighted.T)[1][:, -rank:])

    def spread(factor: Array) -> Array:
        return (scatter.reshape(-1, size) @ factor).reshape(3, size, 3 * rank)

    def best_across(spread_down: Array) -> Array:
        normal = (down.T @ spread_down).reshape(3 * rank, -1)
        return np.linalg.solve(normal, (down.T @ cross).reshape(-1, filters))

    for _ in range(_ALTERNATIONS):
        across = best_across(spread_down := spread(down))
        costed = (across @ costs).reshape(3, rank, filters).transpose(0, 2, 1)
        coupling = across @ costed
        rough_inverse = np.linalg.inv(np.trace(coupling.reshape(3, 3, rank, rank)))
        # The equations for `down` are too many to solve outright: conjugate gradients.
        residual = (cross @ costed - spread_down @ coupling).sum(axis=0)
        direction, previous = np.zeros_like(down), np.float32(1)
        for _ in range(_GRADIENT_STEPS):
            guess = inverse @ residual @ rough_inverse
            if not (progress := np.vdot(residual, guess)) > 0:
                break
            direction, previous = guess + progress / previous * direction, progress
            effect = (spread(direction) @ coupling).sum(axis=0)
            step = progress / np.vdot(direction, effect)
            down, residual = down + step * direction, residual - step * effect
    return down, best_across(spread(down))


def _suited_to_int8(down: Array, across: Array, columns: Array) -> tuple[Array, Array]:
    """The same product, with channels between that all fill the one int8 range that they share."""
    between, rank = columns @ down, down.shape[1]
    squares = between.T @ between
    whitener = np.linalg.cholesky(squares + np.eye(rank, dtype=np.float32) * squares.max() / 1e5).T
    across = across.reshape(3, rank, -1)
    readers = np.hstack([*whitener @ across])
    energies, axes = np.linalg.eigh(readers @ readers.T)
    # The rounding error is shared evenly between those channels and the weights that read them.
    rotation = np.linalg.qr(np.random.default_rng(0).standard_normal((rank, rank), np.float32))[0]
    change = np.linalg.solve(
        whitener, axes * energies.clip(energies.max() / 1e6) ** 0.25 @ rotation
    )
    change /= np.abs(between @ change).max(axis=0)
    return as_int8_holds(down @ change), (np.linalg.inv(change) @ across).reshape(3 * rank, -1)


def _fit_through_relu(
    between: Array, responses: Array, start: Array, prior: Array
) -> tuple[Array, Array]:
    """Where the ReLU gives zero either way, an error costs nothing."""
    prior = np.kron(np.eye(3, dtype=np.float32), prior)
    inverse = np.linalg.inv(between.T @ between + prior)
    wanted, across, bias = responses.clip(0), start, responses.mean(axis=0)
    for _ in range(_RELU_STEPS):
        found = between @ across + bias
        errors = (wanted - found) * ((responses > 0) | (found > 0))
        # Errors that the ReLU hides make a whole step too timid.
        across = across + 1.5 * inverse @ (between.T @ errors - prior @ (across - start))
        bias = bias + 1.5 * errors.mean(axis=0)
    # Pooling averages errors away, unless they lean to one side.
    across = as_int8_holds(across)
    found, mean = between @ across, wanted.mean(axis=0)
    for _ in range(4):
        passed = (found + bias).clip(0)
        bias += (mean - passed.mean(axis=0)) / (passed > 0).mean(axis=0).clip(0.01)
    return across, bias


def as_int8_holds(weights: Array, *, carry: bool = False) -> Array:
    """Round each filter, along the last axis, so that what is fitted later can make up for it.

    With `carry`, each row passes its error to the next, so that their sum stays nearly exact.
    """
    steps = np.abs(weights).max(axis=tuple(range(weights.ndim - 1))).clip(1e-12) / 127
    if not carry:
        return np.rint(weights / steps) * steps
    levels = np.diff(np.rint((weights / steps).cumsum(axis=0)), axis=0, prepend=0)
    return levels.clip(-127, 127) * steps

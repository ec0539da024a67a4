"""What lies on a slide and is neither red cell nor parasite, as optical density."""

import numpy as np

from device_runtime.array_types import Array
from device_runtime.synthetic.canvas import (
    Canvas,
    Stain,
    ellipse,
    log_uniform,
    point_at,
    point_within,
    wobble,
)


def white_cell(canvas: Canvas, stain: Stain, rng: np.random.Generator) -> Array:
    """A lymphocyte with one dense nucleus, or a larger cell with a lobed one."""
    if rng.random() < 0.45:
        size = rng.uniform(1, 1.7)
        nucleus = canvas.shape(size * rng.uniform(0.75, 1) * wobble(rng, 0.05), soft=0.1)
    else:
        size = rng.uniform(1.25, 2.2)
        start, step, bend = rng.uniform(0, 7), rng.uniform(0.7, 1.5), rng.uniform(0.25, 0.55) * size
        lobes = [
            canvas.shape(
                rng.uniform(0.22, 0.42) * size * wobble(rng, 0.12),
                (bend * np.cos(start + step * lobe), bend * np.sin(start + step * lobe)),
                0.1,
            )
            for lobe in range(rng.integers(3, 6))
        ]
        nucleus = np.max(lobes, axis=0)
    body = canvas.shape(size * wobble(rng, 0.05), soft=0.15)
    blue = rng.random()
    colour = blue * stain.cytoplasm + (1 - blue) * stain.chromatin
    strength = rng.uniform(0.6, 1.4) + float(stain.haemoglobin[1]) * rng.uniform(0.5, 1.3)
    granules = 1 + canvas.texture(rng, 0.12) * rng.uniform(0.05, 0.4)
    density = body * granules * colour * strength * rng.uniform(0.03, 0.3)
    clumps = 1 + canvas.texture(rng, rng.uniform(0.12, 0.3)) * rng.uniform(0.03, 0.15)
    tint = rng.uniform(0, 0.7)
    return density + nucleus * clumps * strength * (stain.chromatin * (1 - tint) + colour * tint)


def platelet(
    canvas: Canvas, stain: Stain, rng: np.random.Generator, centre: tuple[float, float]
) -> Array:
    size = log_uniform(rng, 0.15, 0.42) * wobble(rng, 0.1) * ellipse(rng, rng.uniform(1, 1.5))
    granules = (1 + canvas.texture(rng, 0.09) * rng.uniform(0.1, 0.35)).clip(0)
    blue = rng.uniform(0, 0.6)
    colour = blue * stain.cytoplasm + (1 - blue) * stain.chromatin
    return canvas.shape(size, centre, rng.uniform(0.05, 0.2)) * granules * colour


def platelets(canvas: Canvas, stain: Stain, rng: np.random.Generator) -> Array:
    """One platelet, or now and then a clump."""
    count = 1 if rng.random() < 0.8 else int(rng.integers(2, 7))
    clump = [platelet(canvas, stain, rng, point_within(rng, 0.15 * count)) for _ in range(count)]
    return np.max(clump, axis=0) * log_uniform(rng, 0.25, 1.6)


def dirt(canvas: Canvas, stain: Stain, rng: np.random.Generator) -> Array:
    """A shadow of dust in the optics, a scratch, an unstained speck, or fine stain deposit."""
    kind = rng.integers(4)
    neutral = rng.uniform(0.75, 1.1, 3).astype(np.float32)
    centre = point_within(rng, 0.95)
    if kind == 0:
        size = rng.uniform(0.2, 0.7)
        return canvas.shape(size * wobble(rng, 0.05), centre, size * 1.6) * neutral * 0.6
    if kind == 1:
        line = rng.uniform(0.06, 0.13) * ellipse(rng, rng.uniform(7, 25))
        return canvas.shape(line, centre) * (neutral + stain.chromatin * rng.random()) * 0.5
    if kind == 2:
        size = log_uniform(rng, 0.04, 0.2)
        glint = canvas.dot(point_at(rng, size, centre), size) * rng.uniform(0, 0.5)
        return (canvas.shape(size * wobble(rng, 0.25), centre) - glint) * neutral
    specks = [canvas.dot(point_within(rng, 1), rng.uniform(0.02, 0.06)) for _ in range(4)]
    return np.max(specks[: rng.integers(1, 5)], axis=0) * stain.chromatin * 0.5

"""What the field model tells apart."""

from enum import IntEnum

from device_runtime.array_types import Array


class CellClass(IntEnum):
    """The values number the columns of a head's output."""

    HEALTHY = 0
    RING = 1
    OLDER_STAGE = 2
    WHITE_CELL = 3
    PLATELET = 4
    ARTEFACT = 5


PARASITES = [CellClass.RING, CellClass.OLDER_STAGE]
THICK_CLASSES = list(CellClass)[: CellClass.WHITE_CELL + 1]
"""A thick film has no red cells, so there the first class is all that is none of the others."""


def parasite_scores(outputs: Array) -> Array:
    """(n,) from a head's outputs: its scores as they are, or its parasite classes' sum."""
    return outputs if outputs.ndim == 1 else outputs[:, PARASITES].sum(axis=1).clip(0, 1)

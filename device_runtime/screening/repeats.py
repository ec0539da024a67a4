"""Give each cell of a slide one number, in whichever fields it is seen."""

import numpy as np

from device_runtime.array_types import Array
from device_runtime.screening.registration import FieldRegister, Pattern


class CellNumbers:
    """A cell's number is the place of its first sighting among all the sightings on the slide."""

    def __init__(self) -> None:
        self._register = FieldRegister()
        self._numbers: dict[int, Array] = {}
        self._sightings = 0

    def identify(self, pattern: Pattern) -> Array:
        """The numbers (n,) of the cells in the next field. Nothing is remembered until `add`."""
        numbers = self._sightings + np.arange(len(pattern.points))
        for overlap in reversed(self._register.overlaps(pattern)):
            numbers[overlap.mine] = self._numbers[overlap.field][overlap.theirs]
        return numbers

    def add(self, field: int, pattern: Pattern, numbers: Array) -> None:
        self._register.add(field, pattern)
        self._numbers[field] = numbers
        self._sightings += len(numbers)

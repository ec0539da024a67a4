"""Resize pictures without aliasing, by halving them first, which is far faster than INTER_AREA."""

import cv2

from device_runtime.array_types import Array


class Pyramid:
    """A picture that keeps its halves, since a field is looked at in several sizes."""

    def __init__(self, pixels: Array) -> None:
        self.pixels = pixels
        self._half: Pyramid | None = None

    @property
    def size(self) -> tuple[int, int]:
        return self.pixels.shape[1], self.pixels.shape[0]

    def at_least(self, size: tuple[float, float]) -> "Pyramid":
        """The smallest of its halves that has that width and height."""
        width, height = self.size
        if width < 2 * max(1, size[0]) or height < 2 * max(1, size[1]):
            return self
        if self._half is None:
            self._half = Pyramid(cv2.resize(self.pixels, (width // 2, height // 2)))
        return self._half.at_least(size)

    def resized(self, size: tuple[int, int]) -> Array:
        return cv2.resize(self.at_least(size).pixels, size)


def resize(pixels: Array, size: tuple[int, int]) -> Array:
    """To (width, height)."""
    return Pyramid(pixels).resized(size)

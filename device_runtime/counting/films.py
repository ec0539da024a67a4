"""The two blood films that a sample is read on."""

from enum import StrEnum, auto


class Film(StrEnum):
    THIN = auto()
    THICK = auto()

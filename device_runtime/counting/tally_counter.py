"""A thick film counted by eye, from the keys that the operator pressed."""

from enum import StrEnum

from device_runtime.counting.thick_film import FIRST_TARGET, Estimate, ThickTally, WhiteCount


class Key(StrEnum):
    """The values are stored, one letter for each press."""

    PARASITE = "p"
    GAMETOCYTE = "g"
    WHITE_CELL = "w"
    FIELD = "f"
    TOO_MANY = "m"  # A second press takes it back.
    UNDO = "u"


def standing_keys(pressed: str) -> str:
    """Those that no undo has taken back."""
    standing: list[str] = []
    for key in pressed:
        if key != Key.UNDO:
            standing.append(key)
        elif standing:
            standing.pop()
    return "".join(standing)


def tally_by_eye(pressed: str) -> ThickTally:
    keys = standing_keys(pressed)
    parasites = keys.count(Key.PARASITE)
    # The field in which the first target is reached is counted to its end.
    *before, rest = keys.split(Key.WHITE_CELL, FIRST_TARGET)
    early = "".join(before) + rest.partition(Key.FIELD)[0] if len(before) == FIRST_TARGET else keys
    return ThickTally(
        fields=keys.count(Key.FIELD),
        white=WhiteCount(checked=keys.count(Key.WHITE_CELL)),
        parasites=parasites,
        gametocytes=keys.count(Key.GAMETOCYTE),
        total=Estimate(parasites, parasites, parasites),
        early_total=early.count(Key.PARASITE),
        by_eye=True,
        called_too_many=keys.count(Key.TOO_MANY) % 2 == 1,
    )

"""What a malaria register notes beside a result. All of it is optional, and the operator's word."""

from enum import StrEnum, auto
from typing import Annotated

from msgspec import Meta, Struct

MAX_FOLLOW_UP_DAY = 365
_YEARS_IN = {"m": 1 / 12, "d": 1 / 365.25}


class Sex(StrEnum):
    FEMALE = auto()
    MALE = auto()


class Visit(StrEnum):
    FIRST = auto()
    FOLLOW_UP = auto()


class RapidTest(StrEnum):
    POSITIVE = auto()
    NEGATIVE = auto()
    INVALID = auto()


class Species(StrEnum):
    FALCIPARUM = auto()
    VIVAX = auto()
    MALARIAE = auto()
    OVALE = auto()
    KNOWLESI = auto()


class Stage(StrEnum):
    RING = auto()
    TROPHOZOITE = auto()
    SCHIZONT = auto()
    GAMETOCYTE = auto()


class AgeGroup(StrEnum):
    UNDER_5 = "under_5"
    FROM_5_TO_14 = "5_to_14"
    FROM_15 = "15_and_over"
    UNKNOWN = "age_unknown"


def years_of(age: str) -> float:
    return float(age.rstrip("md")) * _YEARS_IN.get(age[-1], 1)


class Register(Struct, frozen=True):
    """`age` is years, or months as `18m`, or days as `10d`. `follows` is an earlier sample id."""

    age: Annotated[str, Meta(pattern=r"\A[0-9]{1,5}(\.[0-9]{1,2})?[md]?\Z")] | None = None
    sex: Sex | None = None
    pregnant: bool | None = None
    visit: Visit | None = None
    follow_up_day: Annotated[int, Meta(ge=1, le=MAX_FOLLOW_UP_DAY)] | None = None
    follows: str = ""
    rapid_test: RapidTest | None = None
    species: tuple[Species, ...] = ()
    stages: tuple[Stage, ...] = ()

    @property
    def age_years(self) -> float | None:
        return None if self.age is None else years_of(self.age)

    @property
    def age_group(self) -> AgeGroup:
        if (years := self.age_years) is None:
            return AgeGroup.UNKNOWN
        if years < 5:
            return AgeGroup.UNDER_5
        return AgeGroup.FROM_5_TO_14 if years < 15 else AgeGroup.FROM_15

    @property
    def is_follow_up(self) -> bool:
        return self.visit == Visit.FOLLOW_UP or bool(self.follow_up_day or self.follows)

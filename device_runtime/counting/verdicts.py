"""What the operator can say about a cell."""

from enum import StrEnum


class Verdict(StrEnum):
    """In order of weight: where two views of one cell disagree, the earlier member stands."""

    PARASITE = "parasite"
    GAMETOCYTE = "gametocyte"
    UNSURE = "unsure"
    NOT_PARASITE = "not_parasite"

    @property
    def confirms(self) -> bool:
        return self in (Verdict.PARASITE, Verdict.GAMETOCYTE)


def by_weight(verdict: Verdict | None) -> int:
    """A sort key. An unjudged cell may still be a parasite, so it precedes a dismissed one."""
    return (*list(Verdict)[:-1], None, Verdict.NOT_PARASITE).index(verdict)

"""From the class names that people use to smearkit's kinds. An unknown name is never guessed at."""

import logging
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from device_runtime.errors import SmearkitError
from toolkit.datasets.label_formats.drawn import DrawnPicture

IGNORED = "ignored"
_CELL = "(rbc|redbloodcell|redcell|erythrocyte)"
_NAMES = {
    "uninfected": rf"{_CELL}|((un|non)(infected|parasiti[sz]ed)|healthy|normal)({_CELL}|cell)?",
    "parasitized": rf"(parasiti[sz]ed|infected)({_CELL}|cell)?|irbc|parasite",
    "uncertain": "uncertain|difficult|unsure",
    "white_cell": "wbc|white(blood)?cell|leu[ck]ocyte|(neutro|eosino|baso)phil|(lympho|mono)cyte",
    "platelet": "platelet|thrombocyte",
}
_STAGE = re.compile("(ring|trophozoite|schizont|gametocyte)(s|stage|form)?")
KINDS = (*_NAMES, IGNORED)
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Meaning:
    kind: str
    stage: str | None = None


def _plain(name: str) -> str:
    return re.sub(r"[\s_-]+", "", name.casefold())


def meaning_of(name: str) -> Meaning | None:
    if stage := _STAGE.fullmatch(_plain(name)):
        return Meaning("parasitized", stage[1])
    if _plain(name) == IGNORED:
        return Meaning(IGNORED)
    known = (kind for kind, names in _NAMES.items() if re.fullmatch(f"({names})s?", _plain(name)))
    return next(map(Meaning, known), None)


def read_classes(
    drawn: Sequence[DrawnPicture], given: Mapping[str, Meaning], source: object
) -> dict[str, Meaning]:
    """The meaning of each name that a box has. What the user has `given` comes first."""
    counts = Counter(box.name for picture in drawn for box in picture.boxes)
    own = {_plain(name): meaning for name, meaning in given.items()}
    meanings = {name: m for name in counts if (m := own.get(_plain(name)) or meaning_of(name))}
    if unknown := [name for name in counts if name not in meanings]:
        raise SmearkitError(
            f"{source}: unknown classes: {', '.join(map(repr, unknown))}. Say what each is with "
            f"--class NAME=KIND, where KIND is one of {', '.join(KINDS)}"
        )
    for name, count in counts.most_common():
        _log.info("%s: %r is read as %s (%d boxes)", source, name, meanings[name].kind, count)
    return meanings

"""The results and counts in a reference table's cells, as people write them."""

import re
import unicodedata
from collections.abc import Iterable

from toolkit.batch.sheets import Cell

_SPECIES = r"(p|plasmodium)? ?(falciparum|vivax|ovale|malariae|knowlesi)|p ?[fvomk]|mixed"
_POSITIVE = re.compile(
    rf"pos(itive|itivo|itiva|itif|itiv)?|\++(ve)?|[1-4]\+|y|yes|true|1|infected|parasiti[sz]ed"
    rf"|detected|present|{_SPECIES}"
)
_NEGATIVE = re.compile(
    r"neg(ative|ativo|ativa|atif|ativ)?|-ve|n|no|false|0|uninfected|not (infected|detected)|absent"
    r"|nm?ps|(no (malaria )?parasites?|none) (seen|found)"
)
_MISSING = re.compile(r"|n/?a|#n/a|nan|null|none|nd|not done|unknown|\?|-+")
_UNIT = re.compile(r"%|(p|parasites?)?(/|per)([uμ]l|mm3)$")
_GROUPED = r"[1-9][0-9]{{0,2}}({0}[0-9]{{2,3}})*{0}[0-9]{{3}}"


def plain(cell: Cell) -> str:
    """Without case, accents, invisible marks or spare spaces."""
    text = f"{cell:.15g}" if isinstance(cell, float) else cell
    letters = unicodedata.normalize("NFKD", text.casefold())
    kept = "".join(c for c in letters if unicodedata.category(c) not in ("Mn", "Cf"))
    return " ".join(re.sub("[\u2010-\u2015\u2212]", "-", kept).split())


def read_result(cell: Cell, *, dash_is_negative: bool) -> bool | None:
    """None for a blank. Raises `ValueError` for a word that is not known."""
    text = " ".join(re.sub(r"(?<=[01])[.,]0+$|\.", " ", plain(cell)).split())
    if text == "-" and dash_is_negative:
        return False
    if _MISSING.fullmatch(text):
        return None
    if _POSITIVE.fullmatch(text) or _NEGATIVE.fullmatch(text):
        return bool(_POSITIVE.fullmatch(text))
    raise ValueError("write positive or negative")


def _digits(cell: str) -> str:
    return _UNIT.sub("", re.sub(r"[\s'’]", "", plain(cell)))


def _as_number(text: str, decimal: str) -> float | None:
    grouped = _GROUPED.format("," if decimal == "." else r"\.")
    if not re.fullmatch(
        rf"(?=.?[0-9])({grouped}|[0-9]*)([{decimal}][0-9]*)?(e[-+]?[0-9]{{1,2}})?", text
    ):
        return None
    return float(re.sub(rf"[^0-9e+\-{decimal}]", "", text).replace(",", "."))


def decimal_marks(column: Iterable[Cell]) -> str:
    """The marks that fit every number in the column: one, or both where nothing tells."""
    texts = [_digits(cell) for cell in column if isinstance(cell, str)]
    numbers = [text for text in texts if any(_as_number(text, m) is not None for m in ".,")]
    return "".join(m for m in ".," if all(_as_number(n, m) is not None for n in numbers)) or ".,"


def read_count(cell: Cell, marks: str, most: float, *, comma_groups: bool) -> float | None:
    """None for a blank. Raises `ValueError` unless it has exactly one meaning from 0 to `most`."""
    if isinstance(cell, float):
        meanings = {cell}
    elif _MISSING.fullmatch(text := plain(cell)):
        return None
    elif _NEGATIVE.fullmatch(text):
        return 0
    else:
        digits = _digits(cell)
        marks = "." if comma_groups and re.fullmatch(_GROUPED.format(","), digits) else marks
        meanings = {value for m in marks if (value := _as_number(digits, m)) is not None}
    possible = sorted(value for value in meanings if 0 <= value <= most)
    if len(possible) > 1:
        raise ValueError("it may mean {:g} or {:g}; write it with no separator".format(*possible))
    if not possible:
        raise ValueError(f"write a number from 0 to {most:,}")
    return possible[0]

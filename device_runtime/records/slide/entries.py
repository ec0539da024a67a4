"""Read what the operator types about a slide, and decide what time it is."""

import re
import unicodedata
from collections.abc import Callable, Mapping
from datetime import datetime
from enum import StrEnum
from functools import partial
from typing import Any

from device_runtime.counting.films import Film
from device_runtime.counting.register import (
    MAX_FOLLOW_UP_DAY,
    RapidTest,
    Sex,
    Species,
    Stage,
    Visit,
    years_of,
)
from device_runtime.counting.thick_film import WHITE_CELL_RANGE
from device_runtime.counting.thin_film import AIM_RANGE, RED_CELL_RANGE
from device_runtime.errors import SmearkitError
from device_runtime.records.slide.search import folded
from device_runtime.records.store.rows import SlideEntry
from device_runtime.reports.languages import _
from device_runtime.reports.register_wording import label
from device_runtime.system.machine import clock_is_synchronised

_LIMITS = {"notes": 1000, "reason": 300, "red_cells": 40, "white_cells": 40, "age": 40}
_PER_UL = r"(/([uμ]?l|mm3))?$"
_MILLIONS = rf"(m|millions?|[x×*]10\^?(6|12))?{_PER_UL}"
_THOUSANDS = rf"(k|g|cells|[x×*]10\^?[39])?{_PER_UL}"
_AGE_UNITS = {
    "": "|y|yr|yrs|year|years|a|an|ans|ano|anos|mwaka|miaka",
    "m": "m|mo|month|months|mois|mes|meses|mwezi|miezi",
    "d": "d|day|days|j|jour|jours|dia|dias|siku",
}
_OLDEST = 120
_YES_OR_NO = {"true": True, "false": False}


def read_entry(form: Mapping[str, Any]) -> SlideEntry:
    values = read_values({name: form.get(name) for name in FORM_NAMES})
    values["film"] = SlideEntry.film_for(values["film"], by_eye=values["by_eye"])
    require_consistent(values)
    return SlideEntry.of(values)


def read_values(form: Mapping[str, Any]) -> dict[str, Any]:
    """Those of the start form's values that are given, under the names that the records use."""
    if unknown := sorted(form.keys() - _READERS.keys()):
        raise SmearkitError(_("The start form has no value named {name}.", name=ascii(unknown[0])))
    values = {name: _READERS[name](name, given) for name, given in form.items()}
    if values.get("sample_id") == "":
        raise SmearkitError(_("Give the sample id."))
    for name in values.keys() & {"red_cells", "white_cells"}:
        values[f"{name}_per_ul"] = values.pop(name)
    return values


def require_consistent(values: Mapping[str, Any]) -> None:
    if values["pregnant"] and values["sex"] == Sex.MALE:
        raise SmearkitError(_("The patient is given as male and pregnant. Check both."))
    if values["visit"] == Visit.FIRST and (values["follow_up_day"] or values["follows"]):
        raise SmearkitError(_("A first visit has no follow-up day and no earlier sample."))


def read_text(name: str, given: Any) -> str:
    text, limit = given or "", _LIMITS.get(name, 80)
    if not isinstance(text, str) or len(text) > limit:
        raise SmearkitError(
            _("{name}: give text of up to {limit} characters.", name=label(name), limit=limit)
        )
    kept = (c for c in text if c in "\n\t" or unicodedata.category(c) not in ("Cc", "Cs"))
    return unicodedata.normalize("NFC", "".join(kept)).strip()


def _number_as_text(name: str, given: Any) -> str:
    return read_text(name, str(given) if type(given) in (int, float) else given)


def _blood_count(text: str, units: str, scale: float, plausible: tuple[int, int]) -> float | None:
    """The `plausible` range is narrow enough that no spelling has two meanings within it."""
    compact = re.sub(r"[\s'’\u066c]", "", unicodedata.normalize("NFKC", text)).lower()
    number = re.sub(units, "", compact).replace("\u066b", ".").replace("·", ".")
    readings = []
    if re.fullmatch(r"\d*[.,]?\d+", number):
        readings.append(float(number.replace(",", ".")) * scale)
    if re.fullmatch(r"\d+|\d{1,2}([.,]\d{2,3})?[.,]\d{3}|\d{3}[.,]\d{3}", number):
        readings.append(float(re.sub("[.,]", "", number)))
    return next((float(round(x)) for x in readings if plausible[0] <= x <= plausible[1]), None)


def parse_white_cells(text: str) -> float | None:
    """Cells per µL, from the whole number ("7.500") or thousands ("7,5"). Blank is None."""
    if not text.strip():
        return None
    if count := _blood_count(text, _THOUSANDS, 1e3, WHITE_CELL_RANGE):
        return count
    raise SmearkitError(
        _(
            "The white-cell count “{text}” is not understood. Give cells per µL, from 500 to "
            "99000, or thousands, such as 7.5.",
            text=text,
        )
    )


def parse_red_cells(text: str) -> float | None:
    """Cells per µL, from millions ("4,5") or the whole number ("4.500.000"). Blank is None."""
    if not text.strip():
        return None
    if count := _blood_count(text, _MILLIONS, 1e6, RED_CELL_RANGE):
        return count
    raise SmearkitError(
        _(
            "The red-cell count “{text}” is not understood. Give millions per µL, from 0.5 to 10, "
            "such as 4.5.",
            text=text,
        )
    )


def parse_age(text: str) -> str | None:
    """As `Register.age` has it, from "4", "1,5 ans", "18m", "miezi 18" or "10 days"."""
    if not text:
        return None
    if match := re.fullmatch(r"([a-z]*) ?(\d{1,4}(?:[.,]\d{1,2})?) ?([a-z]*)\.?", folded(text)):
        amount = float(match[2].replace(",", "."))
        for unit, words in _AGE_UNITS.items():
            age = f"{amount:g}{unit}"
            if match[1] + match[3] in words.split("|") and years_of(age) <= _OLDEST:
                return age
    raise SmearkitError(
        _("The age “{text}” is not understood. Give years, or months as 18m.", text=text)
    )


def _follow_up_day(name: str, given: Any) -> int | None:
    if not (text := _number_as_text(name, given)):
        return None
    if text.isdecimal() and 1 <= int(text) <= MAX_FOLLOW_UP_DAY:
        return int(text)
    raise SmearkitError(
        _("The follow-up day is a whole number from 1 to {last}.", last=MAX_FOLLOW_UP_DAY)
    )


def _density_to_exclude(name: str, given: Any) -> float | None:
    if not (text := _number_as_text(name, given)):
        return None
    least, most = AIM_RANGE
    if type(given) in (int, float):
        density = float(given) if least <= given <= most else None
    else:
        density = _blood_count(text, _PER_UL, 0, AIM_RANGE)
    if density:
        return density
    raise SmearkitError(
        _(
            "The density to exclude is a whole number per µL, from {least} to {most}.",
            least=least,
            most=most,
        )
    )


def _one_of(choices: Mapping[str, Any], name: str, given: Any) -> Any:
    if given is None or given == "":
        return None
    if (key := str(given).strip().lower()) not in choices:
        raise SmearkitError(
            _("{name}: choose from {choices}.", name=label(name), choices=", ".join(choices))
        )
    return choices[key]


def _choices(kind: type[StrEnum]) -> dict[str, StrEnum]:
    return {member.value: member for member in kind}


def _some_of(kind: type[StrEnum], name: str, given: Any) -> tuple[StrEnum, ...]:
    named = given if isinstance(given, list) else [given]
    chosen = {_one_of(_choices(kind), name, one) for one in named}
    return tuple(member for member in kind if member in chosen)


_READERS: dict[str, Callable[[str, Any], Any]] = {
    "sample_id": read_text,
    "operator": read_text,
    "notes": read_text,
    "red_cells": lambda name, given: parse_red_cells(_number_as_text(name, given)),
    "white_cells": lambda name, given: parse_white_cells(_number_as_text(name, given)),
    "exclude_per_ul": _density_to_exclude,
    "film": partial(_one_of, _choices(Film)),
    "by_eye": lambda name, given: bool(_one_of(_YES_OR_NO, name, given)),
    "age": lambda name, given: parse_age(_number_as_text(name, given)),
    "sex": partial(_one_of, _choices(Sex)),
    "pregnant": partial(_one_of, _YES_OR_NO),
    "visit": partial(_one_of, _choices(Visit)),
    "follow_up_day": _follow_up_day,
    "follows": read_text,
    "rapid_test": partial(_one_of, _choices(RapidTest)),
    "species": partial(_some_of, Species),
    "stages": partial(_some_of, Stage),
}
FORM_NAMES = tuple(_READERS)


def moment(browser_time: str | None = None) -> tuple[str, str]:
    """The time with its UTC offset, and its source. Most Pis have no clock that runs when off."""
    try:
        browser = datetime.fromisoformat(browser_time or "")
    except ValueError:
        browser = None
    trusted = clock_is_synchronised()
    if browser and browser.tzinfo and not trusted:
        return browser.isoformat(timespec="seconds"), "browser"
    now = datetime.now().astimezone(browser.tzinfo if browser else None)
    return now.isoformat(timespec="seconds"), "station" if trusted else "station, unverified"

"""Read what the operator types when starting a slide, and decide what time it is."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Self

from device_runtime.counting.thin_film import RED_CELL_RANGE
from device_runtime.errors import SmearkitError
from device_runtime.system.machine import clock_is_synchronised

_LIMITS = {"sample_id": 80, "operator": 80, "notes": 1000, "red_cells": 40}
_UNIT = re.compile(r"(m|millions?|[x×*]10\^?(6|12))?(/([uμ]?l|mm3))?$")


@dataclass(frozen=True)
class SlideEntry:
    sample_id: str
    operator: str = ""
    notes: str = ""
    red_cells_per_ul: float | None = None

    @classmethod
    def from_form(cls, form: Mapping[str, Any]) -> Self:
        texts = {}
        for name, limit in _LIMITS.items():
            text = form.get(name) or ""
            if not isinstance(text, str) or len(text) > limit:
                raise SmearkitError(
                    f"The {name.replace('_', ' ')} must be text of up to {limit} characters."
                )
            kept = (c for c in text if c in "\n\t" or unicodedata.category(c) not in ("Cc", "Cs"))
            texts[name] = unicodedata.normalize("NFC", "".join(kept)).strip()
        if not texts["sample_id"]:
            raise SmearkitError("Give the sample id.")
        red_cells = parse_red_cells(texts.pop("red_cells"))
        return cls(**texts, red_cells_per_ul=red_cells)


def parse_red_cells(text: str) -> float | None:
    """Cells per µL, from millions ("4,5") or the whole number ("4.500.000"). Blank is None.

    The plausible range is narrow enough that no spelling has two meanings within it.
    """
    if not text.strip():
        return None
    compact = re.sub(r"[\s'’\u066c]", "", unicodedata.normalize("NFKC", text)).lower()
    number = _UNIT.sub("", compact).replace("\u066b", ".").replace("·", ".")
    readings = []
    if re.fullmatch(r"\d*[.,]?\d+", number):
        readings.append(float(number.replace(",", ".")) * 1e6)
    if re.fullmatch(r"\d+|\d{1,2}([.,]\d{2,3})?[.,]\d{3}|\d{3}[.,]\d{3}", number):
        readings.append(float(re.sub("[.,]", "", number)))
    for count in readings:
        if RED_CELL_RANGE[0] <= count <= RED_CELL_RANGE[1]:
            return round(count)
    raise SmearkitError(
        f"The red-cell count “{text}” is not understood. Give millions per µL, from 0.5 to 10, "
        "such as 4.5."
    )


def moment(browser_time: str | None) -> tuple[str, str]:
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

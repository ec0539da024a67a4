"""A slide's fields as `screen` lists them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import asdict

from device_runtime.errors import SmearkitError
from device_runtime.reports.rejections import word_rejection
from device_runtime.reports.slide_wording import WORDING
from device_runtime.screening.summary import FieldSummary


def field_json(field: FieldSummary, film: str) -> dict[str, Any]:
    return {
        "file": field.file,
        "accepted": field.reason is None,
        "reason": field.reason and word_rejection(field.reason),
        "reason_code": field.reason and field.reason.reason,
        **({"repeat_of": field.repeat_of} if field.repeat_of else {}),
        **({"clarity": asdict(field.clarity)} if field.clarity else {}),
        **({"sharp_share": round(field.sharp_share, 2)} if field.sharp_share < 1 else {}),
        **WORDING[film].field_json(field),
    }


def field_counts(field: FieldSummary, film: str) -> str:
    counts = WORDING[film].field_counts(field)
    repeats = field.repeats.sum() + field.white_repeats.sum()
    if field.sharp_share < 1:
        counts += f" in the {field.sharp_share:.0%} of it that is sharp"
    return f"{counts}; {repeats} more are counted in another picture" if repeats else counts


def field_line(field: FieldSummary, film: str) -> str:
    if field.reason:
        return f"{field.file}: not counted: {word_rejection(field.reason)}"
    return f"{field.file}: {field_counts(field, film)}"


def require_readable(fields: Sequence[FieldSummary]) -> None:
    """A slide with no readable picture has no result, not even "too few cells"."""
    if (first := fields[0].reason) and not any(field.readable for field in fields):
        others = f" (nor can the other {len(fields) - 1} be read)" if len(fields) > 1 else ""
        raise SmearkitError(f"{fields[0].file}: {word_rejection(first)}{others}")


def skipped_line(path: Path) -> str:
    return f"{path}: skipped: {'a subfolder' if path.is_dir() else 'not a picture'}"

"""Reading a request, and the forms of answer that several screens share."""

from datetime import date
from typing import Annotated, Any, TypeAlias, TypeVar

import msgspec
from flask import Response, request

from device_runtime.counting.verdicts import Verdict
from device_runtime.errors import SmearkitError
from device_runtime.records.slide.entries import moment, read_text
from device_runtime.records.slide.marks import Seen
from device_runtime.records.store.changes import Stamp
from device_runtime.records.store.rows import Field, Mark
from device_runtime.reports.languages import _
from device_runtime.reports.rejections import word_rejection

MAX_UPLOAD_BYTES = 40_000_000
MAX_FORM_BYTES = 20_000
MAX_ID = 10**12
ID = f"int(max={MAX_ID})"
SentId = Annotated[int, msgspec.Meta(ge=0, le=MAX_ID)]
Json: TypeAlias = dict[str, Any]
Value = TypeVar("Value")


def form() -> Json:
    try:
        values = request.get_json()
    except RecursionError:
        values = None
    if not isinstance(values, dict):
        raise SmearkitError(_("The request is not a JSON object."))
    return values


def sent(name: str, kind: type[Value]) -> Value:
    """One value of the request's JSON object."""
    try:
        return msgspec.convert(form().get(name), kind, str_keys=True)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise SmearkitError(
            _("The request lacks a proper {name}: {cause}.", name=name, cause=error)
        ) from error


def _optional_form() -> Json:
    """For a request that needs no body."""
    return form() if request.is_json and request.get_data() else {}


def seen_values() -> Json | None:
    """What the sender had before it when it decided on this change, if it says."""
    return sent("seen", dict[str, Any]) if "seen" in _optional_form() else None


def seen_verdicts() -> Seen | None:
    return sent("seen", dict[int, Verdict | None]) if "seen" in _optional_form() else None


def asked_text(name: str) -> str:
    return request.args.get(name, "")[:200]


def asked_day(name: str) -> date | None:
    try:
        return date.fromisoformat(text) if (text := asked_text(name)) else None
    except ValueError as error:
        raise SmearkitError(_("Give the date as YYYY-MM-DD.")) from error


def now() -> tuple[str, str]:
    """A link cannot send a header, so a download gives the browser's time in its query."""
    return moment(request.headers.get("X-Browser-Time") or request.args.get("time"))


def stamp() -> Stamp:
    values = _optional_form()
    return Stamp(now()[0], *(read_text(name, values.get(name)) for name in ("by", "reason")))


def jpeg(content: bytes) -> Response:
    return Response(content, mimetype="image/jpeg")


def field_json(field: Field) -> Json:
    row, rejection = msgspec.to_builtins(field), field.rejection
    del row["rejection"], row["file_sha256"], row["uid"], row["thick"]
    row["reason"] = rejection and word_rejection(rejection)
    return row | field.white_cell_figures | {"reason_code": rejection and rejection.reason}


def mark_json(mark: Mark) -> Json:
    return msgspec.to_builtins(mark)

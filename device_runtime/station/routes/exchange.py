"""Reading a request, and the forms of answer that several screens share."""

from typing import Any, TypeAlias, TypeVar

import msgspec
from flask import Response, request

from device_runtime.errors import SmearkitError
from device_runtime.records.entries import moment
from device_runtime.records.rows import Field, Mark
from device_runtime.reports.rejections import word_rejection

MAX_UPLOAD_BYTES = 40_000_000
MAX_FORM_BYTES = 20_000
MAX_ID = 10**12
ID = f"int(max={MAX_ID})"
Json: TypeAlias = dict[str, Any]
Value = TypeVar("Value")


def form() -> Json:
    try:
        values = request.get_json()
    except RecursionError:
        values = None
    if not isinstance(values, dict):
        raise SmearkitError("The request is not a JSON object.")
    return values


def sent(name: str, kind: type[Value]) -> Value:
    """One value of the request's JSON object."""
    try:
        return msgspec.convert(form().get(name), kind, str_keys=True)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise SmearkitError(f"The request lacks a proper {name}: {error}.") from error


def now() -> tuple[str, str]:
    return moment(request.headers.get("X-Browser-Time"))


def jpeg(content: bytes) -> Response:
    return Response(content, mimetype="image/jpeg")


def field_json(field: Field) -> Json:
    row, rejection = msgspec.to_builtins(field), field.rejection
    del row["rejection"], row["file_sha256"]
    return row | {
        "reason": rejection and word_rejection(rejection),
        "reason_code": rejection and rejection.reason,
    }


def mark_json(mark: Mark) -> Json:
    return msgspec.to_builtins(mark)

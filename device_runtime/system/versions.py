"""Read a stored JSON document that says which version of its format it has."""

from typing import TypeVar

import msgspec

from device_runtime.errors import SmearkitError

Document = TypeVar("Document")


class NewerFormatError(SmearkitError):
    """Raised for a file that a later smearkit wrote."""


class _Header(msgspec.Struct):
    format_version: int


def decode_versioned(content: bytes, kind: type[Document], newest: int, name: str) -> Document:
    """Raises `NewerFormatError`, whose message starts with `name`, or `msgspec.DecodeError`."""
    if (version := msgspec.json.decode(content, type=_Header).format_version) > newest:
        raise NewerFormatError(
            f"{name} has a newer format (version {version}) than this smearkit reads ({newest}); "
            "update smearkit"
        )
    return msgspec.json.decode(content, type=kind)


def encode_indented(document: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(document), indent=1)

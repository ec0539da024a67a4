"""Which bundle a card gets. A laboratory's own is never replaced unasked."""

import zipfile
from collections.abc import Iterator
from pathlib import Path

from device_runtime.errors import BundleError
from device_runtime.model.bundle import load_bundle
from export.flashing.boot_partition import CardError


def own_bundle(on_card: Path, default: Path) -> Path | None:
    """`on_card`, unless it is missing, or only the default of this release or of the card's."""
    if not on_card.exists():
        return None
    content = on_card.read_bytes()
    if content == default.read_bytes() or content in _shipped(on_card.parent, default.name):
        return None
    try:
        load_bundle(on_card)
    except BundleError as error:
        raise CardError(
            f"{error}. It may be the laboratory's own, so name a sound copy of it, "
            "or delete it to get the default"
        ) from error
    return on_card


def _shipped(payload: Path, name: str) -> Iterator[bytes]:
    """Each release carries its default bundles in its wheel."""
    for path in payload.glob("wheels/smearkit-*.whl"):
        try:
            with zipfile.ZipFile(path) as wheel:
                yield from (wheel.read(m) for m in wheel.namelist() if m.endswith(f"/{name}"))
        except zipfile.BadZipFile:
            continue  # It is about to be replaced, and the bundle then counts as the card's own.

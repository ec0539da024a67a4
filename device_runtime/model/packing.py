"""Write a bundle's zip."""

import hashlib
import io
import zipfile

import msgspec
import numpy as np

from device_runtime.array_types import Array
from device_runtime.model.bundle import MANIFEST, SEAL
from device_runtime.model.manifest import Manifest
from device_runtime.model.scoring import Scorer
from device_runtime.system.versions import encode_indented


def pack(manifest: Manifest, members: dict[str, bytes]) -> bytes:
    """Zip the members with their checksums."""
    digests = {name: hashlib.sha256(content).hexdigest() for name, content in members.items()}
    return seal(encode_indented(msgspec.structs.replace(manifest, sha256=digests)), members)


def seal(manifest: bytes, members: dict[str, bytes]) -> bytes:
    """The same contents always give the same bytes."""
    identity = hashlib.sha256(manifest).hexdigest().encode()
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in {MANIFEST: manifest, SEAL: identity, **members}.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = 0o644 << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return file.getvalue()


def self_test(scorer: Scorer, cells: Array) -> bytes:
    """The member from which the loader checks that these cells still get their scores."""
    file = io.BytesIO()
    np.savez(file, cells=cells, scores=scorer(list(cells)))
    return file.getvalue()

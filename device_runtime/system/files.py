"""Where smearkit keeps its files, and how it writes one without risk from a power cut."""

import hashlib
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, Self

import platformdirs


@dataclass(frozen=True)
class FileIdentity:
    """The hash knows a file again under any name."""

    name: str | None
    sha256: str | None

    @classmethod
    def of(cls, name: str | None, content: bytes) -> Self:
        printable = name and name.encode(errors="replace").decode()  # It need not be Unicode.
        return cls(printable, hashlib.sha256(content).hexdigest())


def data_dir() -> Path:
    """Folder for calibrations and records. `SMEARKIT_DATA_DIR` overrides it."""
    return Path(os.environ.get("SMEARKIT_DATA_DIR") or platformdirs.user_data_dir("smearkit"))


def cache_dir() -> Path:
    """Folder for whatever can be fetched or computed again. `SMEARKIT_CACHE_DIR` overrides it."""
    return Path(os.environ.get("SMEARKIT_CACHE_DIR") or platformdirs.user_cache_dir("smearkit"))


def write_atomically(path: Path, content: bytes, *, private: bool = False) -> None:
    with replacing(path, private=private) as file:
        file.write(content)


@contextmanager
def replacing(path: Path, *, private: bool = False) -> Iterator[BinaryIO]:
    """Leave `path` with its old content or the new, never a part. `private` means owner only."""
    path.parent.mkdir(parents=True, exist_ok=True, mode=0o700 if private else 0o777)
    draft = path.with_name(f".{secrets.token_hex(6)}.part")
    mode = 0o600 if private else 0o666
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        draft.unlink(missing_ok=True)
    if os.name == "posix":  # The rename itself lasts only once its folder is on the disk.
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)

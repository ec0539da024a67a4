"""The versions of the C and C++ libraries that wheels need, and those that the Pi has.

The self-test alone would miss a library that is loaded only for a rare kind of picture.
"""

import re
from collections.abc import Iterable

from . import InstallError
from .pi import Pi

_LIBRARY_OF = {"GLIBC": "libc.so.6", "GLIBCXX": "libstdc++.so.6", "CXXABI": "libstdc++.so.6"}
_SYMBOL_VERSION = re.compile(rb"\0((?:GLIBC|GLIBCXX|CXXABI)_[0-9]+(?:\.[0-9]+)+)(?=\0)")


def versions_in(library: bytes) -> set[str]:
    """The symbol versions, such as GLIBC_2.34, that it offers or asks for."""
    return {version.decode() for version in _SYMBOL_VERSION.findall(library)}


def _parts(version: str) -> tuple[str, list[int]]:
    family, _, numbers = version.partition("_")
    return family, [int(number) for number in numbers.split(".")]


def newest(versions: Iterable[str]) -> list[str]:
    """One of each family."""
    return list({_parts(version)[0]: version for version in sorted(versions, key=_parts)}.values())


def require_libraries(pi: Pi, needs: Iterable[str]) -> None:
    for needed in needs:
        family = _parts(needed)[0]
        name = _LIBRARY_OF[family]
        offered = [
            version
            for path in pi.root.glob(f"usr/lib/aarch64-linux-gnu/{name}")
            for version in newest(versions_in(path.read_bytes()))
            if _parts(version)[0] == family
        ]
        if not offered or _parts(offered[0]) < _parts(needed):
            raise InstallError(
                f"it needs {needed} from {name}, and this Pi has {(offered or ['none'])[0]}; "
                "write a newer Raspberry Pi OS to the card"
            )

"""Recognise the boot partition of 64-bit Raspberry Pi OS, and which release it belongs to."""

import re
from pathlib import Path

from device_runtime.errors import SmearkitError

PYTHON_OF = {"bookworm": "3.11", "trixie": "3.13"}
_FIRST_BOOKWORM, _FIRST_TRIXIE = "2023-10", "2025-10"
_MAX_TEXT_BYTES = 1_000_000


class CardError(SmearkitError):
    """Raised when a folder is no usable boot partition, or does not keep what is written to it."""


def read_text(path: Path) -> str:
    """With Unix line ends, which the Pi needs. A missing file is empty."""
    if not path.exists():
        return ""
    if path.stat().st_size > _MAX_TEXT_BYTES:
        raise CardError(
            f"{path}: over {_MAX_TEXT_BYTES // 10**6} MB, too large for a settings file"
        )
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise CardError(f"{path}: not UTF-8 text; save it as UTF-8") from error


def check_boot_partition(boot: Path) -> None:
    if not boot.is_dir():
        raise CardError(
            f"{boot}: not a folder; name the folder where the card's `bootfs` is mounted"
        )
    for name in ("config.txt", "cmdline.txt"):
        if not (boot / name).is_file():
            raise CardError(f"{boot}: not a Raspberry Pi boot partition; it has no {name}")
    # 32-bit images carry kernel8.img too, so its presence proves nothing.
    has_32_bit = any((boot / f"kernel{end}.img").exists() for end in ("", "7", "7l"))
    if has_32_bit or re.search(r"(?m)^\s*arm_64bit\s*=\s*0", read_text(boot / "config.txt")):
        raise CardError(f"{boot}: this is a 32-bit image; write 64-bit Raspberry Pi OS with Imager")
    if not any((boot / name).exists() for name in ("kernel8.img", "kernel_2712.img")):
        raise CardError(
            f"{boot}: not a 64-bit Raspberry Pi OS boot partition; it has no kernel8.img"
        )
    if not any(token.startswith("root=") for token in read_text(boot / "cmdline.txt").split()):
        raise CardError(f"{boot / 'cmdline.txt'}: names no root file system; write the card again")


def is_lite(boot: Path) -> bool:
    """`issue.txt` ends with pi-gen's last stage, and the desktop comes after the second."""
    return bool(re.search(r"\bstage[0-2]\s*$", read_text(boot / "issue.txt")))


def possible_releases(boot: Path) -> list[str]:
    """The card's release, or both where the signs are missing or disagree.

    The partition does not name it, and Bookworm images are still issued after Trixie's first.
    """
    issue, tokens = read_text(boot / "issue.txt"), read_text(boot / "cmdline.txt").split()
    signs = set()
    if month := re.search(r"[0-9]{4}-[0-9]{2}", issue):
        if month[0] < _FIRST_BOOKWORM:
            raise CardError(
                f"{boot}: this image, of {month[0]}, is older than Bookworm; write a new one"
            )
        if month[0] < _FIRST_TRIXIE:
            signs.add("bookworm")
    if any(token.startswith("init=") and token.endswith("/firstboot") for token in tokens):
        signs.add("bookworm")
    if "resize" in tokens or (boot / "meta-data").exists():
        signs.add("trixie")
    return sorted(signs or PYTHON_OF)

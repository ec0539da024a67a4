"""The installer's steps at every boot."""

import os
from pathlib import Path

from .pi import Pi
from .records_guard import RecordsGuard
from .releases import install_release, remove_unused
from .services import configure, create_account


def _update(pi: Pi) -> None:
    guard = RecordsGuard(pi)
    guard.settle()  # If this fails, no new trial may start and replace the note.
    try:
        install_release(pi)
    except Exception:
        guard.settle()
        raise
    guard.settle()


def run(pi: Pi) -> None:
    pi.shorten_log()
    notice = ""
    for step in (create_account, _update, remove_unused, configure):
        try:
            step(pi)
        except Exception as error:  # Whatever it was, the current release must still start.
            notice = f"The update failed, and the earlier version is still in use: {error}"
            pi.log(f"FAILED: {notice if pi.current.exists() else error}")
    pi.write(pi.home / "notice.txt", notice)
    if pi.current.exists():
        pi.write(pi.payload / "installed.txt", f"{pi.current.resolve().name}\n")


def main() -> None:
    os.umask(0o022)
    run(Pi(Path("/")))

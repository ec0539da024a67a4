"""The installer's steps at every boot."""

import os
from pathlib import Path

from .pi import Pi
from .records_guard import RecordsGuard
from .releases import install_release, remove_unused
from .services import configure, create_account, keep_journal

_UPDATE_FAILED = "The update failed, and the earlier version is still in use"
_SET_UP_FAILED = "The Pi's settings could not all be changed"
# Never the station's own output, which could name a patient, nor NetworkManager's.
_SHARED_JOURNAL = (
    *("_TRANSPORT=kernel", *(f"PRIORITY={level}" for level in range(5))),
    *("+", "_SYSTEMD_UNIT=smearkit-hotspot.service"),
    *("+", "_PID=1", "UNIT=smearkit.service", "UNIT=smearkit-hotspot.service"),
)


def _update(pi: Pi) -> None:
    guard = RecordsGuard(pi)
    guard.settle()  # If this fails, no new trial may start and replace the note.
    try:
        install_release(pi)
    except Exception:
        guard.settle()
        raise
    guard.settle()


def _share_logs(pi: Pi) -> None:
    """For the station's health report: it can read neither the journal nor the boot partition."""
    log = pi.payload / "install.log"
    pi.write(pi.home / "install.log", log.read_text("utf-8", "replace") if log.exists() else "")
    options = ("--quiet", "--no-pager", "--no-hostname", "--lines=300")
    pi.write(pi.home / "system.log", pi.ask("journalctl", *options, *_SHARED_JOURNAL))


def run(pi: Pi) -> None:
    pi.shorten_log()
    notice = ""
    for step in (keep_journal, create_account, _update, remove_unused, configure):
        try:
            step(pi)
        except Exception as error:  # Whatever it was, the current release must still start.
            notice = f"{_UPDATE_FAILED if step is _update else _SET_UP_FAILED}: {error}"
            pi.log(f"FAILED: {notice if pi.current.exists() else error}")
    pi.write(pi.home / "notice.txt", notice)
    if pi.current.exists():
        pi.write(pi.payload / "installed.txt", f"{pi.current.resolve().name}\n")
    _share_logs(pi)


def main() -> None:
    os.umask(0o022)
    run(Pi(Path("/")))

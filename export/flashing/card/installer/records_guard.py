"""Give the old release its records back if the new one migrated them and then failed.

Before it migrates, the station copies the records to `records.v<version>.sqlite`, and it deletes
that copy after its first answer. A second link to the same file keeps it until the switch, and
needs no room on the card. A note on the disk lets the next boot finish after a power cut.
"""

import json
import os
from pathlib import Path

from .pi import Pi

_USER_VERSION = slice(60, 64)  # In SQLite's header. Opening the file with SQLite could write to it.


class RecordsGuard:
    def __init__(self, pi: Pi) -> None:
        self._pi = pi
        self._note = pi.home / "on-trial.json"
        self._records = pi.data / "records.sqlite"
        self._held = pi.data / "records.before-update"

    def begin(self, release: Path) -> None:
        """Call before `release` first opens the records."""
        version = self._version()
        for stale in self._copies(version):
            stale.unlink(missing_ok=True)
        os.sync()
        self._pi.write(self._note, json.dumps({"release": release.name, "records": version}))
        os.sync()

    def hold_kept_copy(self) -> None:
        held, kept = self._copies(json.loads(self._note.read_bytes())["records"])
        if kept.exists():
            held.hardlink_to(kept)
            os.sync()

    def settle(self) -> None:
        """End this boot's trial or an earlier one's, with records that suit the current release."""
        if not self._note.exists():
            return
        note = json.loads(self._note.read_bytes())
        copies = [path for path in self._copies(note["records"]) if path.exists()]
        switched = self._pi.current.resolve().name == note["release"]
        # A migration that did not finish leaves the version as it was, and SQLite undoes the rest.
        if copies and not switched and self._version() != note["records"]:
            self._records.with_name("records.sqlite-journal").unlink(missing_ok=True)
            os.sync()
            copies[0].replace(self._records)
            os.sync()
            self._pi.log("The records are back as they were before the update")
        for copy in copies:
            copy.unlink(missing_ok=True)
        self._note.unlink()
        os.sync()

    def _copies(self, version: int) -> tuple[Path, Path]:
        return self._held, self._pi.data / f"records.v{version}.sqlite"

    def _version(self) -> int:
        if not self._records.exists():
            return 0
        with self._records.open("rb") as file:
            return int.from_bytes(file.read(_USER_VERSION.stop)[_USER_VERSION])

"""Runs inside the emulated machine: stops it dead while its records are half migrated."""

import time
from pathlib import Path

records = Path("/var/lib/smearkit/records.sqlite")
while not records.with_name("records.v1.sqlite").exists():
    time.sleep(0.02)
with records.open("rb", buffering=0) as file:
    while True:
        file.seek(60)
        version = int.from_bytes(file.read(4))
        # The header shows a version before it is committed, so only version 2 is sure to last.
        if version > 2 and records.with_name("records.sqlite-journal").exists():
            break
        time.sleep(0.002)
Path("/dev/kmsg").write_text(f"<1>power cut in a transaction, at version {version}\n")
Path("/proc/sysrq-trigger").write_text("b")  # Nothing is synced or unmounted.

"""Kill the station at random moments. Set SMEARKIT_KILLS for more than a few.

With SMEARKIT_SMALL_DISK naming a folder on a small file system, that disk is also filled up.
"""

import contextlib
import http.client
import os
import random
import shutil
import sqlite3
import tempfile
import threading
import urllib.error
from pathlib import Path

import pytest

from tests.support.drawn_data import field_jpeg
from tests.support.stations import served

KILLS = int(os.environ.get("SMEARKIT_KILLS", 4))
DISKS = [None, *filter(None, [os.environ.get("SMEARKIT_SMALL_DISK")])]


class Shift:
    """An operator who works without pause, and remembers what the station called saved."""

    def __init__(self):
        self.rng = random.Random(0)
        self.pictures = [field_jpeg(seed, 0.1, (480, 360)) for seed in range(12)]
        self.fields, self.verdicts, self.refusals = {}, {}, 0

    def work(self, station):
        while True:
            try:
                self.step(station)
            except urllib.error.HTTPError as error:
                error.close()
                if error.code != 507:
                    raise
                self.refusals += 1
            except (OSError, http.client.HTTPException):
                return

    def step(self, station):
        slide = station.ask("/api/status")["open_slide"] or station.ask(
            "/api/slides", {"sample_id": "S"}
        )
        path = f"/api/slides/{slide['id']}"
        details = station.ask(path)
        waiting = [cell["id"] for cell in station.ask(f"{path}/review")["cells"]]
        if waiting and self.rng.random() < 0.8:
            verdict = self.rng.choice(["parasite", "not_parasite", "unsure"])
            verdicts = dict.fromkeys(waiting[: self.rng.choice([1, 24])], verdict)
            for mark_id in verdicts:  # A second look may be saved, and then not acknowledged.
                self.verdicts.pop(mark_id, None)
            station.ask(f"{path}/review", {"verdicts": verdicts})
            self.verdicts |= verdicts
        elif len(details["fields"]) < len(self.pictures):
            picture = self.pictures[len(details["fields"])]
            field = station.ask(f"{path}/upload?shared=yes", picture)
            self.fields[field["id"]] = field["cell_count"]
        else:
            station.ask(f"{path}/finish", {})

    def check(self, data_dir):
        with contextlib.closing(sqlite3.connect(data_dir / "records.sqlite")) as records:
            assert records.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
            whole = "SELECT id, cell_count FROM fields JOIN pictures ON id = field_id"
            assert self.fields.items() <= set(records.execute(whole))
            assert (
                records.execute("SELECT id, cell_count FROM fields").fetchall()
                == records.execute(whole).fetchall()
            )
            assert self.verdicts.items() <= set(records.execute("SELECT id, verdict FROM marks"))


def fill(path, leaving):
    with contextlib.suppress(OSError):
        path.write_bytes(bytes(max(0, shutil.disk_usage(path.parent).free - leaving)))


@pytest.mark.parametrize("small_disk", DISKS)
def test_nothing_acknowledged_is_lost(small_disk):
    shift, moments = Shift(), random.Random(1)
    with tempfile.TemporaryDirectory(dir=small_disk) as folder:
        data_dir, ballast = Path(folder, "data"), Path(folder, "ballast")
        for _ in range(KILLS):
            with served(data_dir, "--camera", "none", "--reserve-mb", 0) as station:
                shift.check(data_dir)  # The station itself has recovered from the last kill.
                shift.step(station)
                if small_disk:
                    fill(ballast, leaving=moments.choice([0, 20_000, 80_000, 200_000]))
                threading.Timer(moments.uniform(0, 0.4), station.process.kill).start()
                shift.work(station)
            shift.check(data_dir)
            ballast.unlink(missing_ok=True)
    print(
        f"{KILLS} kills: {len(shift.fields)} fields, {len(shift.verdicts)} verdicts, "
        f"{shift.refusals} refusals"
    )
    assert shift.fields
    assert shift.verdicts
    assert bool(shift.refusals) == bool(small_disk)

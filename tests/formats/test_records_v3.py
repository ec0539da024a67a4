import hashlib
import json
import shutil

import pytest

from tests.formats.examples import V3, part_of
from tests.support.commands import succeeds
from tests.support.records import csv_rows
from tests.support.stations import station

_OF_TRAIL = ("kind", "at", "by", "station_id", "reason", "values", "before")


def read_from(operator):
    def digest(path):
        return hashlib.sha256(operator.client.get(path).data).hexdigest()

    slides = []
    for listed in operator.client.get("/api/slides").json["slides"]:
        history = operator.client.get(f"/api/slides/{listed['id']}/history").json
        copies = [
            operator.client.get(f"/api/slides/{copy['id']}").json
            for copy in history["copies"] or [listed]
        ]
        slides.append(
            {
                "uid": listed["uid"],
                "trail": [{name: x[name] for name in _OF_TRAIL} for x in history["trail"]],
                "second_reading": history["second_reading"] and history["second_reading"]["cells"],
                "pictures": [
                    [digest(f"/fields/{x['id']}.jpg") for x in one["fields"]] for one in copies
                ],
                "verdicts": [[[x["cell"], x["verdict"]] for x in one["marks"]] for one in copies],
            }
        )
    table = csv_rows(operator.client.get("/records.csv").text)
    return {
        "slides": sorted(slides, key=lambda slide: slide["uid"]),
        "table": [row for row in table if row["finished_at"]],
    }


@pytest.mark.parametrize("source", ["database", "backup"])
def test_trails_conflicts_and_second_readings_open_as_they_were_written(source, tmp_path, bundle):
    if source == "database":
        shutil.copytree(V3 / "data", tmp_path / "data")
    else:
        succeeds("restore", V3 / "backup.zip", "--data-dir", tmp_path / "data")
    then = json.loads((V3 / "recorded/records.json").read_bytes())
    with station(tmp_path / "data", bundle) as operator:
        assert part_of(read_from(operator), then) == then

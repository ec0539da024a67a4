import json
import shutil

import pytest

from device_runtime.screening.places import Place
from tests.formats.examples import V4, part_of
from tests.formats.test_records_v3 import read_from
from tests.support.commands import succeeds
from tests.support.stations import station


def read_thick_from(operator):
    return read_from(operator) | {
        "white_cells": [
            operator.client.get(f"/api/fields/{x}").json["white_cells"] for x in (1, 2)
        ],
        "places": [len(Place.decode(operator.records.fields.place(x)).candidates) for x in (1, 2)],
        "tally_keys": operator.client.get("/api/slides/3").json["tally_keys"],
    }


@pytest.mark.parametrize("source", ["database", "backup"])
def test_thick_films_and_counts_by_eye_open_as_they_were_written(source, tmp_path, bundle):
    if source == "database":
        shutil.copytree(V4 / "data", tmp_path / "data")
    else:
        succeeds("restore", V4 / "backup.zip", "--data-dir", tmp_path / "data")
    then = json.loads((V4 / "recorded/records.json").read_bytes())
    with station(tmp_path / "data", bundle) as operator:
        assert part_of(read_thick_from(operator), then) == then

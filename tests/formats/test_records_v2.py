import json
import shutil

import pytest

from device_runtime.model.bundle import load_bundle
from tests.formats.examples import V1, V2, part_of
from tests.support.commands import succeeds
from tests.support.stations import station

THEN = json.loads((V2 / "recorded/records.json").read_bytes())
FINISHED, OPEN = THEN["slides"]


@pytest.fixture(params=["database", "backup"])
def operator(request, tmp_path):
    if request.param == "database":
        shutil.copytree(V2 / "data", tmp_path / "data")
    else:
        succeeds("restore", V2 / "backup.zip", "--data-dir", tmp_path / "data")
    with station(tmp_path / "data", load_bundle(V1 / "bundle.zip")) as operator:
        operator.path = f"/api/slides/{OPEN['id']}"
        yield operator


def without_ids(marks):
    """Restoring a backup numbers the marks afresh."""
    return [{key: mark[key] for key in mark.keys() - {"id"}} for mark in marks]


def test_a_finished_slide_keeps_its_figures_and_counts_the_same_cells_when_reopened(operator):
    path, then = (
        f"/api/slides/{FINISHED['id']}",
        FINISHED | {"marks": without_ids(FINISHED["marks"])},
    )
    assert part_of(operator.client.get(path).json, then) == then
    assert operator.client.get(f"/slides/{FINISHED['id']}/report").status_code == 200
    operator.do(f"{operator.path}/finish")
    operator.do(f"{path}/reopen")
    counts = {name: then["result"][name] for name in ("cells", "flagged", "parasites", "unsure")}
    assert part_of(operator.client.get(path).json["result"], counts) == counts


def test_an_open_slide_keeps_its_verdicts_and_the_page_that_was_waiting(operator):
    then = {"fields": OPEN["fields"], "marks": without_ids(OPEN["marks"])}
    assert part_of(operator.slide, then) == then
    page = without_ids(THEN["page"])
    assert part_of(operator.page["cells"], page) == page
    assert operator.page["pages_done"] == 2

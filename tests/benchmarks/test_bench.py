import json

import pytest

from benchmarks.processes import run_fresh
from device_runtime.errors import SmearkitError
from device_runtime.screening.timing import STAGES, time_stages
from tests.support.commands import refusal, succeeds


def test_every_stage_is_timed_within_the_total(bundle, slide_folder):
    seconds, cells = time_stages(bundle, slide_folder / "f0.jpg")
    assert seconds.keys() == {*STAGES, "total"}
    assert sum(seconds[stage] for stage in STAGES) <= seconds["total"]
    assert cells > 40


def test_a_fresh_process_reports_its_own_memory_and_its_failure():
    assert run_fresh("block = b'x' * 80_000_000").peak_mb - run_fresh("").peak_mb == pytest.approx(
        80, abs=5
    )
    with pytest.raises(SmearkitError, match="ZeroDivisionError"):
        run_fresh("1 / 0")


def test_bench_writes_results_that_can_be_compared(slide_folder, tmp_path):
    table = succeeds("bench", slide_folder, "--seconds", 0.1, "--sustained", 0.1, "--out", tmp_path)
    results = json.loads((tmp_path / "bench.json").read_text())
    assert all(stage in table for stage in STAGES)
    assert results["bundle"]["xnnpack"]
    assert results["sustained"]
    assert (tmp_path / "bench.html").read_text().count("<svg") == 3
    results["peak_mb"] *= 2
    (tmp_path / "other.json").write_text(json.dumps(results))
    lines = succeeds(
        "bench", "--compare", tmp_path / "bench.json", tmp_path / "other.json"
    ).splitlines()
    assert [line.split()[0] for line in lines if line.endswith(" 2.00")] == ["Peak"]
    assert "not the results" in refusal(
        "bench", "--compare", tmp_path / "bench.json", tmp_path / "bench.html"
    )

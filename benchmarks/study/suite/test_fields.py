"""The default bundle on the real fields under `SMEARKIT_STUDY_FIELDS`, beside plain references."""

import os
from pathlib import Path
from typing import Any

import pytest
from PIL import Image

from benchmarks.processes import IMPORTS_ONLY, run_fresh, run_smearkit
from device_runtime.imaging.listing import list_pictures
from device_runtime.model.bundle import load_bundle
from device_runtime.screening.slide import screen_slide, summarise_field
from device_runtime.system.threads import prepare_for_threads

_FIELDS = Path(os.environ["SMEARKIT_STUDY_FIELDS"])


def _pictures(laboratory: str, count: int) -> list[Path]:
    """Evenly spaced through the folder, and repeated if it has too few."""
    pictures = list_pictures([_FIELDS / laboratory])
    return [pictures[number * len(pictures) // count] for number in range(count)]


def _decode(path: Path) -> tuple[int, int]:
    with Image.open(path) as image:
        image.load()
        return image.size


@pytest.mark.parametrize(("laboratory", "count"), [("nih", 4), ("iml", 10)])
@pytest.mark.parametrize("work", ["decode", "screen"])
def test_field(benchmark: Any, work: str, laboratory: str, count: int) -> None:
    prepare_for_threads()
    bundle, pictures = load_bundle(), _pictures(laboratory, count)
    each = _decode if work == "decode" else lambda path: summarise_field(bundle, path)[0].boxes
    assert any(len(result) for result in benchmark(lambda: list(map(each, pictures))))
    benchmark.extra_info["batch"] = count


@pytest.mark.parametrize("threads", [1, 2])
def test_slide(benchmark: Any, threads: int) -> None:
    prepare_for_threads()
    slide = benchmark(screen_slide, load_bundle(), _pictures("iml", 40), threads)
    assert slide.tally.cells > 0


@pytest.mark.parametrize(
    ("laboratory", "count"), [("nih", 16), ("iml", 20), ("iml", 200), ("chula", 1)]
)
def test_process(benchmark: Any, laboratory: str, count: int) -> None:
    threads = "4" if laboratory == "nih" else "1"  # Every Pi has four cores, and uses them all.
    arguments = ("screen", "--json", "--threads", threads, *map(str, _pictures(laboratory, count)))
    cost = benchmark.pedantic(run_smearkit, arguments, rounds=7 if count == 1 else 1)
    assert cost.peak_mb
    benchmark.extra_info["peak_mb"] = cost.peak_mb


def test_imports(benchmark: Any) -> None:
    cost = benchmark.pedantic(run_fresh, (IMPORTS_ONLY,), rounds=7)
    assert cost.peak_mb
    benchmark.extra_info["peak_mb"] = cost.peak_mb

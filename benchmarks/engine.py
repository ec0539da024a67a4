"""Measure a bundle on this machine, through the same code that screens slides."""

import itertools
import logging
import statistics
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from benchmarks.environment import describe_machine
from benchmarks.measurements import (
    MeasuredBundle,
    Percentiles,
    Pictures,
    Results,
    SustainedSample,
    ThreadSpeed,
)
from benchmarks.processes import IMPORTS_ONLY, run_fresh, run_smearkit
from device_runtime.errors import FieldRejectedError, PictureError, SmearkitError
from device_runtime.model.bundle import DEFAULT_BUNDLE, Bundle, load_bundle
from device_runtime.reports.rejections import word_error
from device_runtime.screening.slide import screen_slide
from device_runtime.screening.timing import STAGES, time_stages
from device_runtime.system import machine
from device_runtime.system.threads import available_cores, prepare_for_threads

_SLIDE_CELLS = 5000
_log = logging.getLogger(__name__)


def measure(
    bundle_path: Path | None,
    files: Sequence[Path],
    *,
    drawn: bool,
    seconds: float,
    sustained: float = 0,
) -> Results:
    """Each part runs for about `seconds`, but at least once, however slow the bundle."""
    prepare_for_threads()
    bundle = load_bundle(bundle_path)
    described = describe_machine()
    _log.info("Timing the stages")
    usable, timings, cells = _time_fields(bundle, files, seconds)
    field_seconds = statistics.mean(timing["total"] for timing in timings)
    cores = available_cores()
    slide = list(
        itertools.islice(itertools.cycle(usable), max(cores, int(seconds / field_seconds)))
    )

    _log.info("Scaling over threads")
    scaling = []
    for threads in sorted({min(cores, 2**power) for power in range(7)}):
        took = _time_slide(bundle, slide, threads)
        scaling.append(ThreadSpeed(threads, len(slide) / took))
    _log.info("Starting fresh processes")
    screen = ("screen", "--one-slide", "--bundle", str(bundle_path or DEFAULT_BUNDLE), "--")
    repeats = 3 if field_seconds < 1 else 1
    per_cell = {
        stage: sum(timing[stage] for timing in timings) / cells for stage in (*STAGES, "total")
    }
    return Results(
        machine=described,
        bundle=MeasuredBundle(bundle.name, bundle.scorer.extractor.delegated),
        pictures=Pictures(drawn, len(usable), len(timings), cells),
        stages_ms={
            stage: _percentiles([t[stage] for t in timings]) for stage in (*STAGES, "total")
        },
        extractor_and_head_ms_per_cell=1000 * (per_cell["extract"] + per_cell["head"]),
        cells_per_second=1 / per_cell["total"],
        seconds_per_slide=_SLIDE_CELLS * per_cell["total"],
        scaling=scaling,
        cold_start_seconds=min(
            run_smearkit(*screen, str(usable[0])).seconds for _ in range(repeats)
        ),
        imports_seconds=min(run_fresh(IMPORTS_ONLY).seconds for _ in range(3)),
        peak_mb=run_smearkit(*screen, *map(str, slide[:20])).peak_mb,
        baseline_mb=run_fresh("").peak_mb,
        sustained=_sustain(bundle, slide, sustained),
    )


def _time_fields(
    bundle: Bundle, files: Sequence[Path], seconds: float
) -> tuple[list[Path], list[dict[str, float]], int]:
    waiting, usable, cells = list(files), {}, 0
    timings: list[dict[str, float]] = []
    deadline = time.perf_counter() + seconds
    while not timings or time.perf_counter() < deadline:
        path = waiting.pop(0)
        try:
            timing, count = time_stages(bundle, path)
        except (PictureError, FieldRejectedError) as error:
            if not waiting:
                raise SmearkitError(f"{path}: {word_error(error)}; no field is left") from error
            _log.warning("%s: left out: %s", path, word_error(error))
            continue
        waiting.append(path)
        usable[path] = True
        timings.append(timing)
        cells += count
    return list(usable), timings, cells


def _time_slide(bundle: Bundle, files: Sequence[Path], threads: int | None) -> float:
    start = time.perf_counter()
    screen_slide(bundle, files, threads)
    return time.perf_counter() - start


def _percentiles(seconds: list[float]) -> Percentiles:
    values = 1000 * np.percentile(seconds, (50, 95, 99))
    return Percentiles(*values.tolist())


def _sustain(bundle: Bundle, slide: list[Path], seconds: float) -> list[SustainedSample]:
    """All cores, without rest. A Pi that overheats shows falling speed."""
    samples, start = [], time.perf_counter()
    while time.perf_counter() - start < seconds:
        rate = len(slide) / _time_slide(bundle, slide, None)
        elapsed = time.perf_counter() - start
        _log.info("%4.0f s: %.2f fields per second", elapsed, rate)
        samples.append(
            SustainedSample(elapsed, rate, machine.temperature_celsius(), machine.throttling())
        )
    return samples

"""Show a benchmark's results as a table or a page, and compare two."""

from pathlib import Path

import msgspec
from msgspec.structs import astuple

from benchmarks.measurements import FORMAT_VERSION, Results
from device_runtime.errors import SmearkitError
from device_runtime.reports.pages import render_page
from device_runtime.system.versions import decode_versioned


def _about(results: Results) -> str:
    machine, pictures = results.machine, results.pictures
    return (
        f"{results.bundle.name} on {machine.pi_model or machine.processor}, "
        f"{'with' if results.bundle.xnnpack else 'WITHOUT'} XNNPACK; "
        f"{pictures.fields_timed} "
        f"timings of {pictures.distinct} {'drawn' if pictures.drawn else 'given'} fields"
    )


def _figures(results: Results) -> dict[str, float]:
    figures = {
        "Extractor and head, ms per cell": results.extractor_and_head_ms_per_cell,
        "Cells per second, one thread": results.cells_per_second,
        "Seconds per 5,000 cells, one thread": results.seconds_per_slide,
        **{
            f"Fields per second, threads: {row.threads}": row.fields_per_second
            for row in results.scaling
        },
        "Cold start to first result, s": results.cold_start_seconds,
        "Imports alone, s": results.imports_seconds,
        "Peak memory, MB": results.peak_mb,
        "Empty Python, MB": results.baseline_mb,
    }
    if samples := results.sustained:
        figures["Sustained speed, last over first"] = (
            samples[-1].fields_per_second / samples[0].fields_per_second
        )
    return {name: float(value) for name, value in figures.items() if value is not None}


def as_table(results: Results) -> str:
    lines = [_about(results), "", f"{'ms per field':<14}{'median':>10}{'95th':>10}{'99th':>10}"]
    for stage, times in results.stages_ms.items():
        lines.append(f"{stage:<14}" + "".join(f"{value:10.2f}" for value in astuple(times)))
    lines += ["", *(f"{name:<38}{value:10.4g}" for name, value in _figures(results).items())]
    if throttling := results.machine.throttling:
        lines.append(f"The Pi has reported: {', '.join(throttling)}.")
    return "\n".join(lines)


def as_page(results: Results) -> bytes:
    return render_page(
        "benchmarks",
        "bench.html",
        results=msgspec.to_builtins(results),
        about=_about(results),
        figures=_figures(results),
    )


def compare(first: Path, second: Path) -> str:
    (about_a, a), (about_b, b) = _read(first), _read(second)
    lines = [f"A: {about_a}", f"B: {about_b}", "", f"{'':<38}{'A':>10}{'B':>10}{'B / A':>8}"]
    lines += [
        f"{name:<38}{a[name]:10.4g}{b[name]:10.4g}{b[name] / a[name]:8.2f}"
        for name in a
        if a[name] and name in b
    ]
    return "\n".join(lines)


def _read(path: Path) -> tuple[str, dict[str, float]]:
    try:
        results = decode_versioned(path.read_bytes(), Results, FORMAT_VERSION, f"{path}: the file")
    except msgspec.DecodeError as error:
        raise SmearkitError(f"{path}: not the results of `smearkit bench` ({error})") from error
    stages = {f"{stage}, median ms": times.median for stage, times in results.stages_ms.items()}
    return _about(results), stages | _figures(results)

"""The contents of `bench.json`. docs/benchmarking.md says how each figure is measured."""

import msgspec

FORMAT_VERSION = 1


class Machine(msgspec.Struct, frozen=True, kw_only=True):
    processor: str
    vector_features: list[str]
    cores: int
    load_average: float | None
    system: str
    pi_model: str | None
    temperature_celsius: float | None
    throttling: list[str] | None
    versions: dict[str, str]


class MeasuredBundle(msgspec.Struct, frozen=True):
    name: str
    xnnpack: bool


class Pictures(msgspec.Struct, frozen=True):
    drawn: bool
    distinct: int
    fields_timed: int
    cells: int


class Percentiles(msgspec.Struct, frozen=True):
    median: float
    p95: float
    p99: float


class ThreadSpeed(msgspec.Struct, frozen=True):
    threads: int
    fields_per_second: float


class SustainedSample(msgspec.Struct, frozen=True):
    seconds: float
    fields_per_second: float
    temperature_celsius: float | None
    throttling: list[str] | None


class Results(msgspec.Struct, frozen=True, kw_only=True):
    """Memory is None on Windows."""

    format_version: int = FORMAT_VERSION
    machine: Machine
    bundle: MeasuredBundle
    pictures: Pictures
    stages_ms: dict[str, Percentiles]
    extractor_and_head_ms_per_cell: float
    cells_per_second: float
    seconds_per_slide: float
    scaling: list[ThreadSpeed]
    cold_start_seconds: float
    imports_seconds: float
    peak_mb: float | None
    baseline_mb: float | None
    sustained: list[SustainedSample]

"""The step `scaling`: more threads, more fields, a long day and a full archive."""

from benchmarks.study.steps import Measured, Setting, run_suite


def measure(setting: Setting) -> Measured:
    measured = run_suite("screen", setting) | run_suite("station", setting)
    measured["worst_search"] = max(
        measured[name.replace("[1000-", "[10000-")]["seconds"] / measured[name]["seconds"]
        for name in measured
        if name.startswith("search[1000-")
    )
    return measured

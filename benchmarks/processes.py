"""Time and peak memory of a fresh Python process."""

import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from device_runtime.errors import SmearkitError

IMPORTS_ONLY = "import numpy, cv2; import device_runtime.model.network"

# On Linux, getrusage would include the memory that the parent had when it forked.
_REPORT_PEAK = """
import atexit, sys
def report():
    if sys.platform == "linux":
        with open("/proc/self/status") as status:
            peak = next(int(line.split()[1]) * 1024 for line in status if line.startswith("VmHWM"))
    elif sys.platform == "darwin":
        import resource
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    else:
        peak = "null"
    print("\\npeak", peak, file=sys.stderr)
atexit.register(report)
"""


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_mb: float | None  # None on Windows.


def processor_seconds() -> float:
    """Those of all the processes that this one has run to their end."""
    times = os.times()
    return times.children_user + times.children_system


def run_fresh(code: str, *arguments: str, cwd: Path | None = None) -> Cost:
    start = time.perf_counter()
    finished = subprocess.run(
        [sys.executable, "-c", _REPORT_PEAK + code, *arguments],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        cwd=cwd,
    )
    seconds = time.perf_counter() - start
    messages, _, peak = finished.stderr.rpartition("\npeak ")
    if finished.returncode:
        raise SmearkitError(
            f"the measured process failed: {messages.strip()[-300:] or finished.returncode}"
        )
    peak_bytes = json.loads(peak.split()[0])
    return Cost(seconds, peak_bytes and peak_bytes / 1e6)


def run_smearkit(*arguments: str, cwd: Path | None = None) -> Cost:
    """A copy of smearkit in `cwd` comes before the installed one."""
    return run_fresh(
        "import runpy; runpy.run_module('toolkit', run_name='__main__')", *arguments, cwd=cwd
    )

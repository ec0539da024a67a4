"""What a measurement was made on."""

import os
import platform
import re
from importlib.metadata import version
from pathlib import Path

import cv2
import numpy as np
import PIL

from benchmarks.measurements import Machine
from device_runtime.model.network import RUNTIME
from device_runtime.system import machine
from device_runtime.system.threads import available_cores

_INT8_FEATURES = ("avx2", "avx_vnni", "avx512_vnni", "asimd", "asimddp", "i8mm")


def describe_machine() -> Machine:
    info = Path("/proc/cpuinfo")
    text = info.read_text() if info.exists() else ""
    name = re.search(r"(?m)^(?:model name|CPU part)\s*: (.*)", text)
    return Machine(
        processor=f"{name[1] if name else platform.processor()} ({platform.machine()})",
        vector_features=[feature for feature in _INT8_FEATURES if feature in text.split()],
        cores=available_cores(),
        load_average=round(os.getloadavg()[0], 2) if hasattr(os, "getloadavg") else None,
        system=platform.system(),
        pi_model=machine.pi_model(),
        temperature_celsius=machine.temperature_celsius(),
        throttling=machine.throttling(),
        versions={
            "smearkit": version("smearkit"),
            "python": platform.python_version(),
            RUNTIME: version(RUNTIME),
            "numpy": np.__version__,
            "opencv": cv2.__version__,
            "pillow": PIL.__version__,
        },
    )

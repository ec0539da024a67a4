"""Count Arm instructions under QEMU. Run as a module, this is the program that is counted."""

import os
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

import numpy as np

from benchmarks.emulation import run_python
from device_runtime.model.bundle import load_bundle
from device_runtime.model.network import Network
from device_runtime.screening.field import screen_field
from device_runtime.system.threads import prepare_for_threads

VGG_SIDE = 64
"""VGG16 is counted at this size and scaled to 224 by area, since it would take minutes."""


def count_instructions(
    root: Path, cpu: str, site: Path, field: Path, models: Path
) -> dict[str, float]:
    """Instructions for the `field`, a `cell` and each network, and the number of `cells`."""
    plugin = models / "count_instructions.so"
    source = Path(__file__).with_name("count_instructions.c")
    subprocess.run(["cc", "-shared", "-fPIC", "-O2", "-o", str(plugin), str(source)], check=True)
    output = run_python(
        root, cpu, site, ["-m", __name__, str(field), str(models)], ["-plugin", str(plugin)]
    )
    counts: dict[str, float] = defaultdict(float)
    readings = []
    for name, value in (line.split() for line in output.splitlines()):
        if name == "instructions":
            readings.append(int(value))
        else:
            counts[name] += float(value) * (1 if name == "cells" else readings[-1] - readings[-2])
    return counts


@contextmanager
def _counted(name: str, scale: float = 1) -> Iterator[None]:
    os.getppid()
    yield
    os.getppid()
    print(name, scale, flush=True)


def _main(field: Path, models: Path) -> None:
    prepare_for_threads()
    bundle = load_bundle()
    print("cells", cells := len(screen_field(bundle, field).scores), flush=True)
    with _counted("field"):
        screen_field(bundle, field)
    screen_field(
        bundle,
        field,
        lambda stage: (
            _counted("cell", 1 / cells) if stage in ("extract", "head") else nullcontext()
        ),
    )
    for name, scale in (("vgg16", (224 / VGG_SIDE) ** 2), ("cut", 1), ("mobilenet", 1)):
        network = Network((models / f"{name}.tflite").read_bytes())
        network(picture := np.zeros((1, *network.input_shape), np.float32))
        with _counted(name, scale):
            network(picture)


if __name__ == "__main__":
    _main(Path(sys.argv[1]), Path(sys.argv[2]))

"""Count Arm instructions under QEMU. Run as a module, this is the program that is counted."""

import os
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.emulation import run_python
from benchmarks.study.contenders import load_contender
from device_runtime.model.bundle import load_bundle
from device_runtime.model.network import Network
from device_runtime.screening.field import screen_field
from device_runtime.system.threads import prepare_for_threads

VGG_SIDE = 64
"""VGG16 is counted at this size and scaled to 224 by area, since it would take minutes."""


def count_instructions(
    root: Path, cpu: str, site: Path, field: Path, models: Path
) -> dict[str, float]:
    """Instructions for `field`, a `cell`, `vgg16` and `mobilenet`, and the field's `cells`."""
    plugin = models / "count_instructions.so"
    source = Path(__file__).with_name("count_instructions.c")
    subprocess.run(["cc", "-shared", "-fPIC", "-O2", "-o", str(plugin), str(source)], check=True)
    output = run_python(
        root, cpu, site, ["-m", __name__, str(field), str(models)], ["-plugin", str(plugin)]
    )
    counts, readings = {}, []
    for name, value in (line.split() for line in output.splitlines()):
        if name == "instructions":
            readings.append(int(value))
        else:
            counts[name] = float(value) * (1 if name == "cells" else readings[-1] - readings[-2])
    return counts


def _counted(name: str, work: Callable[[], object], scale: float = 1) -> None:
    os.getppid()
    work()
    os.getppid()
    print(name, scale, flush=True)


def _main(field: Path, models: Path) -> None:
    prepare_for_threads()
    bundle = load_bundle()
    print("cells", len(screen_field(bundle, field).scores), flush=True)
    _counted("field", lambda: screen_field(bundle, field))
    score, cells = load_contender(models / "field.zip")
    score(cells)
    _counted("cell", partial(score, cells), 1 / len(cells))
    for name, file, side in (
        ("vgg16", "vgg16-int8", VGG_SIDE),
        ("mobilenet", "mobilenet-int8", 224),
    ):
        network, picture = (
            Network((models / f"{file}.tflite").read_bytes()),
            np.zeros((1, side, side, 3), np.float32),
        )
        network(picture)
        _counted(name, partial(network, picture), (224 / side) ** 2)


if __name__ == "__main__":
    _main(Path(sys.argv[1]), Path(sys.argv[2]))

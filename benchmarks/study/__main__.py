"""Make docs/study.md and its plot again.

Needs the `dev` extra, a C compiler, mmdebstrap and QEMU 7.
"""

import json
import os
import subprocess
import sys
from collections.abc import Callable
from datetime import date
from functools import partial
from pathlib import Path
from typing import Any

import click
import msgspec

from benchmarks.emulation import CPUS, debian_root, unpack_wheels
from benchmarks.environment import describe_machine
from benchmarks.study import models
from benchmarks.study.instructions import count_instructions
from benchmarks.study.write_up import write_up
from device_runtime.cli import options
from device_runtime.imaging.listing import list_pictures
from device_runtime.system.files import write_atomically
from export.flashing import wheels
from toolkit.datasets.cells import load_cells
from toolkit.recipes.paper.recipe import train_paper
from toolkit.runs import METRICS, Run


def _step(path: Path, work: Callable[[], Any]) -> Any:
    """Each step's result is kept in the work folder. Delete its file to measure it again."""
    if not path.exists():
        write_atomically(path, json.dumps(work()).encode())
    return json.loads(path.read_bytes())


def _count_on_arm(work: Path, field: Path) -> dict[str, Any]:
    for _, content in (*wheels.fetch_wheels("3.11").items(), wheels.smearkit_wheel()):
        write_atomically(work / "wheel.zip", content)
        unpack_wheels([work / "wheel.zip"], work / "site")
    root = debian_root("bookworm")
    return {
        cpu: count_instructions(root, cpu, work / "site", field, work / "models") for cpu in CPUS
    }


def _run_suite(work: Path, fields: Path, name: str) -> dict[str, Any]:
    machine, report = describe_machine(), work / f"{name}-raw.json"
    suite = Path(__file__).with_name("suite") / f"test_{name}.py"
    environment = {
        "SMEARKIT_STUDY_MODELS": str(work / "models"),
        "SMEARKIT_STUDY_FIELDS": str(fields),
    }
    environment |= {"OPENBLAS_NUM_THREADS": "1"}
    command = [sys.executable, "-m", "pytest", "-q", str(suite), f"--benchmark-json={report}"]
    subprocess.run(command, env=os.environ | environment, check=True)
    results = {
        entry["name"].removeprefix("test_"): entry["extra_info"]
        | {"seconds": entry["stats"]["median"] / entry["extra_info"].get("batch", 1)}
        for entry in json.loads(report.read_bytes())["benchmarks"]
    }
    return results | {"machine": msgspec.to_builtins(machine), "date": date.today().isoformat()}


@click.command()
@click.option("--cells", "cell_sources", multiple=True, required=True, help="NIH's cells.")
@click.option(
    "--fields", type=options.FOLDER, required=True, help="Holds the folders nih, iml and chula."
)
@click.option("--work", type=options.FOLDER, default="runs/study", show_default=True)
@click.option("--docs", type=options.FOLDER, default="docs", show_default=True)
def study(cell_sources: tuple[str, ...], fields: Path, work: Path, docs: Path) -> None:
    """Make the latency and memory study again. Leave the machine otherwise idle."""
    work, fields, cells = work.absolute(), fields.absolute(), load_cells(cell_sources)
    pictures, folder = list_pictures([fields / "iml"]), work / "models"
    folder.mkdir(parents=True, exist_ok=True)
    run, pruned = Run(work / "paper"), Run(work / "pruned")
    if not (run.folder / METRICS).exists():
        train_paper(cells, run)

    def build() -> dict[str, Any]:
        for head in ("logistic", "svm"):
            train_paper(cells, pruned, head=head, keep_features=64)
        models.write_models(folder, cells, run, pruned)
        accuracy = models.measure_accuracy(folder, cells, run, pruned)
        return {
            "accuracy": accuracy,
            "looked_at_closely": models.write_field_model(folder, pictures[-1::-40]),
            "pruning_difference": models.pruning_difference(folder, cells, pruned),
        }

    measured = _step(work / "accuracy.json", build)
    measured["arm"] = _step(work / "instructions.json", lambda: _count_on_arm(work, pictures[-1]))
    for name in ("models", "fields", "station"):
        measured |= _step(work / f"{name}.json", partial(_run_suite, work, fields, name))
    write_up(measured, docs)


if __name__ == "__main__":
    study()

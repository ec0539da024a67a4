"""Flash a card and live through its life on an emulated machine. Too slow for everyday CI.

    python -m tests.emulation.whole_machine firstrun|cloud-init|plain WORK_DIR
    python -m tests.emulation.whole_machine update WORK_DIR EARLIER_CHECKOUT

Run as root, with Debian's qemu-system-arm, mmdebstrap, mtools, dosfstools, cpio, kmod and systemd.
"""

import json
import shutil
import sys
from pathlib import Path

from device_runtime.imaging.previews import encode_jpeg
from device_runtime.model.bundle import load_bundle
from device_runtime.records.migrations import SCHEMA_VERSION
from device_runtime.synthetic.fields import draw_field
from tests.emulation.machine import Machine, run
from tests.support.bundles import repack
from tests.support.cards import apply_initramfs_fixup, make_card

PROJECT = Path(__file__).parents[2]


def flash(machine, *options, checkout=PROJECT):
    run(sys.executable, "-m", "toolkit", "flash", machine.card, *options, cwd=checkout)


def boot_and_use(machine):
    console = machine.boot()
    assert "Power down" in console, "the shut-down button did not switch it off"
    seen = json.loads((machine.card / "probe.json").read_text())
    assert seen["records"] == "smearkit 600"
    assert len(seen["slides"]) == 1
    assert seen["slides"][0][1] > 10, "no cells were counted"
    assert "systemd." not in (machine.card / "cmdline.txt").read_text()
    return seen


def passed(claim):
    print(f"PASSED: {claim}", flush=True)


def firstrun(machine):
    make_card(machine.card, "bookworm", customised=True, newline="\r\n")
    flash(machine, "--wifi-country", "KE")
    apply_initramfs_fixup(machine.card)
    assert "Restarting system" in machine.boot()

    console = machine.boot(kill_after=("smearkit: Installing", 8))
    assert "smearkit: Installing" in console
    assert "smearkit: Installed" not in console
    first = boot_and_use(machine)
    assert first["hostname"] == "clinic"
    passed("installs after a power cut halfway, keeps Imager's settings, and records a slide")

    newer = repack(machine.work / "newer.zip", threshold=0.75)
    flash(machine, "--bundle", newer)
    second = boot_and_use(machine)
    assert second["status"]["bundle"] == load_bundle(newer).name != first["status"]["bundle"]
    assert second["slides"] == first["slides"]
    passed("takes an update, and keeps the record over it and a reboot")

    (machine.card / "smearkit/bundle.zip").write_bytes(newer.read_bytes()[:-5000])
    third = boot_and_use(machine)
    assert third["status"]["bundle"] == second["status"]["bundle"]
    assert "truncated" in third["status"]["notice"]
    assert "truncated" in (machine.card / "smearkit/install.log").read_text()
    assert third["slides"] == first["slides"]
    passed("keeps the old bundle when the new one is damaged, and says so")
    assert "type AP" in third["wifi"], third["wifi"]
    assert third["addresses"] == "10.42.0.1/24"
    passed("opens its hotspot on a simulated radio")


def cloud_init(machine):
    make_card(machine.card, "trixie", customised=True)
    flash(machine)
    seen = boot_and_use(machine)
    assert seen["hostname"] == "clinic"
    assert seen["imager_ran"]
    passed("installs through cloud-init, runs Imager's commands, and records a slide")


def plain(machine):
    make_card(machine.card, "bookworm")
    flash(machine)
    assert "smearkit: Installing" in machine.boot(kill_after=("smearkit: Installing", 3))
    assert "systemd." not in (machine.card / "cmdline.txt").read_text()
    passed("starts the installer on a card with no customisation, and restores cmdline.txt")


def update(machine):
    make_card(machine.card, "bookworm", customised=True)
    flash(machine, checkout=sys.argv[3])
    apply_initramfs_fixup(machine.card)
    assert "Restarting system" in machine.boot()
    first = boot_and_use(machine)

    faulty = machine.work / "faulty"
    for package in ("device_runtime", "export", "toolkit", "benchmarks"):
        shutil.copytree(PROJECT / package, faulty / package)
    (faulty / "device_runtime/station/templates/station.html").unlink()
    flash(machine, checkout=faulty)
    second = boot_and_use(machine)
    assert "could not serve /:" in second["status"]["notice"]
    assert (second["slides"], second["format"]) == (first["slides"], first["format"])
    passed("goes back to the earlier release and its records when the new one cannot serve")

    flash(machine)
    third = boot_and_use(machine)
    assert (third["status"]["notice"], third["slides"]) == ("", first["slides"])
    assert third["format"] == SCHEMA_VERSION
    passed(f"updates with its records, from format {first['format']} to {third['format']}")


if __name__ == "__main__":
    scenarios = {"firstrun": firstrun, "cloud-init": cloud_init, "plain": plain, "update": update}
    scenario = scenarios[sys.argv[1]]
    work = Path(sys.argv[2]).absolute()
    work.mkdir(parents=True)
    (work / "field.jpg").write_bytes(encode_jpeg(draw_field(1, (448, 336), 0.1).pixels, 92))
    scenario(Machine("trixie" if scenario is cloud_init else "bookworm", work, work / "field.jpg"))

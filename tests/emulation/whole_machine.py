"""Flash a card and live through its life on an emulated machine. Too slow for everyday CI.

    python -m tests.emulation.whole_machine firstrun|cloud-init|plain WORK_DIR

Run as root, with Debian's qemu-system-arm, mmdebstrap, mtools, dosfstools, cpio, kmod and systemd.
"""

import json
import sys
from pathlib import Path

from device_runtime.imaging.previews import encode_jpeg
from device_runtime.model.bundle import load_bundle
from device_runtime.synthetic.fields import draw_field
from tests.emulation.machine import Machine, run
from tests.support.bundles import repack
from tests.support.cards import apply_initramfs_fixup, make_card


def flash(machine, *options):
    run(sys.executable, "-m", "toolkit", "flash", machine.card, *options)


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


if __name__ == "__main__":
    scenario = {"firstrun": firstrun, "cloud-init": cloud_init, "plain": plain}[sys.argv[1]]
    work = Path(sys.argv[2]).absolute()
    work.mkdir(parents=True)
    (work / "field.jpg").write_bytes(encode_jpeg(draw_field(1, (448, 336), 0.1).pixels, 92))
    scenario(Machine("trixie" if scenario is cloud_init else "bookworm", work, work / "field.jpg"))

"""Boot partitions with the files that matter, as Raspberry Pi Imager leaves them."""

import re

BASE_CMDLINE = "console=tty1 root=PARTUUID=5ca1ab1e-02 rootfstype=ext4 fsck.repair=yes rootwait"
ISSUED = {"bookworm": "2025-05-13", "trixie": "2025-12-04"}
FIRSTBOOT = "init=/usr/lib/raspberrypi-sys-mods/firstboot"
IMAGER_OPTIONS = (
    "cfg80211.ieee80211_regdom=KE systemd.run=/boot/firstrun.sh "
    "systemd.run_success_action=reboot systemd.unit=kernel-command-line.target"
)
FIRSTRUN = """#!/bin/bash

set +e

echo clinic >/etc/hostname
rm -f /boot/firstrun.sh
sed -i 's| systemd.run.*||g' /boot/cmdline.txt
exit 0
"""
STOCK_USER_DATA = (
    "#cloud-config\n\n# Examples, all commented out.\n#hostname: raspberrypi\n#runcmd:\n#- ls\n"
)
IMAGER_USER_DATA = """#cloud-config
hostname: clinic
manage_etc_hosts: false
timezone: Etc/UTC
# Written by Imager
keyboard:
  layout: "no"
runcmd:
  - [ sh, -c, "echo kept >/etc/imager-ran" ]
"""


def make_card(boot, release="bookworm", customised=False, newline="\n"):
    cmdline = f"{BASE_CMDLINE} {f'quiet {FIRSTBOOT}' if release == 'bookworm' else 'resize'}"
    files = {
        "config.txt": "camera_auto_detect=1\narm_64bit=1\n",
        "issue.txt": f"Raspberry Pi reference {ISSUED[release]}\n",
        "kernel8.img": "",
        "kernel_2712.img": "",
    }
    if release == "trixie":
        files["meta-data"] = "dsmode: local\ninstance-id: rpios-image\n"
        files["user-data"] = IMAGER_USER_DATA if customised else STOCK_USER_DATA
    elif customised:
        files["firstrun.sh"] = FIRSTRUN
        cmdline += f" {IMAGER_OPTIONS}"
    boot.mkdir(parents=True)
    for name, text in (files | {"cmdline.txt": cmdline + "\n"}).items():
        (boot / name).write_text(text, newline=newline)
    return boot


def apply_initramfs_fixup(boot):
    """Simulates what Bookworm's initramfs does to Imager's files before the first boot."""
    cmdline, script = boot / "cmdline.txt", boot / "firstrun.sh"
    if "systemd.run=/boot/firstrun.sh" in cmdline.read_text():
        cmdline.write_text(cmdline.read_text().replace("/boot/", "/boot/firmware/"))
        kept = re.split(r"(?m)^.*rm.*firstrun\.sh$", script.read_text())[0]
        ending = "rm /boot/firmware/firstrun.sh\n"
        ending += "sed -Ei 's/ systemd[.]\\S*//g' /boot/firmware/cmdline.txt\n"
        script.write_text(kept + ending)

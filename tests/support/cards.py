"""Boot partitions with the files that matter, as Raspberry Pi Imager leaves them."""

import re

BASE_CMDLINE = "console=tty1 root=PARTUUID=5ca1ab1e-02 rootfstype=ext4 fsck.repair=yes rootwait"
ISSUED = {"bookworm": "2025-05-13", "trixie": "2025-12-04"}
FIRSTBOOT = "init=/usr/lib/raspberrypi-sys-mods/firstboot"
IMAGER_OPTIONS = (
    "cfg80211.ieee80211_regdom=KE systemd.run=/boot/firstrun.sh "
    "systemd.run_success_action=reboot systemd.unit=kernel-command-line.target"
)
IMAGER_INSTANCE = "rpi-imager-1785669459115"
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
  - [ sh, -c, "echo kept >>/etc/imager-ran" ]
"""


def make_card(boot, release="bookworm", customised=False, newline="\n", lite=False):
    cmdline = f"{BASE_CMDLINE} {f'quiet {FIRSTBOOT}' if release == 'bookworm' else 'resize'}"
    files = {
        "config.txt": "camera_auto_detect=1\narm_64bit=1\n",
        "issue.txt": f"Raspberry Pi reference {ISSUED[release]}\nGenerated using pi-gen, "
        f"https://github.com/RPi-Distro/pi-gen, {'5ca1ab1e' * 5}, stage{2 if lite else 4}\n",
        "kernel8.img": "",
        "kernel_2712.img": "",
    }
    if release == "trixie":
        files["meta-data"] = "dsmode: local\ninstance-id: rpios-image\n"
        files["user-data"] = IMAGER_USER_DATA if customised else STOCK_USER_DATA
        if customised:
            files["meta-data"] = f"instance-id: {IMAGER_INSTANCE}\n"
            cmdline += f" ds=nocloud;i={IMAGER_INSTANCE}"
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


class Boots:
    """Simulates what a Pi runs of its boot partition, from one boot to the next."""

    def __init__(self, boot):
        self._boot, self._user_data = boot, {}

    def next(self):
        """The text of everything that is run."""
        apply_initramfs_fixup(self._boot)
        cmdline, script = self._boot / "cmdline.txt", self._boot / "firstrun.sh"
        options = cmdline.read_text()
        run = re.findall(r"systemd\.run=(\S+)", options)
        if "/boot/firmware/firstrun.sh" in run:
            run.append(script.read_text())
            script.unlink()
            cmdline.write_text(re.sub(r" systemd\.\S*", "", options))
        if (self._boot / "user-data").exists():
            text = (self._boot / "user-data").read_text()
            # cloud-init keeps to its first copy for as long as the kernel names the same instance.
            instance = re.search(r"ds=nocloud;i=(\S+)", options)
            run.append(self._user_data.setdefault(instance[1], text) if instance else text)
        return "\n".join(run)

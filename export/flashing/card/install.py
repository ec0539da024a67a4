"""Install or update smearkit from the boot partition. Runs as root at every boot of the Pi.

A release is built and self-tested beside the running one, and one rename then makes it current.
Whenever the power fails, the next boot finds the old release or the new. Records are not touched.
"""

import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

PAYLOAD_VERSION = 1
PORT = 8080
HOTSPOT_ADDRESS = "10.42.0.1"
USER = "smearkit"
_MAX_LOG_BYTES = 100_000

_STATION = """\
[Unit]
Description=smearkit screening station
ConditionPathExists=/opt/smearkit/current/bundle.zip
StartLimitIntervalSec=0

[Service]
User=smearkit
SupplementaryGroups={groups}
LoadCredential=pin:/etc/smearkit/pin
ExecStart=/usr/local/bin/smearkit serve --host {host} --port {port} --pin-file %d/pin \\
    --unattended --notice-file /opt/smearkit/notice.txt \\
    --shutdown-command "touch /run/smearkit/power-off"
Restart=always
RestartSec=5
StateDirectory=smearkit
StateDirectoryMode=0700
RuntimeDirectory=smearkit
UMask=0077
NoNewPrivileges=yes
ProtectSystem=strict
ProtectHome=yes
PrivateTmp=yes
InaccessiblePaths=-/boot/firmware
LogRateLimitIntervalSec=60
LogRateLimitBurst=200

[Install]
WantedBy=multi-user.target
"""
# The station may ask for this one thing, and needs no privilege to do so.
_POWER_OFF = """\
[Unit]
Description=Shut down when the smearkit station asks

[Path]
PathExists=/run/smearkit/power-off
Unit=smearkit-power-off.service

[Install]
WantedBy=multi-user.target
"""
_POWER_OFF_ACTION = """\
[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart=/bin/sh -c "sleep 1; systemctl --no-block poweroff"
"""
# Wi-Fi is blocked twice until a country is set: by rfkill, and by NetworkManager.
_HOTSPOT = """\
[Unit]
Description=smearkit Wi-Fi hotspot
Wants=NetworkManager.service
After=NetworkManager.service

[Service]
Type=exec
RemainAfterExit=yes
ExecStart=/bin/sh -ec "iw reg set {wifi_country}; rfkill unblock wifi; nmcli radio wifi on; \\
    nmcli connection reload; nmcli connection up smearkit-hotspot"
Restart=on-failure
RestartSec=20

[Install]
WantedBy=multi-user.target
"""
_CONNECTION = """\
[connection]
id=smearkit-hotspot
type=wifi
autoconnect-priority=100

[wifi]
mode=ap
band=bg
channel=6
ssid={name}

[wifi-security]
key-mgmt=wpa-psk
proto=rsn
pairwise=ccmp
group=ccmp
pmf=1
psk={passphrase}

[ipv4]
method=shared
address1={address}/24

[ipv6]
method=disabled
"""
_LAUNCHER = """\
#!/bin/sh
export PYTHONPATH=/opt/smearkit/current/site SMEARKIT_DATA_DIR=/var/lib/smearkit
export SMEARKIT_BUNDLE="${SMEARKIT_BUNDLE:-/opt/smearkit/current/bundle.zip}"
exec /usr/bin/python3 -P -s -m toolkit "$@"
"""
_VALID = {"name": "[a-z0-9-]{1,32}", "pin": "[0-9]{6,16}", "passphrase": "[!-\\[\\]-~]{8,63}"}


class InstallError(Exception):
    """Raised when the card's payload is damaged or fails its self-test."""


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


class Installer:
    """`root` is `/` on a Pi."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.payload = root / "boot/firmware/smearkit"
        self.home = root / "opt/smearkit"
        self.current = self.home / "current"

    def log(self, message: str) -> None:
        with (self.payload / "install.log").open("a", encoding="utf-8") as file:
            file.write(f"{message}\n")
            file.flush()
            os.fsync(file.fileno())
        print(f"smearkit: {message}", flush=True)

    def run(self) -> None:
        log = self.payload / "install.log"
        if log.exists() and log.stat().st_size > _MAX_LOG_BYTES:
            log.write_bytes(log.read_bytes()[-_MAX_LOG_BYTES // 2 :])
        notice = ""
        for step in (self.create_user, self.install_release, self.configure):
            try:
                step()
            except Exception as error:  # Whatever it was, the old release must still start.
                notice = f"The update failed, and the earlier version is still in use: {error}"
                self.log(f"FAILED: {notice if self.current.exists() else error}")
        self.write("opt/smearkit/notice.txt", notice)
        if self.current.exists():
            self.write("boot/firmware/smearkit/installed.txt", f"{self.current.resolve().name}\n")

    def system(self, *command: str) -> None:
        subprocess.run(command, check=True, timeout=300, stderr=subprocess.STDOUT)

    def accounts(self, file: str) -> set[str]:
        return {
            line.partition(":")[0] for line in (self.root / "etc" / file).read_text().splitlines()
        }

    def create_user(self) -> None:
        if USER not in self.accounts("passwd"):
            self.system(
                "systemd-sysusers", "--inline", f'u {USER} - "smearkit station" /var/lib/smearkit'
            )

    def install_release(self) -> None:
        manifest = json.loads((self.payload / "manifest.json").read_bytes())
        python = "{}.{}".format(*sys.version_info)
        if manifest["format_version"] != PAYLOAD_VERSION or python not in manifest["wheels"]:
            raise InstallError(
                f"the card holds nothing for this Pi's Python {python}; flash it again"
            )
        wheels = manifest["wheels"][python]
        bundle = (self.payload / "bundle.zip").read_bytes()
        site = self.home / f"site-{digest(json.dumps(wheels, sort_keys=True).encode())[:12]}"
        release = self.home / f"release-{digest(site.name.encode() + bundle)[:12]}"
        if self.current.resolve() == release.resolve():
            return
        self.log(f"Installing {release.name}")
        self.remove_unused()
        if not site.exists():
            self.unpack(wheels, site)
        release.mkdir()
        (release / "site").symlink_to(f"../{site.name}")
        (release / "bundle.zip").write_bytes(bundle)
        self.self_test(release)
        link = self.home / "current.new"
        link.symlink_to(release.name)
        os.sync()
        link.replace(self.current)
        os.sync()
        self.log(f"Installed {release.name}")
        self.remove_unused()

    def remove_unused(self) -> None:
        self.home.mkdir(parents=True, exist_ok=True)
        (self.home / "current.new").unlink(missing_ok=True)
        in_use = {self.current.resolve().name, (self.current / "site").resolve().name}
        for path in (*self.home.glob("site-*"), *self.home.glob("release-*")):
            if path.name not in in_use:
                shutil.rmtree(path)

    def unpack(self, wheels: dict[str, str], site: Path) -> None:
        for name, expected in wheels.items():
            path = self.payload / "wheels" / name
            if digest(path.read_bytes()) != expected:
                raise InstallError(f"{name} on the card is damaged; flash the card again")
            with zipfile.ZipFile(path) as wheel:
                wheel.extractall(site)
        self.log(f"Unpacked {len(wheels)} wheels")

    def self_test(self, release: Path) -> None:
        python = [sys.executable, "-P", "-s"]
        environment = {"PYTHONPATH": str(release / "site"), "PATH": "/usr/bin:/bin"}
        # Importing as root leaves compiled modules, which the station's user could not write.
        imports = [*python, "-c", "import toolkit.cli, device_runtime.cli.serve"]
        doctor = [
            *python,
            "-m",
            "toolkit",
            "doctor",
            "--software-only",
            "--bundle",
            str(release / "bundle.zip"),
        ]
        doctor += ["--data-dir", str(self.root / "var/lib/smearkit")]
        for command, user in ((imports, None), (doctor, USER)):
            finished = subprocess.run(
                command,
                env=environment,
                user=user,
                group=user,
                cwd="/",
                capture_output=True,
                text=True,
                timeout=600,
            )
            if finished.returncode:
                lines = finished.stderr.strip().splitlines() or [f"status {finished.returncode}"]
                raise InstallError(f"its self-test failed: {lines[-1]}")

    def configure(self) -> None:
        card = json.loads((self.payload / "credentials.json").read_bytes())
        for name, pattern in (_VALID | {"wifi_country": "[A-Z]{2}|None"}).items():
            if not re.fullmatch(pattern, str(card[name])):
                raise InstallError(f"credentials.json has no proper {name}")
        groups = " ".join(sorted({"video", "render"} & self.accounts("group")))
        host = "0.0.0.0" if card["wifi_country"] or card["lan"] else "127.0.0.1"
        units = {
            "smearkit.service": _STATION.format(groups=groups, host=host, port=PORT),
            "smearkit-power-off.path": _POWER_OFF,
        }
        self.write("usr/local/bin/smearkit", _LAUNCHER, 0o755)
        self.write("etc/smearkit/pin", card["pin"], 0o600)
        self.write(
            "etc/systemd/journald.conf.d/smearkit.conf",
            "[Journal]\nSystemMaxUse=50M\nRuntimeMaxUse=10M\n",
        )
        self.write("etc/systemd/system/smearkit-power-off.service", _POWER_OFF_ACTION)
        if card["wifi_country"]:
            connection = _CONNECTION.format(address=HOTSPOT_ADDRESS, **card)
            self.write(
                "etc/NetworkManager/system-connections/smearkit-hotspot.nmconnection",
                connection,
                0o600,
            )
            units["smearkit-hotspot.service"] = _HOTSPOT.format_map(card)
        changed = [self.write(f"etc/systemd/system/{name}", text) for name, text in units.items()]
        wanted = self.root / "etc/systemd/system/multi-user.target.wants"
        if any(changed) or not all((wanted / name).is_symlink() for name in units):
            self.system("systemctl", "enable", *units)
            os.sync()
        self.system("systemctl", "--no-block", "start", *units)

    def write(self, name: str, text: str, mode: int = 0o644) -> bool:
        """Replace a file in one step if it differs, and say whether it did."""
        path = self.root / name
        if path.exists() and path.read_bytes() == text.encode():
            return False
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_name(f".{path.name}.new")
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, mode), "wb") as file:
            file.write(text.encode())
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
        return True


if __name__ == "__main__":
    os.umask(0o022)
    Installer(Path("/")).run()

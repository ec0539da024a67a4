"""The machine that is being installed on: its folders, accounts, programs and log."""

import os
import subprocess
import sys
from pathlib import Path

_MAX_LOG_BYTES = 100_000


class Pi:
    """`root` is `/` on a Pi. `user` runs the station, and None stands for the caller."""

    def __init__(self, root: Path, user: str | None = "smearkit") -> None:
        self.root, self.user = root, user
        self.payload = root / "boot/firmware/smearkit"
        self.home = root / "opt/smearkit"
        self.current = self.home / "current"
        self.data = root / "var/lib/smearkit"

    def log(self, message: str) -> None:
        with (self.payload / "install.log").open("a", encoding="utf-8") as file:
            file.write(f"{message}\n")
            file.flush()
            os.fsync(file.fileno())
        print(f"smearkit: {message}", flush=True)

    def shorten_log(self) -> None:
        log = self.payload / "install.log"
        if log.exists() and log.stat().st_size > _MAX_LOG_BYTES:
            log.write_bytes(log.read_bytes()[-_MAX_LOG_BYTES // 2 :])

    def system(self, *command: str) -> None:
        subprocess.run(command, check=True, timeout=300, stderr=subprocess.STDOUT)

    def ask(self, *command: str) -> str:
        """The output of a command that the station can do without."""
        try:
            finished = subprocess.run(command, timeout=60, capture_output=True)
        except (OSError, subprocess.TimeoutExpired):
            return ""
        return finished.stdout.decode(errors="replace")

    def accounts(self, file: str) -> set[str]:
        lines = (self.root / "etc" / file).read_text().splitlines()
        return {line.partition(":")[0] for line in lines}

    def camera_groups(self) -> list[str]:
        """They own the camera's devices, and the firmware's."""
        return sorted({"video", "render"} & self.accounts("group"))

    def start_python(
        self, release: Path, *arguments: str, as_root: bool = False
    ) -> "subprocess.Popen[str]":
        """Python with only that release's packages. Its output and errors come through one pipe."""
        user = None if as_root else self.user
        return subprocess.Popen(
            [sys.executable, "-P", "-s", *arguments],
            env={
                "PYTHONPATH": str(release / "site"),
                "PATH": "/usr/bin:/bin",
                "SMEARKIT_THICK_BUNDLE": str(release / "thick-bundle.zip"),
            },
            user=user,
            group=user,
            extra_groups=self.camera_groups() if user else None,
            cwd="/",
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
        )

    def write(self, path: Path, text: str, mode: int = 0o644) -> bool:
        """Replace a file in one step if it differs, and say whether it did."""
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

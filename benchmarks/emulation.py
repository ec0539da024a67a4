"""Run Debian's arm64 Python under user-mode QEMU. Needs Debian's mmdebstrap and qemu-user."""

import os
import shutil
import subprocess
import zipfile
from collections.abc import Iterable, Sequence
from pathlib import Path

from device_runtime.system.files import cache_dir

CPUS = {"cortex-a53": "0xd03", "cortex-a72": "0xd08", "cortex-a76": "0xd0b"}
"""The cores of the Pi 3 and Zero 2 W, the Pi 4 and the Pi 5, with Arm's part numbers."""


def debian_root(
    release: str, packages: Sequence[str] = ("python3", "libstdc++6"), name: str = "python"
) -> Path:
    """Those arm64 packages, unpacked into the cache but not configured."""
    root = cache_dir() / "emulation" / f"{release}-{name}"
    if not root.exists():
        draft = root.with_name(f"{root.name}.part")
        shutil.rmtree(draft, ignore_errors=True)
        # On a Pi these are links. Made before unpacking, they hold what packages put there.
        for folder in ("bin", "sbin", "lib"):
            (draft / "usr" / folder).mkdir(parents=True)
            (draft / folder).symlink_to(f"usr/{folder}")
        command = [
            "mmdebstrap",
            "--quiet",
            "--variant=extract",
            "--arch=arm64",
            "--skip=check/empty",
        ]
        subprocess.run(
            [*command, f"--include={','.join(packages)}", release, str(draft)], check=True
        )
        draft.rename(root)
    return root


def unpack_wheels(wheels: Iterable[Path], site: Path) -> None:
    for path in wheels:
        with zipfile.ZipFile(path) as wheel:
            wheel.extractall(site)


def run_python(
    root: Path, cpu: str, site: Path, arguments: Sequence[str], qemu_options: Sequence[str] = ()
) -> str:
    """Standard output of the root's Python, with only `site` to import from and no network."""
    # QEMU 7.2 shows the host's file, which LiteRT cannot read. XNNPACK picks its kernels by this
    # one.
    features = "fp asimd crc32 cpuid" + (
        " atomics fphp asimdhp asimdrdm asimddp" if cpu == "cortex-a76" else ""
    )
    core = f"Features\t: {features}\nCPU implementer\t: 0x41\nCPU architecture: 8\n"
    core += f"CPU variant\t: 0x0\nCPU part\t: {CPUS[cpu]}\nCPU revision\t: 1\n"
    (root / "proc").mkdir(exist_ok=True)
    (root / "proc/cpuinfo").write_text(
        "".join(f"processor\t: {n}\n{core}\n" for n in range(os.cpu_count() or 1))
    )
    command = [
        "unshare",
        "--map-root-user",
        "--net",
        "qemu-aarch64",
        "-cpu",
        cpu,
        "-L",
        str(root),
        *qemu_options,
    ]
    environment = {"PATH": os.environ["PATH"], "PYTHONPATH": str(site), "OPENBLAS_NUM_THREADS": "1"}
    environment |= {"HOME": str(site), "PYTHONHOME": str(root / "usr"), "PYTHONHASHSEED": "0"}
    python = [str(root / "usr/bin/python3"), "-P", "-s", *arguments]
    return subprocess.run(
        [*command, *python], env=environment, check=True, stdout=subprocess.PIPE, text=True
    ).stdout

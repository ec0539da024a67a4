"""What a release must do before it may replace the current one."""

import re
import subprocess
import threading
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from . import InstallError
from .pi import Pi

# Together these stay under the 30 minutes that systemd gives the installer.
_SELF_TEST_SECONDS, _SERVING_SECONDS = 300, 900
_PAGES = ("/api/slides", "/")


@contextmanager
def _limited(process: "subprocess.Popen[str]", seconds: float) -> Iterator[IO[str]]:
    """The process's output. It is killed after that long, and in any case when the block ends."""
    timer = threading.Timer(seconds, process.kill)
    timer.start()
    with process:
        try:
            assert process.stdout
            yield process.stdout
        finally:
            timer.cancel()
            process.kill()


def _smearkit(pi: Pi, release: Path, *command: str) -> tuple[str, ...]:
    bundle = str(release / "bundle.zip")
    return ("-m", "toolkit", *command, "--bundle", bundle, "--data-dir", str(pi.data))


def self_test(pi: Pi, release: Path) -> None:
    # Importing as root leaves compiled modules, which the station's user could not write.
    imports = ("-c", "import toolkit.cli, device_runtime.cli.serve")
    doctor = _smearkit(pi, release, "doctor", "--software-only")
    for arguments, as_root in ((imports, True), (doctor, False)):
        process = pi.start_python(release, *arguments, as_root=as_root)
        with _limited(process, _SELF_TEST_SECONDS) as output:
            lines = output.read().strip().splitlines()
            if status := process.wait():
                raise InstallError(f"its self-test failed: {(lines or [f'status {status}'])[-1]}")


def serve_pages(pi: Pi, release: Path, when_migrated: Callable[[], None]) -> None:
    """Start the station on the real records, for this machine alone, and ask it for its pages."""
    serve = _smearkit(pi, release, "serve", "--camera", "none", "--port", "0")
    with _limited(pi.start_python(release, *serve), _SERVING_SECONDS) as output:
        address = _address_in(output)
        when_migrated()
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        for page in _PAGES:
            try:
                with opener.open(address + page, timeout=_SERVING_SECONDS) as response:
                    response.read()
            except OSError as error:
                raise InstallError(f"its station could not serve {page}: {error}") from error


def _address_in(output: IO[str]) -> str:
    """The station prints its address once it has opened the records and is listening."""
    last = "it stopped without a word"
    for line in output:
        if address := re.search(r"http://127\.0\.0\.1:[0-9]+", line):
            return address[0]
        last = line.strip() or last
    raise InstallError(f"its station did not start: {last}")

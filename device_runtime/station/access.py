"""Who may use the station: its PIN, and the guards against other web sites."""

import contextlib
import hmac
import ipaddress
import math
import re
import secrets
import socket
import threading
import time
from collections import deque
from collections.abc import Callable
from pathlib import Path
from urllib.parse import urlsplit

from flask import Request

from device_runtime.errors import SmearkitError
from device_runtime.reports.languages import _
from device_runtime.system.files import write_atomically

FREE_TRIES = 5
_FIRST_WAIT, _LONGEST_WAIT = 30, 900
_SESSION_SECONDS = 16 * 3600
_MAX_SESSIONS = 32

SECURITY_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self' blob: data:; connect-src 'self'; form-action 'self'; frame-ancestors "
    "'none'; base-uri 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class TooManyTriesError(SmearkitError):
    """Raised while the PIN may not be tried again."""


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def foreign_cause(request: Request, *, loopback_only: bool) -> str | None:
    """Why a request looks like another web site's doing, if it does."""
    if not _is_own_name(request.host, loopback_only):
        return "The station does not answer to this name. Use its address."
    follows_link = request.path == "/" and request.headers.get("Sec-Fetch-Mode") == "navigate"
    if (
        request.headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin")
        and not follows_link
    ):
        return "Requests from other web sites are refused."
    if request.headers.get("Origin", request.host_url).rstrip("/") != request.host_url.rstrip("/"):
        return "Requests from other web sites are refused."
    # A form cannot send this header, and a foreign script may not without our consent.
    if request.method not in ("GET", "HEAD") and "X-Smearkit" not in request.headers:
        return "A change needs the X-Smearkit header."
    return None


def _is_own_name(host: str, loopback_only: bool) -> bool:
    """A site can point a name of its own at the station, but cannot pose as a bare address."""
    try:
        name = urlsplit(f"//{host}").hostname or ""
        if loopback_only or is_loopback(name):
            return is_loopback(name)
        own = socket.gethostname().lower()
        return name in (own, f"{own}.local") or bool(ipaddress.ip_address(name))
    except ValueError:
        return False


def new_pin() -> str:
    return f"{secrets.randbelow(10**8):08}"


def read_pin(path: Path) -> str:
    """The PIN in that file. If there is no file, a random one is written to it."""
    if not path.exists():
        write_atomically(path, f"{new_pin()}\n".encode(), private=True)
    pin = path.read_text(encoding="utf-8-sig", errors="replace").strip()
    if not re.fullmatch("[0-9]{6,16}", pin):
        raise SmearkitError(f"{path}: a PIN is 6 to 16 digits")
    return pin


class PinGate:
    """After `FREE_TRIES` wrong PINs each try waits twice as long. A restart does not reset that."""

    def __init__(
        self, pin: str, tries_file: Path, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._pin, self._tries_file, self._clock = pin, tries_file, clock
        self._wrong = len(tries_file.read_bytes()) if tries_file.exists() else 0
        self._last_try = clock()
        self._sessions: deque[tuple[str, float]] = deque(maxlen=_MAX_SESSIONS)
        self._lock = threading.Lock()

    def enter(self, typed: str) -> str | None:
        """A session token for the right PIN, and None for a wrong one."""
        with self._lock:
            if self._wrong >= FREE_TRIES:
                wait = min(_LONGEST_WAIT, _FIRST_WAIT * 2 ** (self._wrong - FREE_TRIES))
                if (left := self._last_try + wait - self._clock()) > 0:
                    raise TooManyTriesError(
                        _("Too many wrong PINs. Wait {seconds} seconds.", seconds=math.ceil(left))
                    )
            digits = "".join(str(int(c)) for c in typed if c.isdecimal())
            right = hmac.compare_digest(digits, self._pin)
            self._wrong, self._last_try = (0 if right else min(self._wrong + 1, 50)), self._clock()
            with contextlib.suppress(OSError):  # On a full card the count in memory still holds.
                write_atomically(self._tries_file, b"x" * self._wrong, private=True)
            if not right:
                return None
            self._sessions.append((secrets.token_urlsafe(32), self._clock() + _SESSION_SECONDS))
            return self._sessions[-1][0]

    def admits(self, token: str) -> bool:
        with self._lock:
            return any(
                hmac.compare_digest(token.encode(), known.encode()) and self._clock() < until
                for known, until in self._sessions
            )

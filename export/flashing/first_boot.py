"""Have the next boot call our hook, whether or not the card has booted before.

cloud-init is left alone. Once it has run it uses its own copy of `user-data`, and a new instance id
would repeat the whole first-time set-up.
"""

import re
from pathlib import Path

from export.flashing.boot_partition import CardError, read_text

HOOK = "/boot/firmware/smearkit/hook.sh"
# The Pi boots as usual around the hook, so no failure of it can power the Pi off or loop.
KERNEL_OPTIONS = (
    f"systemd.run={HOOK}",
    "systemd.run_success_action=none",
    "systemd.run_failure_action=none",
    "systemd.wants=kernel-command-line.service",
    "systemd.unit=graphical.target",
)


def hook_changes(boot: Path) -> dict[str, bytes]:
    """The new contents of the files that must change. The same again if they have."""
    if (boot / "smearkit" / "installed.txt").exists():
        return {}  # The Pi's own installer service now looks for updates at every boot.
    tokens = read_text(boot / "cmdline.txt").split()
    scripts = [token for token in tokens if token.startswith("systemd.run=")]
    changes = {}
    if any(script.endswith("/firstrun.sh") for script in scripts):
        changes["firstrun.sh"] = _hooked_firstrun(boot / "firstrun.sh")
    elif not scripts:
        tokens += KERNEL_OPTIONS
    elif KERNEL_OPTIONS[0] not in scripts:
        raise CardError(f"{boot / 'cmdline.txt'}: already has {scripts[0]}; boot the Pi once first")
    if not changes or b"\r" in (boot / "cmdline.txt").read_bytes():
        changes["cmdline.txt"] = " ".join(tokens) + "\n"
    return {name: text.encode() for name, text in changes.items()}


def _hooked_firstrun(path: Path) -> str:
    """The initramfs cuts Imager's script at its `rm` line, so the call must come before that."""
    script = read_text(path)
    call = f"sh {HOOK} --then-reboot\n"
    if call in script:
        return script
    if not (removal := re.search(r"(?m)^.*rm.*firstrun\.sh[ \t]*$", script)):
        raise CardError(f"{path}: missing, or not as Imager writes it: no line removes firstrun.sh")
    return script[: removal.start()] + call + script[removal.start() :]

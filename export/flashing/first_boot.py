"""Have the first boot call our hook, in the way that the card calls for."""

import re
from pathlib import Path

import yaml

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
_CLOUD_CONFIG = "#cloud-config"


def hook_changes(boot: Path) -> dict[str, bytes]:
    """The new contents of the files that must change. The same again if they have."""
    if (boot / "smearkit" / "installed.txt").exists():
        return {}  # The Pi's own installer service now looks for updates at every boot.
    tokens = read_text(boot / "cmdline.txt").split()
    scripts = [token for token in tokens if token.startswith("systemd.run=")]
    changes = {}
    if any(script.endswith("/firstrun.sh") for script in scripts):
        changes["firstrun.sh"] = _hooked_firstrun(boot / "firstrun.sh")
    elif (boot / "user-data").exists() and (boot / "meta-data").exists():
        changes["user-data"] = _hooked_user_data(boot / "user-data")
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


def _hooked_user_data(path: Path) -> str:
    text = read_text(path).lstrip() or f"{_CLOUD_CONFIG}\n"
    if not text.startswith(_CLOUD_CONFIG):
        raise CardError(f"{path}: does not start with {_CLOUD_CONFIG}, so it cannot be merged")
    try:
        # runcmd is not tried again if the power fails during it. bootcmd is, at every boot.
        for key in ("runcmd", "bootcmd"):
            text = _with_command(text.removesuffix("\n") + "\n", key)
    except (yaml.YAMLError, TypeError, RecursionError) as error:
        raise CardError(
            f"{path}: not valid cloud-config: {' '.join(str(error).split())}"
        ) from error
    return text


def _with_command(text: str, key: str) -> str:
    """Add the hook to a list of commands, keeping the file's comments and layout where possible."""
    command = f"sh {HOOK}"
    settings = yaml.safe_load(text) or {}
    if not isinstance(settings, dict) or not isinstance(commands := settings.get(key) or [], list):
        raise TypeError(f"{key} must be a list in a mapping")
    if command in commands:
        return text
    wanted = settings | {key: [command, *commands]}
    if first_item := re.search(rf"(?m)^{key}:.*\n(?:[ \t]*(?:#.*)?\n)*( *)- ", text):
        at = first_item.start(1)
        edited = f"{text[:at]}{first_item[1]}- {command}\n{text[at:]}"
    else:
        edited = f"{text}{key}:\n  - {command}\n"
    try:
        if (first_item or key not in settings) and yaml.safe_load(edited) == wanted:
            return edited
    except yaml.YAMLError:
        pass
    return f"{_CLOUD_CONFIG}\n{yaml.safe_dump(wanted, sort_keys=False, allow_unicode=True)}"

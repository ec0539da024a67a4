"""The false-flag rate of the user's own microscope, stored for one bundle."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import msgspec

from device_runtime.counting.rates import ErrorRates, Rate
from device_runtime.counting.thin_film import Tally
from device_runtime.errors import SmearkitError
from device_runtime.model.bundle import Bundle
from device_runtime.system.files import write_atomically
from device_runtime.system.versions import decode_versioned, encode_indented

FORMAT_VERSION = 1
MIN_CELLS = 500
MAX_PLAUSIBLE_RATE = 0.015


class Calibration(msgspec.Struct, frozen=True):
    format_version: int
    bundle: str  # Its identity.
    false_flags: Rate


def calibration_path(bundle: Bundle, data_dir: Path) -> Path:
    return data_dir / "calibrations" / f"{bundle.identity}.json"


def calibrate(bundle: Bundle, slides: Mapping[str, Tally], data_dir: Path) -> Rate:
    """Store the rate on slides known to be negative. A refusal keeps the earlier calibration."""
    for name, tally in slides.items():
        # Calibrating on an infected slide would pass that many parasites off as false flags.
        # The worst laboratory's rate is no guide here, since it is as high as a heavy infection.
        if bundle.rates.false_flags and tally.flagged > max(2, MAX_PLAUSIBLE_RATE * tally.cells):
            raise SmearkitError(
                f"{name}: {tally.flagged} of {tally.cells} cells were flagged, too many for a "
                "clean slide; look at them with `smearkit screen --report`. Nothing was stored"
            )
    if (cells := sum(tally.cells for tally in slides.values())) < MIN_CELLS:
        raise SmearkitError(
            f"{', '.join(slides)}: only {cells} cells in accepted fields, and a calibration needs "
            f"{MIN_CELLS}. Nothing was stored"
        )
    rate = Rate.measure([(tally.flagged, tally.cells) for tally in slides.values()])
    stored = Calibration(FORMAT_VERSION, bundle.identity, rate)
    path = calibration_path(bundle, data_dir)
    write_atomically(path, encode_indented(stored), private=True)
    return rate


def rates_in_use(bundle: Bundle, data_dir: Path) -> ErrorRates:
    """The bundle's rates, with this microscope's false flags if it was calibrated for it."""
    path = calibration_path(bundle, data_dir)
    if not path.exists():
        return bundle.rates
    name = f"{path}: the calibration"
    try:
        stored = decode_versioned(path.read_bytes(), Calibration, FORMAT_VERSION, name)
    except msgspec.DecodeError as error:
        raise SmearkitError(f"{name} is damaged; calibrate again") from error
    if stored.bundle != bundle.identity:
        raise SmearkitError(f"{name} belongs to another bundle")
    return replace(bundle.rates, false_flags=stored.false_flags, calibrated=True)

import io
import json
import zipfile

import pytest

from device_runtime.system.files import cache_dir, write_atomically
from export.flashing import wheels


@pytest.fixture
def cached_wheels(tmp_path, monkeypatch):
    """One tiny stand-in wheel for each Python, pinned and cached, so nothing downloads."""
    pins = {}
    for python in ("3.11", "3.12", "3.13"):
        file = io.BytesIO()
        with zipfile.ZipFile(file, "w") as wheel:
            wheel.writestr(zipfile.ZipInfo("stand_in.py"), f"PYTHON = {python!r}")
        name = f"stand_in-1-cp{python.replace('.', '')}-none-any.whl"
        write_atomically(cache_dir() / "wheels" / name, file.getvalue())
        pins[python] = {
            name: {"sha256": wheels.sha256(file.getvalue()), "bytes": len(file.getvalue())}
        }
    (tmp_path / "pins.json").write_text(json.dumps(pins))
    monkeypatch.setattr(wheels, "PINS", tmp_path / "pins.json")
    monkeypatch.setattr(wheels, "_download", lambda *_: {})

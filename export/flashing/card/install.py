"""What a Pi runs as root at every boot. Every Pi in use calls it by this name."""

import importlib
import sys
from pathlib import Path

if __name__ == "__main__":
    # One zip, so that an interrupted `flash` cannot leave parts of two installers.
    sys.path.insert(0, str(Path(__file__).with_name("installer.zip")))
    importlib.import_module("installer.boot").main()

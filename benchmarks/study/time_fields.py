"""Time the fields named in the arguments, with the smearkit of the working folder.

It is passed to `python -c`, so that it runs on 0.1.0 too, whose modules have other names.
"""

import json
import sys
import time
from collections.abc import Callable
from importlib import import_module
from pathlib import Path

from PIL import Image

_TODAY = ("model.bundle", "screening.slide", "system.threads")
_FIRST_RELEASE = ("bundle", "slide_files", "parallel")


def _decode(path: Path) -> None:
    with Image.open(path) as image:
        image.load()


def _main(paths: list[Path]) -> None:
    names = _FIRST_RELEASE if Path("device_runtime/slide_files.py").exists() else _TODAY
    bundles, slides, threads = (import_module(f"device_runtime.{name}") for name in names)
    threads.prepare_for_threads()
    bundle = bundles.load_bundle()
    slides.summarise_field(bundle, paths[0])
    jobs: dict[str, Callable[[], object]] = {
        "decode": lambda: list(map(_decode, paths)),
        "alone": lambda: [slides.summarise_field(bundle, path) for path in paths],
        "in_slide": lambda: slides.screen_slide(bundle, paths, 1),
    }
    seconds = {}
    for name, job in jobs.items():
        start = time.process_time()
        job()
        seconds[name] = (time.process_time() - start) / len(paths)
    print(json.dumps(seconds))


if __name__ == "__main__":
    _main([Path(argument) for argument in sys.argv[1:]])

"""The step `interfaces`: the same real fields through the API, the commands and the station."""

import os
import shutil
import statistics
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from PIL import Image

from benchmarks.processes import processor_seconds, run_smearkit
from benchmarks.study.fields import spread
from benchmarks.study.local_station import ADD_FIELD, DRAW_PAGE, LOAD_PICTURES, LocalSlide
from benchmarks.study.steps import Measured, Setting
from device_runtime import load_bundle, screen_slide
from device_runtime.counting.films import Film
from device_runtime.system.threads import prepare_for_threads

_FIELDS, _PAGES = 40, 2


def measure(setting: Setting) -> Measured:
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    prepare_for_threads()
    thick = setting.fields.parent / "thick"
    sets = {
        "Thin: Chula": (Film.THIN, setting.fields / "chula"),
        "Thin: IML": (Film.THIN, setting.fields / "iml"),
        "Thin: BBBC041": (Film.THIN, setting.fields / "bbbc041"),
        "Thin: MP-IDB": (Film.THIN, setting.fields / "mpidb"),
        "Thin: NIH": (Film.THIN, setting.fields / "nih"),
        "Thick: Rwanda": (Film.THICK, thick / "rwanda"),
        "Thick: phones": (Film.THICK, thick / "unlabelled"),
    }
    return {"sets": {name: _times(film, spread(at, _FIELDS)) for name, (film, at) in sets.items()}}


def _times(film: Film, pictures: list[Path]) -> dict[str, float]:
    """Processor seconds: for a field, except those of `start` and `page`."""
    count = len(pictures)
    first, whole = _commands(film, pictures[:1]), _commands(film, pictures)
    further = {name: (whole[name] - first[name]) / (count - 1) for name in whole}
    return {
        "fields": count,
        "start": first["json"],
        **further,
        **_api(film, pictures),
        **_station(film, pictures),
    }


def _commands(film: Film, pictures: list[Path]) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as name:
        (slide := Path(name) / "slide").mkdir()
        for picture in pictures:
            shutil.copy(picture, slide)
        commands = {
            "json": ("screen", "--json"),
            "report": ("screen", f"--report={name}/report.html"),
            "batch": ("batch", f"--out={name}/slides.csv"),
        }
        shared = (str(slide), f"--film={film}", "--threads=1", f"--data-dir={name}")
        seconds = {}
        for label, command in commands.items():
            start = processor_seconds()
            run_smearkit(*command, *shared)
            seconds[label] = processor_seconds() - start
        return seconds


def _api(film: Film, pictures: list[Path]) -> dict[str, float]:
    bundle = load_bundle(film=film)
    screen_slide(bundle, pictures[:1], threads=1)
    start = time.process_time()
    for picture in pictures:
        with Image.open(picture) as image:
            image.load()
    decoded = time.process_time()
    screen_slide(bundle, pictures, threads=1)
    count = len(pictures)
    return {"decode": (decoded - start) / count, "api": (time.process_time() - decoded) / count}


def _station(film: Film, pictures: list[Path]) -> dict[str, float]:
    with ExitStack() as stack:
        slide = LocalSlide(stack, film)
        for picture in pictures:
            slide.add_field(picture.read_bytes())
        for _ in range(_PAGES):
            slide.review_page()
    mean = {work: statistics.mean(seconds) for work, seconds in slide.seconds.items()}
    return {"http": mean[ADD_FIELD], "page": mean[DRAW_PAGE] + mean[LOAD_PICTURES]}

"""What a field and a page of the review cost on a long slide, beside a usual one."""

import statistics
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

import click

from device_runtime.cameras.choice import choose_camera
from device_runtime.imaging.previews import encode_jpeg
from device_runtime.model.bundle import load_bundle
from device_runtime.records.database import Database
from device_runtime.records.records import Records
from device_runtime.station.app import create_app
from device_runtime.station.microscope import Microscope
from device_runtime.station.options import StationOptions
from device_runtime.synthetic.slide import slide_field
from device_runtime.system.threads import prepare_for_threads

_SLIDE = "/api/slides/1"
_TIMED_FIELDS, _TIMED_PAGES = 12, 8


class _Slide:
    """Makes the requests that the station's page makes, and keeps their CPU time."""

    def __init__(self, stack: ExitStack) -> None:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        records = Records(stack.enter_context(closing(Database(folder))))
        microscope = Microscope(records, load_bundle(), choose_camera("none"), reserved_bytes=0)
        app = create_app(stack.enter_context(closing(microscope)), StationOptions())
        self._client = app.test_client()
        self.seconds: dict[str, list[float]] = defaultdict(list)
        self.post("/api/slides", json={"sample_id": "long"})

    def post(self, path: str, **body: Any) -> Any:
        response = self._client.post(path, headers={"X-Smearkit": "1"}, **body)
        assert response.status_code == 200, response.json
        return response.json

    def get(self, path: str) -> Any:
        return self._client.get(path).json

    @contextmanager
    def _timed(self, work: str) -> Iterator[None]:
        start = time.process_time()
        yield
        self.seconds[work].append(time.process_time() - start)

    def add_field(self, picture: bytes) -> None:
        with self._timed("Add a field, and show the result"):
            field = self.post(f"{_SLIDE}/upload", data=picture)
            self.get(f"{_SLIDE}?latest=30")
            self.get(f"/api/fields/{field['id']}")

    def review_page(self) -> None:
        with self._timed("Draw a page"):
            cells = self.get(f"{_SLIDE}/review")["cells"]
        with self._timed("Load its pictures"):
            for cell in cells:
                self.get(f"/marks/{cell['id']}.jpg")
        for cell in cells:
            verdict = "parasite" if cell["flagged"] else "not_parasite"
            self.post(f"/api/marks/{cell['id']}", json={"verdict": verdict})


@click.command()
@click.option("--cells", type=(int, int), default=(5000, 75_000), show_default=True)
def long_slide(cells: tuple[int, int]) -> None:
    """Fill two stations with drawn fields, then time the same work on each in turn."""
    prepare_for_threads()
    pictures = (encode_jpeg(slide_field(number), 92) for number in range(10**6))
    with ExitStack() as stack:
        slides = [_Slide(stack) for _ in cells]
        for slide, wanted in zip(slides, cells, strict=True):
            while wanted > 0:
                wanted -= slide.post(f"{_SLIDE}/upload", data=next(pictures))["cell_count"]
        for _, picture in zip(range(_TIMED_FIELDS), pictures, strict=False):
            for slide in slides:
                slide.add_field(picture)
        for _ in range(_TIMED_PAGES):
            for slide in slides:
                slide.review_page()
    click.echo(f"| Median CPU time, ms | {cells[0]:,} cells | {cells[1]:,} cells |\n|---|--:|--:|")
    for work in slides[0].seconds:
        short, long = (1000 * statistics.median(slide.seconds[work]) for slide in slides)
        click.echo(f"| {work} | {short:.0f} | {long:.0f} |")


if __name__ == "__main__":
    long_slide()

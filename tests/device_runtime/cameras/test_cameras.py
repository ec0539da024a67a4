import json
import os
import sys
import threading
from contextlib import closing

import cv2
import numpy as np
import pytest

from device_runtime.cameras.choice import choose_camera
from device_runtime.cameras.feed import LiveFeed
from device_runtime.cameras.focus import HandsFree, focus_level
from device_runtime.cameras.interface import Camera
from device_runtime.cameras.pi import PiCamera
from device_runtime.cameras.shading import correct_shading, measure_shading
from device_runtime.cameras.usb import UsbCamera
from device_runtime.errors import CameraError, FieldRejectedError
from device_runtime.synthetic.fields import draw_field
from tests.support.drawn_data import field_jpeg
from tests.support.stations import wait_until

# Accepts only options that rpicam-apps defines, and only for the program that defines them.
STAND_IN = """
import argparse, json, pathlib, sys, time
here = pathlib.Path(__file__).parent
parser = argparse.ArgumentParser(allow_abbrev=False)
for flag in ("--nopreview", "--list-cameras", "--flush"):
    parser.add_argument(flag, action="store_true")
for name in ("--width", "--height", "--timeout", "--shutter", "--quality"):
    parser.add_argument(name, type=int)
for name in ("--gain", "--framerate"):
    parser.add_argument(name, type=float)
parser.add_argument("--awbgains", type=lambda text: [float(gain) for gain in text.split(",")])
parser.add_argument("--denoise", choices=["auto", "off", "cdn_off", "cdn_fast", "cdn_hq"])
parser.add_argument("--metadata-format", choices=["json", "txt"])
parser.add_argument("--metadata")
parser.add_argument("--output")
video = __file__.endswith("vid")
if video:
    parser.add_argument("--codec", choices=["h264", "libav", "mjpeg", "yuv420"], default="h264")
options = parser.parse_args()
if options.list_cameras:
    sys.exit(print("Available cameras\\n-----------------\\n0 : imx219 [3280x2464]"))
while (here / "loose-cable").exists():
    time.sleep(0.05)
if not video:
    chosen = {"ExposureTime": 9000, "AnalogueGain": 1.5, "ColourGains": [1.25, 1.75]}
    sys.exit(not pathlib.Path(options.metadata).write_text(json.dumps(chosen)))
assert (options.codec, options.output, options.timeout) == ("mjpeg", "-", 0)
(here / "options.json").write_text(json.dumps(vars(options)))
while True:
    if not (here / "loose-cable").exists():
        sys.stdout.buffer.write((here / "frame.jpg").read_bytes())
        sys.stdout.flush()
    time.sleep(0.05)
"""


@pytest.fixture
def rpicam(tmp_path, monkeypatch):
    for name in ("rpicam-still", "rpicam-vid"):
        (tmp_path / name).write_text(f"#!{sys.executable}{STAND_IN}")
        (tmp_path / name).chmod(0o755)
    (tmp_path / "frame.jpg").write_bytes(field_jpeg(1))
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    return tmp_path


def problem_of(feed):
    try:
        feed.latest()
    except CameraError as error:
        return str(error)
    return ""


def test_the_pi_camera_is_found_and_streams_with_its_exposure_fixed(rpicam):
    with closing(LiveFeed(choose_camera("auto"))) as feed:
        frame = feed.fresh()
    assert (frame.camera, frame.pixels.shape) == ("pi", (480, 640, 3))
    assert frame.pixels[..., 0].mean() > frame.pixels[..., 1].mean()
    options = json.loads((rpicam / "options.json").read_text())
    assert (options["shutter"], options["gain"], options["awbgains"]) == (9000, 1.5, [1.25, 1.75])


def test_a_loose_cable_gives_a_message_and_the_camera_recovers(rpicam):
    with closing(LiveFeed(lambda: PiCamera(timeout=2))) as feed:
        wait_until(lambda: not problem_of(feed))
        (rpicam / "loose-cable").touch()
        wait_until(lambda: "ribbon cable" in problem_of(feed))
        (rpicam / "loose-cable").unlink()
        wait_until(lambda: not problem_of(feed))


def test_a_driver_that_blocks_for_ever_is_left_behind():
    released, connections = threading.Event(), []

    class Blocking(Camera):
        name = "blocking"

        def read(self):
            if self is connections[0]:
                released.wait()
            return np.full((4, 4, 3), connections.index(self), np.uint8)

    def connect():
        connections.append(Blocking())
        return connections[-1]

    with closing(LiveFeed(connect, timeout=0.5)) as feed:
        wait_until(lambda: not problem_of(feed))
        released.set()
        assert feed.fresh().pixels.min() > 0


def test_the_usb_camera_fixes_its_exposure_and_reports_being_unplugged(monkeypatch):
    class Device(dict):
        plugged = True

        def open(self, _index):
            return self.plugged

        def set(self, control, value):
            self[control] = value
            return True

        def get(self, control):
            return 150

        def grab(self):
            return self.plugged

        def read(self):
            return self.plugged, np.full((2, 2, 3), (1, 2, 3), np.uint8)

    device = Device()
    monkeypatch.setattr(cv2, "VideoCapture", lambda: device)
    camera = UsbCamera()
    camera.open(None)
    assert (
        device[cv2.CAP_PROP_AUTO_EXPOSURE],
        device[cv2.CAP_PROP_AUTO_WB],
        device[cv2.CAP_PROP_EXPOSURE],
    ) == (1, 0, 150)
    assert camera.read()[0, 0].tolist() == [3, 2, 1]
    device.plugged = False
    with pytest.raises(CameraError, match="plug it in"):
        camera.read()


def test_a_blank_evens_out_light_and_colour():
    fall_off = 1 - (np.hypot(*(np.indices((480, 640)) - [[[240]], [[320]]])) / 400)[
        ..., None
    ] ** 2 * (0.5, 0.3, 0.4)
    blank = (210 * fall_off).astype(np.uint8)
    evened = correct_shading(blank, measure_shading(blank))[20:-20, 20:-20]
    assert np.ptp(blank) > 90
    assert np.ptp(evened, axis=(0, 1)).max() < 12


@pytest.mark.parametrize(
    ("level", "cause"), [(20, "too dark"), (255, "overexposed"), (None, "shows cells")]
)
def test_a_bad_blank_is_refused(infected, level, cause):
    with pytest.raises(FieldRejectedError, match=cause):
        measure_shading(np.full((480, 640, 3), level, np.uint8) if level else infected.pixels)


def test_the_focus_meter_falls_with_blur(infected):
    levels = [
        focus_level(cv2.GaussianBlur(infected.pixels, (0, 0), blur)) for blur in (0.3, 1.5, 3, 8)
    ]
    assert levels == sorted(levels, reverse=True)
    assert levels[0] > 2 * levels[-1]


def test_hands_free_fires_once_for_each_place_where_the_stage_rests():
    film, trigger = draw_field(1, (1800, 480)).pixels, HandsFree()
    stage = [0] * 6 + [150, 300, 450, 600] + [800] * 6
    fired = [x for x in stage if trigger.should_capture(film[:, x : x + 640].copy())]
    assert fired == [0, 800]


def test_hands_free_tries_a_rejected_place_again_once_it_is_sharper(infected):
    soft, trigger = cv2.GaussianBlur(infected.pixels, (0, 0), 5), HandsFree()
    assert sum(trigger.should_capture(soft) for _ in range(5)) == 1
    trigger.retry_when_sharper(soft)
    assert sum(trigger.should_capture(soft) for _ in range(5)) == 0
    assert sum(trigger.should_capture(infected.pixels) for _ in range(5)) == 1

"""The Raspberry Pi camera, through the rpicam programs that every Pi OS image has."""

import json
import subprocess
import tempfile
import threading
from pathlib import Path

from device_runtime.array_types import Array
from device_runtime.cameras.interface import Camera, Exposure
from device_runtime.errors import CameraError, PictureError
from device_runtime.imaging.pictures import read_picture
from device_runtime.reports.languages import N_

# Camera v2's whole sensor, binned. On other sensors rpicam picks the nearest mode and scales.
_FRAME = ("--nopreview", "--width", "1640", "--height", "1232", "--denoise", "off")
_JPEG_START, _JPEG_END = b"\xff\xd8", b"\xff\xd9"
_MAX_FRAME_BYTES = 16_000_000
_ADVICE = "switch the Pi off and check its ribbon cable"


def _run(command: list[str], timeout: float) -> str:
    try:
        return subprocess.run(
            command, capture_output=True, text=True, timeout=timeout, check=True
        ).stdout
    except FileNotFoundError as error:
        raise CameraError(f"{command[0]} is not installed; use --camera usb, or Pi OS") from error
    except subprocess.TimeoutExpired as error:
        raise CameraError(
            N_("the Pi camera does not answer; switch the Pi off and check its ribbon cable")
        ) from error
    except subprocess.CalledProcessError as error:
        cause = (error.stderr.strip().splitlines() or ["no message"])[-1]
        raise CameraError(f"the Pi camera failed ({cause}); {_ADVICE}") from error


def pi_camera_is_attached() -> bool:
    try:
        return "Available cameras" in _run(["rpicam-still", "--list-cameras"], timeout=8)
    except CameraError:
        return False


class PiCamera(Camera):
    """One process holds the camera at a time, so captures come from the live stream."""

    name = "pi"

    def __init__(self, timeout: float = 8) -> None:
        self._timeout = timeout
        self._process: subprocess.Popen[bytes] | None = None
        self._arrived = threading.Condition()
        self._latest: bytes | None = None
        self._ended = False

    def open(self, exposure: Exposure | None) -> Exposure:
        exposure = exposure or self._measure_light()
        command = ["rpicam-vid", *_FRAME, "--timeout", "0", "--framerate", "5", "--flush"]
        command += ["--codec", "mjpeg", "--quality", "93", "--output", "-"]
        command += ["--shutter", f"{exposure['shutter']:.0f}", "--gain", f"{exposure['gain']:.3f}"]
        command += ["--awbgains", f"{exposure['red']:.3f},{exposure['blue']:.3f}"]
        try:
            self._process = subprocess.Popen(
                command, bufsize=0, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
            )
        except OSError as error:
            raise CameraError(f"rpicam-vid cannot be started: {error.strerror}") from error
        threading.Thread(target=self._drain, args=(self._process,), daemon=True).start()
        return exposure

    def _measure_light(self) -> Exposure:
        with tempfile.TemporaryDirectory() as folder:
            metadata = Path(folder, "metadata.json")
            command = ["rpicam-still", *_FRAME, "--timeout", "1500", "--output", f"{folder}/x.jpg"]
            _run(
                [*command, "--metadata", str(metadata), "--metadata-format", "json"], self._timeout
            )
            try:
                chosen = json.loads(metadata.read_bytes())
                red, blue = chosen["ColourGains"]
                gain = chosen["AnalogueGain"] * chosen.get("DigitalGain", 1)
                return {"shutter": chosen["ExposureTime"], "gain": gain, "red": red, "blue": blue}
            except (OSError, ValueError, KeyError, TypeError) as error:
                raise CameraError(
                    N_("the Pi camera reported no exposure or white balance")
                ) from error

    def _drain(self, process: subprocess.Popen[bytes]) -> None:
        """Keep only the newest frame, or a slow reader would capture where the stage used to be."""
        assert process.stdout is not None
        pending = b""
        with process.stdout as stream:
            while (chunk := stream.read(1 << 18)) and len(pending) < _MAX_FRAME_BYTES:
                whole, found, pending = (pending + chunk).rpartition(_JPEG_END)
                if found:
                    with self._arrived:
                        self._latest = whole[whole.rfind(_JPEG_START) :] + _JPEG_END
                        self._arrived.notify_all()
        with self._arrived:
            self._ended = True
            self._arrived.notify_all()

    def read(self) -> Array:
        with self._arrived:
            self._latest = None
            self._arrived.wait_for(lambda: self._latest or self._ended, self._timeout)
            frame = self._latest
        if frame is None:
            raise CameraError(
                N_(
                    "the Pi camera stopped sending pictures; "
                    "switch the Pi off and check its ribbon cable"
                )
            )
        try:
            return read_picture(frame, allow_grey=True).pixels
        except PictureError as error:
            raise CameraError(
                N_(
                    "the Pi camera sent a damaged picture; "
                    "switch the Pi off and check its ribbon cable"
                )
            ) from error

    def close(self) -> None:
        if self._process:
            self._process.kill()
            self._process.wait()

"""A USB microscope camera, through OpenCV."""

import logging

import cv2

from device_runtime.array_types import Array
from device_runtime.cameras.interface import Camera, Exposure
from device_runtime.errors import CameraError
from device_runtime.reports.languages import N_

_SIZE = (1920, 1440)  # The driver settles on the nearest size that the camera has.
_SETTLING_FRAMES = 15
_V4L2_MANUAL_EXPOSURE, _V4L2_AUTOMATIC_EXPOSURE = 1, 3
_CONTROLS = {"exposure": cv2.CAP_PROP_EXPOSURE, "temperature": cv2.CAP_PROP_WB_TEMPERATURE}
_log = logging.getLogger(__name__)


class UsbCamera(Camera):
    name = "usb"

    def __init__(self, index: int = 0) -> None:
        self._index = index
        self._device = cv2.VideoCapture()

    def open(self, exposure: Exposure | None) -> Exposure:
        device = self._device
        if not device.open(self._index):
            raise CameraError(f"no USB camera answers as number {self._index}; plug it in")
        device.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))
        device.set(cv2.CAP_PROP_FRAME_WIDTH, _SIZE[0])
        device.set(cv2.CAP_PROP_FRAME_HEIGHT, _SIZE[1])
        device.set(cv2.CAP_PROP_BUFFERSIZE, 1)
        if exposure is None:
            device.set(cv2.CAP_PROP_AUTO_EXPOSURE, _V4L2_AUTOMATIC_EXPOSURE)
            device.set(cv2.CAP_PROP_AUTO_WB, 1)
            for _ in range(_SETTLING_FRAMES):
                device.grab()
            exposure = {name: device.get(control) for name, control in _CONTROLS.items()}
        fixed = device.set(cv2.CAP_PROP_AUTO_EXPOSURE, _V4L2_MANUAL_EXPOSURE)
        fixed &= device.set(cv2.CAP_PROP_AUTO_WB, 0)
        for name, value in exposure.items():
            if value > 0:  # OpenCV gives -1 for a control that the camera lacks.
                device.set(_CONTROLS[name], value)
        if not fixed:
            _log.warning("This USB camera does not let its exposure and white balance be fixed")
        return exposure

    def read(self) -> Array:
        self._device.grab()  # The waiting frame may be from before the stage moved.
        worked, frame = self._device.read()
        if not worked:
            raise CameraError(N_("the USB camera stopped sending pictures; plug it in again"))
        return cv2.cvtColor(frame, cv2.COLOR_BGR2RGB)

    def close(self) -> None:
        self._device.release()

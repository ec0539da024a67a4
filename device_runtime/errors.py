"""The errors that a user can act on. Each message is one line that names the cause."""

from typing import Any

from device_runtime.rejections import Reason, Rejection


class SmearkitError(Exception):
    """Raised for unusable input. The command line prints it and exits with status 2."""


class RejectionError(SmearkitError):
    """Raised for a picture that cannot be used. Show it through `reports.rejections.word_error`."""

    def __init__(self, reason: Reason, **figures: int | float | str) -> None:
        super().__init__(reason.replace("_", " "))
        self.rejection = Rejection(reason, figures)

    def __reduce__(self) -> tuple[Any, ...]:
        """So that it can pass from one process to another."""
        return type(self), (self.rejection.reason,), vars(self) | {"args": self.args}


class PictureError(RejectionError):
    """Raised when a file is not a whole, colour picture within the size limit."""


class FieldRejectedError(RejectionError):
    """Raised when a field fails the quality check."""


class BundleError(SmearkitError):
    """Raised when a bundle is damaged, altered, too new, unsafe or fails its self-test."""


class CameraError(SmearkitError):
    """Raised when a camera is missing, unplugged or stalled."""

"""The errors that a user can act on. Each message is one line that names the cause."""


class SmearkitError(Exception):
    """Raised for unusable input. The command line prints it and exits with status 2."""


class PictureError(SmearkitError):
    """Raised when a file is not a whole, colour picture within the size limit."""


class FieldRejectedError(SmearkitError):
    """Raised when a field fails the quality check. The message says what to do."""


class BundleError(SmearkitError):
    """Raised when a bundle is damaged, altered, too new, unsafe or fails its self-test."""


class CameraError(SmearkitError):
    """Raised when a camera is missing, unplugged or stalled."""

"""Screen blood films from Python. docs/python-api.md has examples.

The names below are the whole public interface. They load on first use, so that importing one
module of this package does not load all the others.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from device_runtime.api import (
        Cell,
        FieldResult,
        SlideResult,
        WhiteCell,
        screen_field,
        screen_slide,
    )
    from device_runtime.counting.thin_film import Outcome
    from device_runtime.errors import BundleError, FieldRejectedError, PictureError, SmearkitError
    from device_runtime.model.bundle import Bundle, load_bundle
    from device_runtime.rejections import Reason

__all__ = [
    "Bundle",
    "BundleError",
    "Cell",
    "FieldRejectedError",
    "FieldResult",
    "Outcome",
    "PictureError",
    "Reason",
    "SlideResult",
    "SmearkitError",
    "WhiteCell",
    "load_bundle",
    "screen_field",
    "screen_slide",
]


def __getattr__(name: str) -> Any:
    for home in ("errors", "model.bundle", "api") if name in __all__ else ():
        if hasattr(module := importlib.import_module(f"{__name__}.{home}"), name):
            return getattr(module, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__

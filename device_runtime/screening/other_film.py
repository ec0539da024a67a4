"""Say so when a picture that is given as a thin film is a thick one."""

import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from device_runtime.counting.films import Film
from device_runtime.errors import FieldRejectedError
from device_runtime.imaging.flattening import flattened
from device_runtime.imaging.illumination import LitView
from device_runtime.imaging.specks import Specks
from device_runtime.model.bundle import DEFAULT_BUNDLES, SCOUT
from device_runtime.model.thick_scout import THUMBNAIL, Scout
from device_runtime.rejections import Reason
from device_runtime.screening.thick_quality import has_specks

_LAMP = (Reason.TOO_DARK, Reason.GREY)
_SPECKS = 10
_SURELY_NOT, _CERTAINLY_NOT = -2, -4  # Log-odds of a thin film.
_SPARSE = 0.35  # The share of the view that cells cover.


@cache
def _scout() -> Scout:
    with zipfile.ZipFile(DEFAULT_BUNDLES[Film.THICK]) as archive:
        return Scout(archive.read(SCOUT))


def _shows_something(view: LitView) -> bool:
    """To the scout, a blank looks like a bare part of a thick film."""
    return has_specks(Specks.of(flattened(view, 2 * THUMBNAIL / view.side), _SPECKS))


def _is_thick(view: LitView, limit: float = _SURELY_NOT) -> bool:
    glance = _scout()(view)
    return max(glance.thin, glance.foreign) < limit and _shows_something(view)


def check_film(view: LitView, coverage: float) -> None:
    """A thick film's white cells can pass for sparse red ones. Raises `FieldRejectedError`."""
    if coverage < _SPARSE and _is_thick(view, _CERTAINLY_NOT):
        raise FieldRejectedError(Reason.THICK_FILM)


@contextmanager
def naming_thick_films(view: LitView) -> Iterator[None]:
    """Within this, a thin film's rejection becomes `THICK_FILM` where that is its cause."""
    try:
        yield
    except FieldRejectedError as error:
        if error.rejection.reason not in _LAMP and _is_thick(view):
            raise FieldRejectedError(Reason.THICK_FILM) from error
        raise

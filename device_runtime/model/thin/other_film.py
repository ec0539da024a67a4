"""Say so when a picture that is given as a thin film is a thick one."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from device_runtime.errors import FieldRejectedError
from device_runtime.imaging.flattening import flattened
from device_runtime.imaging.illumination import LitView
from device_runtime.imaging.specks import Specks
from device_runtime.model.thick.scout import THUMBNAIL, Scout
from device_runtime.rejections import Reason

_SPECK_DEPTH = 8
_LIKELY_NOT, _SURELY_NOT, _CERTAINLY_NOT = -1, -2, -4  # Log-odds of a thin film.
_SPARSE = 0.35  # The share of the view that cells cover.
_DOUBTFUL = 0.85  # The finder's median confidence.


@dataclass(frozen=True)
class OtherFilm:
    scout: Callable[[], Scout]  # Most slides never need one.

    def check(self, view: LitView, coverage: float, confidence: float) -> None:
        """Its white cells can pass for sparse red ones, and its clouds for doubtful ones.

        Raises `FieldRejectedError`.
        """
        limit = _LIKELY_NOT if confidence < _DOUBTFUL else _CERTAINLY_NOT
        if (coverage < _SPARSE or confidence < _DOUBTFUL) and self._is_thick(view, limit):
            raise FieldRejectedError(Reason.THICK_FILM)

    @contextmanager
    def named_as_cause(self, view: LitView) -> Iterator[None]:
        """Within this, a thin film's rejection becomes `THICK_FILM` where that is its cause."""
        try:
            yield
        except FieldRejectedError as error:
            if self._is_thick(view, _SURELY_NOT):
                raise FieldRejectedError(Reason.THICK_FILM) from error
            raise

    def _is_thick(self, view: LitView, limit: float) -> bool:
        glance = self.scout()(view)
        if max(glance.thin, glance.foreign) >= limit:
            return False
        # To the scout, a blank looks like a bare part of a thick film.
        specks = Specks.of(flattened(view, 2 * THUMBNAIL / view.side), 1)
        return bool(specks.depths.max(initial=0) >= _SPECK_DEPTH)

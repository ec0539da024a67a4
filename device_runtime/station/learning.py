"""Adapt the station's bundle to its reviewed slides, beside the work at the microscope."""

import logging
import threading

from device_runtime.errors import SmearkitError
from device_runtime.learning.adapting import adapt_bundle, require_adaptable, seen_slides
from device_runtime.learning.evidence import SlideVerdicts, require_enough
from device_runtime.learning.judged_cells import MAX_SLIDES, judged_cells
from device_runtime.learning.judged_slides import own_finished_slides, slide_name
from device_runtime.records.records import Records
from device_runtime.records.store.database import Database
from device_runtime.refusals import NotAdaptedError, Refusal
from device_runtime.reports.languages import N_
from device_runtime.station.models import Models
from device_runtime.station.track_record import TrackRecord

_SHARE_FOR_PICTURES = 0.8  # Of the time. The fit takes the rest.
_INTERRUPTED = N_("it was interrupted several times")
_log = logging.getLogger(__name__)


class _ClosingError(Exception):
    """Ends the work when the station stops. It begins again at the next start."""


class Learning:
    """One thread, which sleeps until an adaptation is wanted. `progress` runs from 0 to 1."""

    def __init__(self, database: Database, models: Models, track_record: TrackRecord) -> None:
        self._records = Records(database)  # Its own, so that the open slide's census stays cached.
        self._models, self._track_record = models, track_record
        self.progress = 0.0
        self._wake, self._closing = threading.Event(), False
        self._thread = threading.Thread(target=self._work, name="learning", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closing = True
        self._wake.set()
        self._thread.join()

    def obstacle(self) -> Refusal | None:
        """What can be told from the slides' results alone, before any picture is read."""
        bundle = self._models.in_use
        seen = set(seen_slides(bundle))
        tallies = [
            slide.result.result.tally
            for slide in own_finished_slides(self._records, MAX_SLIDES)
            if slide.result and slide_name(slide) not in seen
        ]
        try:
            require_adaptable(bundle)
            require_enough(
                [SlideVerdicts(x.judged - x.unsure, x.parasites + x.gametocytes) for x in tallies]
            )
        except NotAdaptedError as error:
            return error.refusal
        return None

    def start(self) -> None:
        self._models.want_adaptation()
        self._wake.set()

    def _work(self) -> None:
        if self._models.problem:
            return
        self._track_record.refresh(self._models.in_use)
        while not self._closing:
            if self._models.state.wanted:
                self._attempt()
            self._wake.wait()
            self._wake.clear()

    def _attempt(self) -> None:
        models = self._models
        try:
            if not models.count_attempt():
                raise SmearkitError(_INTERRUPTED)
            models.take_in(self._adapted())
        except _ClosingError:
            return
        except NotAdaptedError as error:
            models.give_up(refusal=error.refusal)
        except Exception as error:  # Whatever went wrong, screening goes on with the old bundle.
            _log.exception("Adapting failed")
            models.give_up(failure=str(error)[:200] or type(error).__name__)
        finally:
            self.progress = 0

    def _adapted(self) -> bytes:
        def advance(share: float) -> None:
            if self._closing:
                raise _ClosingError
            self.progress = _SHARE_FOR_PICTURES * share

        bundle, slides = self._models.in_use, own_finished_slides(self._records, MAX_SLIDES)
        require_adaptable(bundle)
        # One core, so that the live view and capture keep theirs.
        cells = list(judged_cells(self._records, slides, bundle, 1, advance))
        return adapt_bundle(bundle, cells, lambda: advance(1))

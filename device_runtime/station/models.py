"""The station's bundles: the one that it was given, and those that it adapted from that."""

import io
import logging
import threading
from collections.abc import Callable
from enum import StrEnum
from functools import cached_property
from pathlib import Path

import msgspec

from device_runtime.counting.films import Film
from device_runtime.counting.rates import ErrorRates
from device_runtime.errors import BundleError, SmearkitError
from device_runtime.model.bundle import Bundle, load_bundle, open_bundle
from device_runtime.records.store.database import Database, StorageError
from device_runtime.records.store.rows import Slide, SlideEntry
from device_runtime.refusals import Refusal
from device_runtime.reports.languages import _
from device_runtime.system.files import write_atomically

_SETTING = "models"
_MAX_ATTEMPTS = 3
_log = logging.getLogger(__name__)


class OtherModelError(SmearkitError):
    """Raised for a choice that was made about another bundle than the one now at stake."""


class Renewal(StrEnum):
    """Where the station stands with adapting again by itself, after an update or damage."""

    UNDER_WAY = "under_way"
    DONE = "done"
    FAILED = "failed"


class ModelState(msgspec.Struct, frozen=True):
    """One row of the records' settings, so each change is whole after a power cut."""

    given: str  # This and the next two hold bundles' identities.
    accepted: tuple[str, ...] = ()  # The last is in use. Going back moves it to `undone`.
    undone: tuple[str, ...] = ()
    offer: str | None = None
    wanted: bool = False  # An adaptation is, and has not ended yet.
    attempts: int = 0
    renewal: Renewal | None = None  # Until the operator has read of it.
    refusal: Refusal | None = None
    failure: str | None = None


class Models:
    """`given` may be why there is none. What was adapted then waits for that bundle's return."""

    def __init__(
        self, database: Database, given: Bundle | BundleError, thick_path: Path | None = None
    ) -> None:
        self._database, self._given, self._lock = database, given, threading.RLock()
        self._thick_path = thick_path
        self._loaded: dict[str, Bundle] = {}
        if isinstance(given, BundleError):
            self.state = ModelState("")
            return
        stored = database.setting(_SETTING)
        self.state = msgspec.convert(stored, ModelState) if stored else ModelState(given.identity)
        state = self.state
        if state.given != given.identity or not all(map(self.find, state.accepted[-1:])):
            self.state = ModelState(given.identity)
            renew = state.accepted or state.renewal == Renewal.UNDER_WAY
            self._change(renewal=Renewal.UNDER_WAY if renew else None, wanted=bool(renew))
        elif state.offer and not self.find(state.offer):
            self._change(offer=None)

    @property
    def problem(self) -> str:
        """Why thin films cannot be screened, if they cannot."""
        if isinstance(self._given, Bundle):
            return ""
        return _(
            "The thin-film model cannot be used ({cause}). Read a thick film, or count by eye, "
            "and tell the person who set up the station.",
            cause=self._given,
        )

    @property
    def _thin(self) -> Bundle:
        if isinstance(self._given, BundleError):
            raise BundleError(self.problem)
        return self._given

    def _change(self, **values: object) -> None:
        with self._lock:
            state = msgspec.structs.replace(self.state, **values)
            self._database.store_setting(_SETTING, state)
            self.state = state

    def _path(self, identity: str) -> Path:
        return self._database.data_dir / "models" / f"{identity}.zip"

    def find(self, identity: str) -> Bundle | None:
        """None if this station does not have that bundle, or no longer has it whole."""
        if identity == self._thin.identity:
            return self._thin
        with self._lock:
            if identity not in self._loaded:
                # A restored slide names its bundle in another station's words.
                if not (identity.isalnum() and self._path(identity).exists()):
                    return None
                try:
                    bundle = load_bundle(self._path(identity))
                except BundleError as error:
                    _log.warning("%s", error)
                    return None
                needed = *self.state.accepted[-1:], self.state.offer
                self._loaded = {x: one for x, one in self._loaded.items() if x in needed}
                self._loaded[identity] = bundle
            return self._loaded[identity]

    @property
    def in_use(self) -> Bundle:
        """For slides that are started from now on."""
        return next(filter(None, map(self.find, self.state.accepted[-1:])), self._thin)

    @cached_property
    def thick(self) -> Bundle:
        """Loaded when a thick film first needs it. The station never adapts it."""
        try:
            return load_bundle(self._thick_path, Film.THICK)
        except BundleError as error:
            raise SmearkitError(
                _("The thick-film model cannot be used ({cause}). Count by eye.", cause=error)
            ) from error

    def for_new_slide(
        self, entry: SlideEntry, own_rates: Callable[[Bundle], ErrorRates]
    ) -> tuple[Bundle | None, ErrorRates]:
        """The station measures its `own_rates` on thin films alone."""
        if entry.film == Film.THIN:
            return (bundle := self.in_use), own_rates(bundle)
        return (None, ErrorRates()) if entry.by_eye else (self.thick, self.thick.rates)

    def of_slide(self, slide: Slide) -> Bundle | None:
        """The one that it was started with, if this station still has that."""
        bundle = self.thick if slide.film == Film.THICK else self.find(slide.bundle_identity)
        return bundle if bundle and bundle.identity == slide.bundle_identity else None

    @property
    def offered(self) -> Bundle | None:
        return self.find(offer) if (offer := self.state.offer) else None

    def want_adaptation(self) -> None:
        with self._lock:
            if not self.state.wanted:
                self._change(
                    wanted=True, attempts=0, offer=None, renewal=None, refusal=None, failure=None
                )

    def count_attempt(self) -> bool:
        """Whether it may be made. If adapting brings the station down, it must not for ever."""
        self._change(attempts=self.state.attempts + 1)
        return self.state.attempts <= _MAX_ATTEMPTS

    def give_up(self, refusal: Refusal | None = None, failure: str | None = None) -> None:
        ended: dict[str, object] = {"wanted": False, "refusal": refusal, "failure": failure}
        with self._lock:
            ended |= {"renewal": self.state.renewal and Renewal.FAILED}
            try:
                self._change(**ended)
            except StorageError:  # A full card may be the very cause, which must still be shown.
                self.state = msgspec.structs.replace(self.state, **ended)

    def take_in(self, content: bytes) -> None:
        """Offer a newly adapted bundle. One that renews an accepted one is used at once."""
        identity = open_bundle(io.BytesIO(content)).identity
        write_atomically(self._path(identity), content, private=True)
        with self._lock:
            if self.state.renewal == Renewal.UNDER_WAY:
                self._change(accepted=(identity,), renewal=Renewal.DONE, wanted=False)
            else:
                self._change(offer=identity, wanted=False)

    def accept(self, name: str) -> None:
        """Use the offer, or else keep the bundle in use. `name` is the one that was shown."""
        with self._lock:
            self._require_shown(name)
            accepted = (*self.state.accepted, *filter(None, [self.state.offer]))
            undone = () if self.state.offer else self.state.undone
            self._change(accepted=accepted, undone=undone, offer=None, renewal=None)

    def go_back(self, name: str) -> None:
        """Decline the offer, or else return to the bundle before. An open slide keeps its own."""
        with self._lock:
            self._require_shown(name)
            if self.state.offer:
                self._change(offer=None)
            elif self.state.accepted:
                earlier = tuple(filter(self.find, self.state.accepted[:-1]))
                undone = *self.state.undone, self.state.accepted[-1]
                self._change(accepted=earlier, undone=undone, renewal=None, refusal=None)
            else:
                raise SmearkitError(_("There is no earlier model to go back to."))

    def go_forward(self, name: str) -> None:
        """Take back the last `go_back`."""
        with self._lock:
            self._require_shown(name)
            undone = tuple(filter(self.find, self.state.undone))
            if self.state.offer or not undone:
                raise SmearkitError(_("There is no later model to go forward to."))
            self._change(accepted=(*self.state.accepted, undone[-1]), undone=undone[:-1])

    def _require_shown(self, name: str) -> None:
        if self.state.wanted:
            raise SmearkitError(_("Wait until the model has been adapted."))
        if (self.offered or self.in_use).name != name:
            raise OtherModelError(_("The model was changed on another screen. Look again."))

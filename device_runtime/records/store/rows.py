"""The rows of the records. The scripts in `migrations/` make their tables."""

from dataclasses import replace
from enum import StrEnum
from typing import Annotated, Any, Self

from msgspec import Meta, Struct, convert, field, structs

from device_runtime.counting.films import Film, Result
from device_runtime.counting.rates import ErrorRates
from device_runtime.counting.register import Register, Stage
from device_runtime.counting.thick_film import ThickResult
from device_runtime.counting.thin_film import Outcome, Settings, SlideResult
from device_runtime.counting.verdicts import Verdict
from device_runtime.errors import SmearkitError
from device_runtime.records.store.versions import Version
from device_runtime.rejections import Rejection
from device_runtime.reports.languages import _


class Rules(Struct, frozen=True):
    """What a slide is judged by, fixed when it is started."""

    rates: ErrorRates
    settings: Settings
    calibrated: bool

    @property
    def rates_in_use(self) -> ErrorRates:
        return replace(self.rates, calibrated=self.calibrated)


class Reading(Struct, frozen=True, omit_defaults=True):
    """A slide's result, how many fields it rests on, and whether a program drew any of them."""

    thin: SlideResult | None = field(name="result")
    fields: int
    drawn: bool
    thick: ThickResult | None = None
    stages: tuple[tuple[Stage, int], ...] = ()  # How many of each the operator confirmed.

    def __post_init__(self) -> None:
        if (self.thin is None) == (self.thick is None):
            raise ValueError("a reading has one film's result")

    @classmethod
    def of(cls, result: Result, fields: int, drawn: bool) -> Self:
        if isinstance(result, ThickResult):
            return cls(None, fields, drawn, result)
        return cls(result, fields, drawn)

    @property
    def result(self) -> Result:
        result = self.thin or self.thick
        assert result
        return result


class SlideEntry(Struct, frozen=True):
    """What the start form holds."""

    sample_id: str
    operator: str = ""
    notes: str = ""
    red_cells_per_ul: float | None = None
    register: Register = Register()
    film: Film = Film.THIN
    by_eye: bool = False
    white_cells_per_ul: float | None = None
    exclude_per_ul: float | None = None

    @classmethod
    def of(cls, values: dict[str, Any]) -> Self:
        return convert(values | {"register": convert(values, Register)}, cls)

    @staticmethod
    def film_for(given: Film | None, *, by_eye: bool) -> Film:
        if by_eye and given == Film.THIN:
            raise SmearkitError(_("Only a thick film can be counted by eye here."))
        return given or (Film.THICK if by_eye else Film.THIN)

    @property
    def values(self) -> dict[str, Any]:
        """With the register's among the others, as the trail names them."""
        values = structs.asdict(self)
        del values["register"]
        return values | structs.asdict(self.register)


class Slide(Struct, frozen=True):
    """One copy of a slide. `id` is its own in these records; `number` is on the printed report.

    An open slide has a `result` only if it came in a backup: the one that it had at that time.
    """

    id: int
    uid: Annotated[str, Meta(pattern=r"\A[0-9a-f]{16}\Z")]
    sample_id: str
    operator: str
    notes: str
    red_cells_per_ul: float | None
    started_at: str
    finished_at: str | None
    time_source: str
    bundle: str
    bundle_identity: str
    rules: Rules
    result: Reading | None = None
    worded_result: dict[str, Any] | None = None  # In place of `result`, from version 1.
    number: Annotated[int, Meta(ge=0, le=10**9)] = 0
    station_id: str = ""
    version: Version = Version()
    lacks_pictures: bool = False
    register: Register = Register()
    voided: bool = False
    amended: bool = False
    in_conflict: bool = False
    set_aside: bool = False  # Another copy of this slide counts.
    film: Film = Film.THIN
    by_eye: bool = False
    white_cells_per_ul: float | None = None
    tally_keys: str = ""
    beside: str | None = None  # The uid of the sample's other film, from which it was started.
    exclude_per_ul: float | None = None  # What seeing nothing should exclude.
    sample_uid: str = ""  # The same on the films that a person said are of one sample.
    patient_uid: str = ""  # Likewise, of one patient.
    disputed: bool = False  # A second reader disagrees, and nobody has settled it.

    @property
    def entry(self) -> SlideEntry:
        return SlideEntry(*(getattr(self, name) for name in SlideEntry.__struct_fields__))

    @property
    def is_counted(self) -> bool:
        return not (self.voided or self.set_aside)

    @property
    def is_workable(self) -> bool:
        """Whether all its fields, cells and verdicts are here."""
        return not (self.lacks_pictures or self.version.salvaged)

    def can_teach(self, film: Film) -> bool:
        """Whether it has pictures from which that film's model could learn."""
        return self.film == film and self.is_workable and not self.by_eye

    @property
    def is_examined(self) -> bool:
        """Whether it is finished, with a result that rests on some blood."""
        if self.worded_result:
            return bool(self.worded_result["cells"])
        if not (self.result and self.finished_at):
            return False
        # In 0.2.0, a count by eye that saw no parasite needed no white cells.
        by_eye = self.by_eye and self.reported_outcome == Outcome.NONE_SEEN
        seen = by_eye or self.reported_outcome == Outcome.PARASITES_CONFIRMED
        return bool(seen or self.result.result.tally.blood)

    @property
    def reported_outcome(self) -> Outcome | None:
        if self.worded_result:
            return Outcome(self.worded_result["outcome"])
        return self.result.result.outcome if self.result and self.finished_at else None


class WhiteCell(Struct, frozen=True, array_like=True):
    """In the stored picture. `number` is its own on the slide, or None if the operator added it."""

    x: float
    y: float
    number: int | None = None
    struck: bool = False  # The operator says that it is no white cell.
    cut: bool = False  # By the edge of the view, so that it counts half.


class ThickField(Struct, frozen=True):
    """What a thick film's field has beside its candidates."""

    diameter: float  # Of a typical white cell, in the stored picture.
    white_cells: tuple[WhiteCell, ...]  # The model's in its own order, and then the operator's.
    new_share: float = 1  # Of its area, which no earlier field covers.
    takes_place_of: int | None = None  # The number of a discarded field, of which it is a repeat.
    crowded: bool = False
    checked: bool = False  # The operator has gone over its white cells.


class Field(Struct, frozen=True):
    """`repeat_count` of its `cell_count` cells were counted already when it was added.

    On a thick film, the cells are the model's candidates.
    """

    id: int
    slide_id: int
    number: int
    source: str
    rejection: Rejection | None
    discarded: bool
    cell_count: int
    repeat_count: int = 0
    file_name: str | None = None
    file_sha256: str | None = None
    uid: str = ""
    thick: ThickField | None = None

    @property
    def place(self) -> int:
        """The number of the first field that showed this place on a thick film."""
        return (self.thick and self.thick.takes_place_of) or self.number

    @property
    def white_cells(self) -> tuple[WhiteCell, ...]:
        return self.thick.white_cells if self.thick else ()

    @property
    def white_cell_figures(self) -> dict[str, int]:
        if not self.thick:
            return {}
        count = sum(not cell.struck for cell in self.white_cells)
        return {"white_cell_count": count, "white_cells_checked": self.thick.checked}

    @property
    def identity(self) -> tuple[int, int, str]:
        """The same in each copy of its slide."""
        return self.number, self.cell_count, self.uid


class Mark(Struct, frozen=True):
    """A cell that was flagged, drawn for review, or marked by the operator.

    `cell` is its index in the field. One that the finder missed lies past the end, with no score.
    """

    id: int
    field_id: int
    field_number: int
    cell: int
    x: float
    y: float
    diameter: float
    score: float | None
    flagged: bool
    verdict: Verdict | None
    author: str | None = None
    stage: Stage | None = None  # Of an asexual parasite, if the operator gave one.

    @property
    def confirmed_stage(self) -> Stage | None:
        return Stage.GAMETOCYTE if self.verdict == Verdict.GAMETOCYTE else self.stage


class Look(StrEnum):
    FIRST = "first"
    SECOND = "second"
    CARRIED = "carried"  # Drawn for the sample, and not shown because it had a verdict.


class QuestionState(StrEnum):
    WAITING = "waiting"
    OUTDATED = "outdated"  # Still open, but the slide's fields have changed since it was drawn.
    ANSWERED = "answered"


class Question(Struct, frozen=True):
    """It is `overruled` once its cell is given a verdict apart from the page. Undo leaves that."""

    slide_id: int
    page: int
    mark_id: int
    look: Look
    state: QuestionState
    overruled: bool = False

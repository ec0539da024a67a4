"""A bundle's `manifest.json`. docs/method/formats.md describes the bundle around it."""

import msgspec

from device_runtime.counting.films import Film
from device_runtime.counting.rates import ErrorRates
from device_runtime.imaging.close_ups import SPAN
from device_runtime.model.cell_classes import THICK_CLASSES, THIN_CLASSES, Classes
from device_runtime.model.cut_out.rules import CutOutRules
from device_runtime.model.preprocessing import METHODS, SPOTS
from device_runtime.model.provenance import Provenance
from device_runtime.model.thick.rules import ThickRules
from device_runtime.model.thin.finder import UNSTATED_DIAMETER
from device_runtime.model.thin.rules import ThinRules

FORMAT_VERSION = 3
_USUAL_CLASSES = {Film.THIN: THIN_CLASSES, Film.THICK: THICK_CLASSES}
_SUITED_METHODS = {Film.THIN: set(METHODS) - {SPOTS}, Film.THICK: {SPOTS}}


class PreprocessingEntry(msgspec.Struct, frozen=True):
    method: str
    side: int | None = None  # For a reader's sake. The extractor's own input decides.
    span: float = SPAN

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise ValueError(f"its preprocessing, {self.method!r}, is unknown")
        if not 1 <= self.span <= 4:
            raise ValueError(f"its close-ups' span, {self.span}, is not from 1 to 4 diameters")


class HeadEntry(msgspec.Struct, frozen=True):
    """`name` is as `train --head` has it, and `kind` as `load_head` has it."""

    name: str
    kind: str
    file: str


class ExportChecks(msgspec.Struct, frozen=True):
    """How closely the bundle followed the trained model, on that many held-out cells."""

    cells: int
    head_difference: float
    int8_accuracy: float
    float_accuracy: float


class Manifest(Provenance, frozen=True, kw_only=True):
    format_version: int = FORMAT_VERSION
    recipe: str
    film: Film = Film.THIN
    finder_diameter: int = UNSTATED_DIAMETER  # Of a thin film's finder.
    preprocessing: PreprocessingEntry
    head: HeadEntry
    stated_classes: Classes | None = msgspec.field(default=None, name="classes")
    thin_rules: ThinRules | None = None
    thick_rules: ThickRules | None = None
    cut_out_rules: CutOutRules | None = None
    threshold: float
    rates: ErrorRates
    checks: ExportChecks | None = None
    sha256: dict[str, str] = msgspec.field(default_factory=dict)

    @property
    def classes(self) -> Classes:
        if self.head.kind != "softmax":
            return Classes()
        return self.stated_classes or _USUAL_CLASSES[self.film]

    def __post_init__(self) -> None:
        if self.preprocessing.method not in _SUITED_METHODS[self.film]:
            raise ValueError(f"its preprocessing does not suit a {self.film} film")
        if not 12 <= self.finder_diameter <= 32:
            raise ValueError(f"its finder's diameter, {self.finder_diameter}, is not from 12 to 32")
        if not 0 < self.threshold < 1:
            raise ValueError(f"its threshold, {self.threshold}, is not between 0 and 1")

"""The classifier's diet: how often each kind of example comes up."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from device_runtime.array_types import Array
from device_runtime.imaging.close_ups import CloseUps
from device_runtime.imaging.outlines import RAYS
from device_runtime.model.thin.leftovers import RADIUS
from toolkit.recipes.field.classes import GROWN, CellClass, Truth, sure_of
from toolkit.recipes.field.diet import paintings
from toolkit.recipes.field.diet.composing import PLATELET, RING, Composer, Diet, Painter
from toolkit.recipes.field.diet.photographing import Example, photograph
from toolkit.recipes.field.diet.specimens import Kind

_ARTEFACT, _WHITE_CELL = Truth((CellClass.ARTEFACT,), 0.005), Truth((CellClass.WHITE_CELL,))
_YOUNG = CellClass.RING, CellClass.TROPHOZOITE
_DEBRIS = paintings.dirt, paintings.precipitate, paintings.smudge
_Painted = list[tuple[float, Painter, Truth]]
_PAINTED: _Painted = [
    (2, paintings.open_ring, RING),
    (1.5, paintings.amoeboid, Truth(_YOUNG, 0.01)),
    (2, paintings.half_grown, sure_of(*_YOUNG, doubt=0.02)),
    (1.5, paintings.coarsely_stippled, sure_of(CellClass.TROPHOZOITE, CellClass.GAMETOCYTE)),
    (0.8, paintings.segmenter, sure_of(CellClass.SCHIZONT)),
    (2.5, paintings.mature, sure_of(*GROWN)),
    (2, paintings.deeply_stained, sure_of(*GROWN)),
    (1.2, paintings.distended, sure_of(*GROWN)),
    (1.5, paintings.compact, sure_of(CellClass.TROPHOZOITE, CellClass.SCHIZONT)),
    (3, paintings.condensed, sure_of(CellClass.TROPHOZOITE, CellClass.SCHIZONT)),
    (1.5, paintings.crescent, sure_of(CellClass.GAMETOCYTE)),
    (2.5, paintings.precipitate, _ARTEFACT),
    (4.5, paintings.drying_marks, _ARTEFACT),
    (3.5, paintings.refractile_pits, _ARTEFACT),
    (2, paintings.dirt, _ARTEFACT),
    (8, paintings.smudge, _ARTEFACT),
    (1.2, paintings.inclusions, _ARTEFACT),
    (0.7, paintings.platelet, PLATELET),
    (2.5, paintings.platelet_on_cell, PLATELET),
    (1.2, paintings.free_platelet, PLATELET),
    (0.7, paintings.white_cell, _WHITE_CELL),
    (1.2, paintings.white_cell_cytoplasm, _WHITE_CELL),
]
_LAST_COURSE: _Painted = [
    (7, paintings.magenta_crystals, _ARTEFACT),
    (3, paintings.mature, sure_of(*GROWN)),
]
"""Only their shape tells these crystals from bare rings, so they come once those are learnt."""


class Examples:
    """An endless, seeded mixture."""

    def __init__(self, diet: Diet, seed: int, *, last_course: bool = False) -> None:
        self._rng = np.random.default_rng(seed)
        self._composer = Composer(diet, self._rng)
        self.pools = self._composer.pools
        painted = _PAINTED + _LAST_COURSE if last_course else _PAINTED
        shares, self._makers = zip(*_mixture(self._composer, painted), strict=True)
        self._shares = np.cumsum(shares)

    def batch(self, size: int) -> tuple[CloseUps, list[Truth]]:
        picks = np.searchsorted(self._shares, self._rng.random(size) * self._shares[-1])
        examples = [self._troubled(self._makers[pick]()) for pick in picks]
        close_ups = CloseUps.joined([photograph(example, self._rng) for example in examples])
        return close_ups, [example.truth for example in examples]

    def _troubled(self, example: Example) -> Example:
        """Parasites get dirt and crenation too, or those would come to mean a healthy cell."""
        rng, make = self._rng, self._composer
        if example.truth.parasitized and rng.random() < 0.06:
            paint = _DEBRIS[rng.integers(len(_DEBRIS))]
            example.density += make.painting(paint).density
        elif example.truth.parasitized and rng.random() < 0.04:
            make.crenated(example)
        if rng.random() < 0.07:
            make.heap(example)
        if rng.random() < 0.04:  # The finder may give suspicion a place, but no outline.
            example.rays = np.full(RAYS, RADIUS)
        return example


def _mixture(make: Composer, painted: _Painted) -> list[tuple[float, Callable[[], Example]]]:
    """Shares, of any sum. What the data cannot supply is left out."""
    of_kind: list[tuple[float, Kind, Callable[[Kind], Example]]] = [
        (14.3, Kind.LONE_INFECTED, partial(make.real, hard=0.4)),
        (11.7, Kind.LONE_HEALTHY, partial(make.real, hard=0.5)),
        (20, Kind.INFECTED, partial(make.real, hard=0.4)),
        (27, Kind.HEALTHY, partial(make.real, hard=0.6)),
        (10.5, Kind.ODD, partial(make.real, hard=0.6)),
        (2.5, Kind.WHITE, partial(make.real, hard=0.3)),
        (0.5, Kind.PLATELET, make.real),
        (4, Kind.LONE_INFECTED, partial(make.grafted, whole=True)),
        (4, Kind.LONE_HEALTHY, partial(make.grafted, whole=True, hard=0.6)),
        (5, Kind.LONE_INFECTED, make.grafted),
        (9, Kind.INFECTED, make.from_field),
        (0.3, Kind.INFECTED, lambda kind: make.badly_dried(make.from_field(kind))),
        (0.3, Kind.LONE_INFECTED, lambda kind: make.badly_dried(make.grafted(kind))),
        (1.5, Kind.LONE_HEALTHY, partial(make.grafted, hard=0.9)),
        (2.5, Kind.HEALTHY, partial(make.grafted, hard=0.9)),
        (1, Kind.ODD, partial(make.replaced, hard=0.5)),
        (1, Kind.WHITE, make.replaced),
        (0.7, Kind.PLATELET, make.replaced),
        (2, Kind.PLATELET, make.under_platelet),
        (1.5, Kind.LONE_INFECTED, make.beside_parasite),
        (2, Kind.LONE_INFECTED, make.on_rim),
    ]
    return [
        *((share, partial(maker, kind)) for share, kind, maker in of_kind if kind in make.pools),
        *((share, partial(make.painted, paint, truth)) for share, paint, truth in painted),
        (6, partial(make.with_drawn_ring, paintings.ring)),
        (5, partial(make.with_drawn_ring, paintings.bare_ring)),
        (2, partial(make.with_drawn_ring, paintings.bare_ring, 0.85)),
        (4, partial(make.with_drawn_ring, paintings.blue_ring)),
        (4, partial(make.with_rings, 1, 1)),
        (3, partial(make.with_rings, 2, 4)),
        (2, make.with_bulging_ring),
        (3 * bool(make.small_crops), make.with_small_crop),
        (1 * bool(make.large_crops), make.with_large_crop),
        (3.5, lambda: make.crenated(make.host())),
        (2, make.shrivelled),
        (2, make.host),
        (1.5, make.annotated),
    ]


def as_targets(truths: Sequence[Truth]) -> tuple[Array, ...]:
    """Which classes each label allows (n, classes), its doubt (n,) and its margin (n,)."""
    allowed = [[kind in truth.classes for kind in CellClass] for truth in truths]
    columns = allowed, [truth.doubt for truth in truths], [truth.margin for truth in truths]
    return tuple(np.array(column, np.float32) for column in columns)

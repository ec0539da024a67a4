"""The classifier's diet: real cells, and real cells with parasites or debris added."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import cv2
import numpy as np

from device_runtime.array_types import Array
from device_runtime.imaging.close_ups import CloseUps
from device_runtime.imaging.outlines import RAYS
from device_runtime.model.cell_classes import PARASITES, CellClass
from device_runtime.model.leftovers import RADIUS
from device_runtime.synthetic.canvas import log_uniform, wobble
from toolkit.datasets.parasites import ParasiteCrop
from toolkit.recipes.field import grafts, paintings
from toolkit.recipes.field.paintings import Painting
from toolkit.recipes.field.photographing import Example, photograph, take, with_other_haemoglobin
from toolkit.recipes.field.specimens import SURE_MARGIN, Kind, Pool, Specimen, Truth

_BANK_SIZE = 1500
_RING = Truth((CellClass.RING,), 0.02, SURE_MARGIN)
_OLDER = Truth((CellClass.OLDER_STAGE,), 0.01, SURE_MARGIN)
_PLATELET, _ARTEFACT = Truth((CellClass.PLATELET,)), Truth((CellClass.ARTEFACT,), 0.005)
_CLEAN = (CellClass.HEALTHY, CellClass.ARTEFACT)
Painter = Callable[[np.random.Generator], Painting]


@dataclass(frozen=True)
class Diet:
    """The real material that examples are made of."""

    specimens: dict[Kind, list[Specimen]]
    crops: list[ParasiteCrop]


class Examples:
    """An endless, seeded mixture."""

    def __init__(self, diet: Diet, seed: int) -> None:
        self.pools = pools = {kind: Pool(some) for kind, some in diet.specimens.items() if some}
        self._rng = np.random.default_rng(seed)
        self._banks: dict[Painter, list[Painting]] = defaultdict(list)
        self._hosts = Kind.HEALTHY if Kind.HEALTHY in pools else Kind.LONE_HEALTHY
        self._small, self._large = (
            [grafts.cut_out(crop) for crop in diet.crops if crop.stage in stages]
            for stages in (("ring", "trophozoite"), ("schizont", "gametocyte"))
        )
        of_kind: list[tuple[float, Kind, Callable[[Kind], Example]]] = [
            (14.3, Kind.LONE_INFECTED, partial(self._real, hard=0.4)),
            (11.7, Kind.LONE_HEALTHY, partial(self._real, hard=0.5)),
            (16.8, Kind.INFECTED, partial(self._real, hard=0.4)),
            (24, Kind.HEALTHY, partial(self._real, hard=0.6)),
            (10.5, Kind.ODD, partial(self._real, hard=0.6)),
            (2.5, Kind.WHITE, partial(self._real, hard=0.3)),
            (0.5, Kind.PLATELET, self._real),
            (4, Kind.LONE_INFECTED, partial(self._grafted, whole=True)),
            (4, Kind.LONE_HEALTHY, partial(self._grafted, whole=True, hard=0.6)),
            (5, Kind.LONE_INFECTED, self._grafted),
            (7.5, Kind.INFECTED, self._from_field),
            (0.3, Kind.INFECTED, lambda kind: self._badly_dried(self._from_field(kind))),
            (0.3, Kind.LONE_INFECTED, lambda kind: self._badly_dried(self._grafted(kind))),
            (1.5, Kind.LONE_HEALTHY, partial(self._grafted, hard=0.9)),
            (2.5, Kind.HEALTHY, partial(self._grafted, hard=0.9)),
            (1, Kind.ODD, partial(self._replaced, hard=0.5)),
            (1, Kind.WHITE, self._replaced),
            (0.7, Kind.PLATELET, self._replaced),
            (2, Kind.PLATELET, self._under_platelet),
            (1.5, Kind.LONE_INFECTED, self._beside_parasite),
            (2, Kind.LONE_INFECTED, self._on_rim),
        ]
        painted: list[tuple[float, Painter, Truth]] = [
            (7.7, paintings.ring, _RING),
            (1.5, paintings.amoeboid, Truth(tuple(PARASITES), 0.01)),
            (2.5, paintings.mature, _OLDER),
            (2, paintings.deeply_stained, _OLDER),
            (1.5, paintings.compact, _OLDER),
            (0.7, paintings.crescent, _OLDER),
            (3, paintings.precipitate, _ARTEFACT),
            (3, paintings.drying_marks, _ARTEFACT),
            (2, paintings.dirt, _ARTEFACT),
            (0.7, paintings.platelet, _PLATELET),
            (0.7, paintings.white_cell, Truth((CellClass.WHITE_CELL,))),
        ]
        mixture: list[tuple[float, Callable[[], Example]]] = [
            *((share, partial(make, kind)) for share, kind, make in of_kind if kind in pools),
            *((share, partial(self._painted, paint, truth)) for share, paint, truth in painted),
            (3.5, lambda: self._crenated(self._host())),
            (2, self._shrivelled),
            (2, self._host),
            (3 * bool(self._small), self._with_small_crop),
            (1 * bool(self._large), self._with_large_crop),
        ]
        self._makers = [make for _, make in mixture]
        self._shares = np.cumsum([share for share, _ in mixture])

    def batch(self, size: int) -> tuple[CloseUps, list[Truth]]:
        picks = np.searchsorted(self._shares, self._rng.random(size) * self._shares[-1])
        examples = [self._makers[pick]() for pick in picks]
        for example in examples:
            # Or dirt would come to mean a healthy cell.
            if example.truth.parasitized and self._rng.random() < 0.06:
                paint = paintings.dirt if self._rng.random() < 0.5 else paintings.precipitate
                example.density += self._painting(paint).density
            elif example.truth.classes == _RING.classes and self._rng.random() < 0.04:
                self._crenated(example)
            if self._rng.random() < 0.07:
                self._heap(example)
        close_ups = CloseUps.joined([photograph(example, self._rng) for example in examples])
        return close_ups, [example.truth for example in examples]

    def _real(self, kind: Kind, hard: float = 0) -> Example:
        return take(self.pools[kind].draw(self._rng, hard), self._rng)

    def _host(self) -> Example:
        host = self._whole(self._hosts, hard=0.1)
        return with_other_haemoglobin(host, self._rng) if self._rng.random() < 0.4 else host

    def _whole(self, kind: Kind, hard: float = 0) -> Example:
        """A graft needs a cell that the picture's edge has not cut, where there is one."""
        drawn = (self.pools[kind].draw(self._rng, hard) for _ in range(8))
        whole = next((specimen for specimen in drawn if specimen.is_whole), None)
        return take(whole or self.pools[kind].draw(self._rng), self._rng)

    def _strength(self, host: Example) -> np.float32:
        """Where the cells are darkly stained, the parasites are too, though not in proportion."""
        return np.float32((max(host.typical[1], 0.1) / 0.4) ** self._rng.uniform(0, 0.6))

    def _grafted(self, kind: Kind, hard: float = 0, whole: bool = False) -> Example:
        return self._graft(self._whole(kind, hard), whole)

    def _graft(self, donor: Example, whole: bool) -> Example:
        host, layer = self._host(), grafts.skin(donor)
        layer = layer if whole else grafts.marks(layer)
        if donor.truth.parasitized and layer[..., 1].max() < grafts.FAINTEST:
            return donor
        layer = grafts.fitted(layer, donor.rays, host.rays * self._rng.uniform(0.88, 1.02))
        host.density += (layer if whole else grafts.redyed(layer, self._rng)) * self._strength(host)
        classes = donor.truth.classes if donor.truth.parasitized else _CLEAN
        return replace(host, truth=Truth(classes, max(0.02, donor.truth.doubt), donor.truth.margin))

    def _from_field(self, kind: Kind) -> Example:
        """A ring moves into another cell. What may have changed its cell takes that along."""
        donor = self._whole(kind)
        return (
            self._graft(donor, False) if donor.truth.classes == _RING.classes else self._swap(donor)
        )

    def _replaced(self, kind: Kind, hard: float = 0) -> Example:
        return self._swap(self._whole(kind, hard))

    def _swap(self, donor: Example) -> Example:
        """The donor among a host's neighbours, with its haemoglobin in the host's hue."""
        host, rng = self._host(), self._rng
        own, theirs = (max(cell.typical[1], 0.08) for cell in (donor, host))
        shift = (host.typical / theirs - donor.typical / own) * rng.uniform(0.3, 1)
        gain = (theirs / own) ** rng.uniform(0.5, 1)
        layer, cover = grafts.body(donor)
        layer = cv2.transform(layer, gain * (np.eye(3) + np.outer(shift, (0, 1, 0))))
        cleared = np.maximum(cover, grafts.within(host.rays * 1.12))
        return Example(host.density * (1 - cleared) + layer, donor.rays, host.typical, donor.truth)

    def _with_small_crop(self) -> Example:
        host, rng = self._host(), self._rng
        layer, _ = self._small[rng.integers(len(self._small))]
        layer = grafts.moved(layer, rng, self._place(host, 0, 0.98), rng.uniform(0.75, 1.25))
        host.density += grafts.redyed(layer, rng) * self._strength(host)
        return replace(host, truth=_RING)

    def _with_large_crop(self) -> Example:
        host, rng = self._host(), self._rng
        layer, _ = self._large[rng.integers(len(self._large))]
        layer = grafts.moved(layer, rng, self._place(host, 0, 0.2), rng.uniform(0.75, 1.15))
        host.density *= 1 - grafts.within(host.rays * 1.12) * np.float32(rng.uniform(0.4, 1))
        host.density += grafts.redyed(layer, rng) * self._strength(host)
        return replace(host, truth=_OLDER)

    def _under_platelet(self, kind: Kind) -> Example:
        host, rng = self._host(), self._rng
        donor = self._whole(kind)
        layer = donor.density.clip(0) * grafts.within(np.full(RAYS, 0.24))
        layer = grafts.moved(layer, rng, self._place(host, 0.3, 1.3), rng.uniform(0.7, 1.15))
        host.density += grafts.redyed(layer, rng) * self._strength(host)
        return replace(host, truth=_PLATELET)

    def _beside_parasite(self, kind: Kind) -> Example:
        """A neighbour's parasite is not this cell's."""
        host, rng = self._host(), self._rng
        donor = self._whole(kind)
        layer = grafts.redyed(grafts.marks(grafts.skin(donor)), rng)
        place = self._place(host, 1.4, 1.8)
        layer = grafts.moved(grafts.centred(layer), rng, place) * self._strength(host)
        neighbour = grafts.moved(
            grafts.body(host)[0], rng, place / abs(place) * rng.uniform(0.95, 1.1)
        )
        host.density = np.maximum(host.density, neighbour) + layer * (
            1 - grafts.within(host.rays * 1.15)
        )
        return host

    def _on_rim(self, kind: Kind) -> Example:
        """P. falciparum often lies along the very edge of its cell."""
        host, rng, donor = self._host(), self._rng, self._whole(kind)
        layer = grafts.marks(grafts.skin(donor))
        if layer[..., 1].max() < grafts.FAINTEST:
            return donor
        layer = grafts.moved(
            grafts.centred(layer), rng, self._place(host, 0.75, 1), rng.uniform(0.8, 1.1)
        )
        host.density += (
            grafts.redyed(layer, rng) * grafts.within(host.rays * 1.15) * self._strength(host)
        )
        return replace(host, truth=donor.truth)

    def _crenated(self, cell: Example) -> Example:
        bumps = self._painting(paintings.crenation).density * grafts.within(cell.rays * 0.95)
        cell.density += bumps * cell.typical.astype(np.float32)
        if self._rng.random() < 0.7:
            cell.density = grafts.spiked(cell.density, self._rng)
        return cell

    def _shrivelled(self) -> Example:
        bumps = self._painting(paintings.crenation).density
        return grafts.shrivelled(self._host(), bumps, self._rng)

    def _badly_dried(self, cell: Example) -> Example:
        cell.density += self._painting(paintings.drying_marks).density * np.float32(0.8)
        return cell

    def _heap(self, cell: Example) -> None:
        """Lay other cells of the same stain partly over this one."""
        rng, other = self._rng, self._host()
        thickness = grafts.body(other)[0][..., 1].clip(0) / max(other.typical[1], 0.08)
        layer = grafts.in_colour(thickness.astype(np.float32)) * cell.typical.astype(np.float32)
        for _ in range(rng.integers(1, 4)):
            over = grafts.moved(layer, rng, self._place(cell, 1.1, 1.9))
            cell.density += over - np.minimum(over, cell.density.clip(0)) * np.float32(
                rng.uniform(0, 0.6)
            )

    def _place(self, host: Example, nearest: float, furthest: float) -> complex:
        """A place in diameters, between those shares of the way from the middle to the rim."""
        ray = self._rng.integers(RAYS)
        share = np.sqrt(self._rng.uniform(nearest**2, furthest**2))
        return complex(host.rays[ray] * share * np.exp(2j * np.pi * ray / RAYS))

    def _painted(self, paint: Painter, truth: Truth) -> Example:
        host, painting, rng = self._host(), self._painting(paint), self._rng
        layer = painting.density * self._strength(host)
        if painting.enlargement != 1:
            # A grown parasite's cell is soft, and takes the shape that its neighbours leave.
            rays = host.rays * painting.enlargement * wobble(rng, rng.uniform(0, 0.14))[::4]
            layer = grafts.fitted(layer, np.full(RAYS, 0.5), rays) * grafts.within(rays)
            cover = grafts.within(rays * 1.1)
            grown = grafts.fitted(host.density, host.rays, rays)
            host.density, host.rays = host.density * (1 - cover) + grown * cover, rays
        elif paint is paintings.ring:
            layer = grafts.moved(grafts.centred(layer), rng, self._place(host, 0, 1))
            layer *= grafts.within(host.rays * 1.15)
        if painting.kept < 1:
            host.density *= 1 - grafts.within(host.rays * 1.1) * np.float32(1 - painting.kept)
        if painting.enlargement > 1.2 and rng.random() < 0.3:  # The finder may outline only a part.
            host.rays = np.full(RAYS, RADIUS)
        return replace(host, density=host.density + layer, truth=truth)

    def _painting(self, paint: Painter) -> Painting:
        """Drawing is slow, so each one is used a few times, on different cells."""
        bank, rng = self._banks[paint], self._rng
        if len(bank) < 20 or rng.random() < 0.15:
            painting = paint(rng)
            density = painting.density.astype(np.float32)
            softened = cv2.GaussianBlur(density, (0, 0), log_uniform(rng, 0.35, 0.9))
            bank[:] = [*bank[-_BANK_SIZE:], replace(painting, density=softened)]
        return bank[rng.integers(len(bank))]


def as_targets(truths: Sequence[Truth]) -> tuple[Array, ...]:
    """Which classes each label allows (n, classes), its doubt (n,) and its margin (n,)."""
    allowed = [[kind in truth.classes for kind in CellClass] for truth in truths]
    columns = allowed, [truth.doubt for truth in truths], [truth.margin for truth in truths]
    return tuple(np.array(column, np.float32) for column in columns)

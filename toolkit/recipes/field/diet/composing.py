"""The ways of making one example: a real cell, or one with something grafted or painted in."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace

import cv2
import numpy as np

from device_runtime.array_types import Array
from device_runtime.imaging.outlines import RAYS
from device_runtime.model.thin.leftovers import RADIUS
from device_runtime.synthetic.canvas import log_uniform, wobble
from toolkit.datasets.parasites import ParasiteCrop
from toolkit.recipes.field.classes import CellClass, Truth, stages_named, sure_of
from toolkit.recipes.field.diet import grafts, paintings
from toolkit.recipes.field.diet.drawn_marks import ink_colour, lettering
from toolkit.recipes.field.diet.paintings import Painting
from toolkit.recipes.field.diet.photographing import DIAMETER, Example, take, with_other_haemoglobin
from toolkit.recipes.field.diet.specimens import SIDE, Kind, Pool, Specimen

RING = sure_of(CellClass.RING, doubt=0.02)
PLATELET = Truth((CellClass.PLATELET,))
_CLEAN = (CellClass.HEALTHY, CellClass.ARTEFACT)
_BANK_SIZE = 1500
Painter = Callable[[np.random.Generator], Painting]


@dataclass(frozen=True)
class Diet:
    """The real material that examples are made of."""

    specimens: dict[Kind, list[Specimen]]
    crops: list[ParasiteCrop]


class Composer:
    """`hard` is the share of draws that favour the cells which the network gets wrong."""

    def __init__(self, diet: Diet, rng: np.random.Generator) -> None:
        self.pools = {kind: Pool(some) for kind, some in diet.specimens.items() if some}
        self.small_crops, self.large_crops = (
            [(grafts.cut_out(crop)[0], crop.stage) for crop in diet.crops if crop.stage in stages]
            for stages in (("ring", "trophozoite"), ("schizont", "gametocyte"))
        )
        self._rng = rng
        self._banks: dict[Painter, list[Painting]] = defaultdict(list)
        self._hosts = Kind.HEALTHY if Kind.HEALTHY in self.pools else Kind.LONE_HEALTHY

    def real(self, kind: Kind, hard: float = 0) -> Example:
        return take(self.pools[kind].draw(self._rng, hard), self._rng)

    def host(self) -> Example:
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

    def grafted(self, kind: Kind, hard: float = 0, whole: bool = False) -> Example:
        return self._graft(self._whole(kind, hard), whole)

    def _graft(self, donor: Example, whole: bool) -> Example:
        host, layer = self.host(), grafts.skin(donor)
        layer = layer if whole else grafts.marks(layer)
        if donor.truth.parasitized and layer[..., 1].max() < grafts.FAINTEST:
            return donor
        layer = grafts.fitted(layer, donor.rays, host.rays * self._rng.uniform(0.88, 1.02))
        host.density += (layer if whole else grafts.redyed(layer, self._rng)) * self._strength(host)
        classes = donor.truth.classes if donor.truth.parasitized else _CLEAN
        return replace(host, truth=Truth(classes, max(0.02, donor.truth.doubt), donor.truth.margin))

    def from_field(self, kind: Kind) -> Example:
        """A ring moves into another cell. What may have changed its cell takes that along."""
        donor = self._whole(kind)
        is_ring = donor.truth.classes == RING.classes
        return self._graft(donor, False) if is_ring else self._swap(donor)

    def replaced(self, kind: Kind, hard: float = 0) -> Example:
        return self._swap(self._whole(kind, hard))

    def _swap(self, donor: Example) -> Example:
        """The donor among a host's neighbours, with its haemoglobin in the host's hue."""
        host, rng = self.host(), self._rng
        own, theirs = (max(cell.typical[1], 0.08) for cell in (donor, host))
        shift = (host.typical / theirs - donor.typical / own) * rng.uniform(0.3, 1)
        gain = (theirs / own) ** rng.uniform(0.5, 1)
        layer, cover = grafts.body(donor)
        layer = cv2.transform(layer, gain * (np.eye(3) + np.outer(shift, (0, 1, 0))))
        cleared = np.maximum(cover, grafts.within(host.rays * 1.12))
        return Example(host.density * (1 - cleared) + layer, donor.rays, host.typical, donor.truth)

    def with_small_crop(self) -> Example:
        host, rng = self.host(), self._rng
        layer, stage = self.small_crops[rng.integers(len(self.small_crops))]
        layer = grafts.moved(layer, rng, self._place(host, 0, 0.98), rng.uniform(0.75, 1.25))
        host.density += grafts.redyed(layer, rng) * self._strength(host)
        return replace(host, truth=sure_of(*stages_named(stage), doubt=0.02))

    def _ring(self, plain: bool = False) -> Array:
        """In the middle of a layer. A `plain` one shows its loop, which a phone's seldom does."""
        rng, choice = self._rng, self._rng.random()
        if self.small_crops and choice < 0.3:
            return grafts.redyed(self.small_crops[rng.integers(len(self.small_crops))][0], rng)
        if choice > 0.6 and not plain and Kind.LONE_INFECTED in self.pools:
            layer = grafts.marks(grafts.skin(self._whole(Kind.LONE_INFECTED)))
            if layer[..., 1].max() > 2 * grafts.FAINTEST:
                return grafts.redyed(grafts.centred(layer), rng)
        return self.painting(paintings.plump_ring).density

    def with_drawn_ring(self, paint: Painter, nearest: float = 0) -> Example:
        host, layer = self.host(), grafts.centred(self.painting(paint).density)
        layer = grafts.moved(layer, self._rng, self._place(host, nearest, 1))
        host.density += layer * grafts.within(host.rays * 1.15) * self._strength(host)
        return replace(host, truth=RING)

    def with_rings(self, least: int, most: int) -> Example:
        """P. falciparum often puts several into one cell."""
        host, rng = self.host(), self._rng
        count = rng.integers(least, most + 1)
        strength, inside = self._strength(host), grafts.within(host.rays * 1.15)
        for _ in range(count):
            zoom = rng.uniform(0.8, 1.2 if count > 1 else 1.4)
            layer = grafts.moved(self._ring(), rng, self._place(host, 0, 0.9), zoom)
            host.density += layer * inside * strength
        return replace(host, truth=RING)

    def with_bulging_ring(self) -> Example:
        """A ring can lie mostly beyond the rim, where a platelet would. No neighbour is there."""
        host, rng = self.host(), self._rng
        places = [self._place(host, 0.9, 1.25) for _ in range(4)]
        place = min(places, key=lambda one: grafts.density_at(host.density, one * 1.3))
        layer = grafts.moved(self._ring(plain=True), rng, place, rng.uniform(0.7, 1.1))
        # A vacuole is no brighter than glass.
        host.density += np.maximum(layer * self._strength(host), -host.density.clip(0))
        return replace(host, truth=replace(RING, margin=0))

    def with_large_crop(self) -> Example:
        host, rng = self.host(), self._rng
        layer, stage = self.large_crops[rng.integers(len(self.large_crops))]
        layer = grafts.moved(layer, rng, self._place(host, 0, 0.2), rng.uniform(0.75, 1.15))
        host.density *= 1 - grafts.within(host.rays * 1.12) * np.float32(rng.uniform(0.4, 1))
        host.density += grafts.redyed(layer, rng) * self._strength(host)
        return replace(host, truth=sure_of(*stages_named(stage)))

    def under_platelet(self, kind: Kind) -> Example:
        host, rng = self.host(), self._rng
        donor = self._whole(kind)
        layer = donor.density.clip(0) * grafts.within(np.full(RAYS, 0.24))
        layer = grafts.moved(layer, rng, self._place(host, 0.3, 1.3), rng.uniform(0.7, 1.15))
        host.density += grafts.redyed(layer, rng) * self._strength(host)
        return replace(host, truth=PLATELET)

    def beside_parasite(self, kind: Kind) -> Example:
        """A neighbour's parasite is not this cell's."""
        host, rng = self.host(), self._rng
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

    def on_rim(self, kind: Kind) -> Example:
        """P. falciparum often lies along the very edge of its cell."""
        host, rng, donor = self.host(), self._rng, self._whole(kind)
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

    def crenated(self, cell: Example) -> Example:
        bumps = self.painting(paintings.crenation).density * grafts.within(cell.rays * 0.95)
        cell.density += bumps * cell.typical.astype(np.float32)
        if self._rng.random() < 0.7:
            cell.density = grafts.spiked(cell.density, self._rng)
        return cell

    def shrivelled(self) -> Example:
        bumps = self.painting(paintings.crenation).density
        return grafts.shrivelled(self.host(), bumps, self._rng)

    def badly_dried(self, cell: Example) -> Example:
        cell.density += self.painting(paintings.drying_marks).density * np.float32(0.8)
        return cell

    def annotated(self) -> Example:
        """Under the lettering or scale bar that a camera's software draws."""
        host, rng = self.host(), self._rng
        cover = grafts.moved(grafts.in_colour(lettering(rng, SIDE, DIAMETER)), rng)
        ink = -np.log((ink_colour(rng) + 8) / 230).astype(np.float32)
        host.density += cover * (ink - host.density)
        return replace(host, truth=Truth((CellClass.ARTEFACT,), 0.001))

    def heap(self, cell: Example) -> None:
        """Lay other cells of the same stain partly over this one."""
        rng, other = self._rng, self.host()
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

    def painted(self, paint: Painter, truth: Truth) -> Example:
        host, painting, rng = self.host(), self.painting(paint), self._rng
        layer = painting.density * self._strength(host)
        if painting.enlargement != 1:
            # A grown parasite's cell is soft, and takes the shape that its neighbours leave.
            rays = host.rays * painting.enlargement * wobble(rng, rng.uniform(0, 0.14))[::4]
            layer = grafts.fitted(layer, np.full(RAYS, 0.5), rays) * grafts.within(rays)
            cover = grafts.within(rays * 1.1)
            grown = grafts.fitted(host.density, host.rays, rays)
            host.density, host.rays = host.density * (1 - cover) + grown * cover, rays
        if np.min(painting.kept) < 1:
            host.density *= 1 - grafts.within(host.rays * 1.1) * np.float32(1 - painting.kept)
        # The finder may outline only a part of a large cell.
        if painting.leftover or (painting.enlargement > 1.2 and rng.random() < 0.3):
            host.rays = np.full(RAYS, RADIUS)
        return replace(host, density=host.density + layer, truth=truth)

    def painting(self, paint: Painter) -> Painting:
        """Drawing is slow, so each one is used a few times, on different cells."""
        bank, rng = self._banks[paint], self._rng
        if len(bank) < 20 or rng.random() < 0.15:
            painting = paint(rng)
            density = painting.density.astype(np.float32)
            softened = cv2.GaussianBlur(density, (0, 0), log_uniform(rng, 0.35, 0.9))
            bank[:] = [*bank[-_BANK_SIZE:], replace(painting, density=softened)]
        return bank[rng.integers(len(bank))]

"""The classifier's training cells, cut by the device's own finder and cropper."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from tqdm import tqdm

from device_runtime.array_types import Array
from device_runtime.imaging.cell_differences import against_field
from device_runtime.imaging.cropping import cut_cells
from device_runtime.imaging.illumination import lit_view
from device_runtime.imaging.outlines import RAYS, Outlines
from device_runtime.imaging.pictures import read_picture
from device_runtime.model.finder import CellFinder
from device_runtime.model.preprocessing import Preprocessing, median_colours, square_cells
from device_runtime.system.threads import map_ahead
from toolkit.datasets.cells import LabelledCell
from toolkit.datasets.fields import RED_CELLS, LabelledField, box_centres, match_boxes, within_any

PREPROCESSING = Preprocessing("relative_density", 56)
SINGLE_POSITIVE, SINGLE_NEGATIVE = "single parasitized", "single uninfected"
FIELD_POSITIVE, FIELD_NEGATIVE, WHITE = "field parasitized", "field uninfected", "white"


@dataclass(frozen=True)
class Crop:
    """A squared cell, and `doubt`: roughly how often a label from its source is wrong."""

    colour: Array
    mask: Array
    median: Array
    difference: Array
    doubt: float


@dataclass
class Pool:
    """Crops of one kind. `hardness` makes those that the model gets wrong come up more often."""

    crops: list[Crop] = field(default_factory=list)
    hardness: Array | None = None

    def draw(self, rng: np.random.Generator, hard: float = 0) -> Crop:
        if self.hardness is not None and rng.random() < hard:
            return self.crops[int(np.searchsorted(self.hardness, rng.random() * self.hardness[-1]))]
        return self.crops[rng.integers(len(self.crops))]

    def set_errors(self, errors: Array) -> None:
        # The root keeps a few mislabelled cells from taking over.
        self.hardness = np.cumsum(errors**0.6)


def collect_crops(
    cells: Sequence[LabelledCell], fields: Sequence[LabelledField], finder: CellFinder
) -> dict[str, Pool]:
    """The pools that the data can fill, by kind."""
    pools: dict[str, Pool] = defaultdict(Pool)
    healthy = {cell.patient for cell in cells} - {c.patient for c in cells if c.parasitized}
    for cell in tqdm(cells, desc="reading cells", mininterval=5):
        if cell.parasitized:  # Some of NIH's show no parasite, because its segmenter cut it away.
            kind, doubt = SINGLE_POSITIVE, 0.04
        else:  # A parasite can only have been overlooked in a patient who has some.
            kind, doubt = SINGLE_NEGATIVE, 0.001 if cell.patient in healthy else 0.015
        pools[kind].crops.append(_crop(cell.pixels(), np.zeros(4), doubt))
    cropped = map_ahead(lambda one: _field_crops(one, finder), fields)
    for crops in tqdm(cropped, desc="cropping fields", total=len(fields), mininterval=5):
        for kind, crop in crops:
            pools[kind].crops.append(crop)
    return dict(pools)


def _crop(cell: Array, difference: Array, doubt: float) -> Crop:
    colours, masks = square_cells([cell], PREPROCESSING.side)
    return Crop(colours[0], masks[0], median_colours(colours, masks)[0], difference, doubt)


def _looks_older(difference: Array) -> bool:
    """Enlarged and discoloured. Where there is malaria, that is often a missed gametocyte."""
    return bool(difference[3] > 0.1 and 0.3 < abs(difference[1]) < 1.3)


def _field_crops(labelled: LabelledField, finder: CellFinder) -> list[tuple[str, Crop]]:
    view = lit_view(read_picture(labelled.path).pixels)
    cells = finder(view)
    outlines = cells.outlines[cells.in_view]

    def boxes(*kinds: str) -> Array:
        return labelled.boxes(*kinds) - (*view.origin, 0, 0)

    found = outlines.boxes(*view.pixels.shape[1::-1])
    infected = match_boxes(found, boxes("parasitized"))
    healthy = match_boxes(found, boxes(*RED_CELLS))
    beside_parasite = within_any(outlines.centres, boxes("parasitized", "uncertain"))
    # In a laboratory with malaria, labellers miss a few parasites and skip some cells.
    has_labels = len(boxes(*RED_CELLS)) > 0
    differences = against_field(view, outlines)
    crops = []
    for index, cell in enumerate(cut_cells(view, outlines)):
        if index in infected:
            crops.append((FIELD_POSITIVE, _crop(cell, differences[index], 0.003)))
        elif not (beside_parasite[index] or (has_labels and _looks_older(differences[index]))):
            doubt = 0 if not has_labels else 0.01 if index in healthy else 0.02
            crops.append((FIELD_NEGATIVE, _crop(cell, differences[index], doubt)))
    # Should the finder ever take a white cell for a red one, the classifier must not flag it.
    whites = boxes("white_cell")
    for share in (0.25, 0.42) if len(outlines) else ():
        rays = np.repeat(whites[:, 2:].mean(axis=1, keepdims=True) * share, RAYS, axis=1)
        discs = Outlines(box_centres(whites), rays)
        pairs = zip(cut_cells(view, discs), against_field(view, discs, outlines), strict=True)
        crops += [(WHITE, _crop(cell, difference, 0)) for cell, difference in pairs]
    return crops

"""Score what a field shows, and decide which of it counts as a cell."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from device_runtime.array_types import Array
from device_runtime.imaging.cell_differences import WHITE_CELL_DENSITY, against_field
from device_runtime.imaging.cropping import cut_cells
from device_runtime.imaging.illumination import LitView
from device_runtime.imaging.outlines import Outlines
from device_runtime.model.bundle import Bundle
from device_runtime.model.candidates import Candidates, find_candidates
from device_runtime.model.cell_classes import CellClass
from device_runtime.model.clutter import discounted
from device_runtime.model.finder import MAX_OUTSIDE, FoundCells, rivals
from device_runtime.model.scoring import Judgement, Scorer, Stopwatch
from device_runtime.model.second_thoughts import SUSPICIOUS

_TOUCHING = 1.35
_LOST_RING = 2  # In log-odds.
_PLATELET_SIZE = 0.55
_LEFTOVER_REACH, _ONE_BODY = 0.8, 0.6  # In diameters of the larger outline.
_LIKELY = 0.5
_COARSER = 4
_WHITE_CELL_REACH = 1.0
RIM_MARGIN = 1.12  # A ring that bulges from the rim then lies in its cell's box.


@dataclass(frozen=True)
class CountedCells:
    outlines: Outlines
    scores: Array
    classes: Array  # (n, classes); zero from a bundle that tells none apart.


def count_cells(
    bundle: Bundle,
    view: LitView,
    found: FoundCells,
    sharpening: float,
    stopwatch: Stopwatch,
    threads: int,
) -> CountedCells:
    if bundle.scorer.preprocessing.sees_surroundings:
        with stopwatch("find"):
            candidates = find_candidates(view, found, sharpening)
        outlines, judged, counted = _in_surroundings(
            bundle, view, found, candidates, stopwatch, threads
        )
    else:
        outlines, judged, counted = _cut_out(bundle, view, found, stopwatch, threads)
    # Only now, so that clutter takes nothing off the list that a person is shown.
    scores = discounted(judged.scores[counted], judged.discount)
    return CountedCells(outlines[counted], scores, judged.classes[counted])


def _in_surroundings(
    bundle: Bundle,
    view: LitView,
    found: FoundCells,
    candidates: Candidates,
    stopwatch: Stopwatch,
    threads: int,
) -> tuple[Outlines, Judgement, Array]:
    cut = np.append(~found.in_view, _cut_by_edge(view, candidates.outlines[candidates.leftover]))
    unusual = candidates.unusual
    judged = bundle.scorer.judge(
        candidates.surroundings, None, stopwatch, threads, unusual, ~unusual & ~cut
    )
    _settle_shared_rings(bundle.scorer, candidates, judged, stopwatch)
    _doubt_parts_of_white_cells(candidates, judged)
    red = ~candidates.leftover & ~cut
    red &= candidates.outlines.diameters > _PLATELET_SIZE * found.diameter
    red &= judged.classes[:, CellClass.WHITE_CELL] < 0.5
    # What is no plain red cell is kept if it is suspicious, so that a person can be shown it.
    # What the edge has cut needs more, since its healthy neighbours there do not count.
    suspicious = judged.scores >= np.where(cut, _LIKELY, SUSPICIOUS).clip(max=bundle.threshold)
    repeated = _parts_of_others(candidates, judged, suspicious, bundle.threshold)
    widened = Outlines(candidates.outlines.centres, candidates.outlines.rays * RIM_MARGIN)
    return widened, judged, (red | suspicious) & ~repeated


def _cut_by_edge(view: LitView, outlines: Outlines) -> Array:
    height, width = view.pixels.shape[:2]
    mask = view.mask((-(-width // _COARSER), -(-height // _COARSER)))
    return outlines.scaled(1 / _COARSER).share_inside(mask) < 1 - MAX_OUTSIDE


def _settle_shared_rings(
    scorer: Scorer, candidates: Candidates, judged: Judgement, stopwatch: Stopwatch
) -> None:
    """A ring where two cells touch makes both suspicious. The weaker must have one of its own."""
    chosen = np.flatnonzero(discounted(judged.classes[:, CellClass.RING], judged.discount) >= 0.5)
    stronger_than = defaultdict(list)
    for weaker, stronger, _ in rivals(
        candidates.outlines[chosen], judged.scores[chosen], _TOUCHING
    ):
        for cell, other in zip(chosen[weaker].tolist(), chosen[stronger].tolist(), strict=True):
            stronger_than[cell].append(other)
    for cell, others in stronger_than.items():
        apart = candidates.surroundings.apart_from(cell, np.array(others))
        alone = scorer.look(apart, None, stopwatch, discount=judged.discount)
        # One view differs from the next by chance, but by far less than a lost ring makes it.
        if alone.scores[0] < discounted(judged.scores[cell], _LOST_RING):
            judged.scores[cell], judged.classes[cell] = alone.scores[0], alone.classes[0]


def _doubt_parts_of_white_cells(candidates: Candidates, judged: Judgement) -> None:
    """Granular cytoplasm beside a nucleus can pass for a parasite. It stays listed, unflagged."""
    white = judged.classes[:, CellClass.WHITE_CELL] >= 0.5
    chosen = np.flatnonzero(white | (candidates.leftover & (judged.scores > SUSPICIOUS)))
    for part, other, _ in rivals(candidates.outlines[chosen], white[chosen], _WHITE_CELL_REACH):
        parts = chosen[part[white[chosen[other]] & ~white[chosen[part]]]]
        judged.scores[parts] = SUSPICIOUS * (1 + judged.scores[parts])


def _parts_of_others(
    candidates: Candidates, judged: Judgement, suspicious: Array, threshold: float
) -> Array:
    """A large parasite may lie under several outlines, and counts once. A flag always stays."""
    chosen = np.flatnonzero(suspicious)
    outlines = candidates.outlines[chosen]
    leftover, scores = candidates.leftover[chosen], judged.scores[chosen]
    grown = judged.classes[chosen, CellClass.OLDER_STAGE] > scores / 2
    standing = scores + ((scores >= threshold) & ~leftover)
    repeated = np.zeros(len(suspicious), bool)
    for weaker, _, _ in rivals(outlines, standing, _LEFTOVER_REACH):
        repeated[chosen[weaker[leftover[weaker]]]] = True
    for weaker, stronger, _ in rivals(outlines, standing, _ONE_BODY):
        repeated[chosen[weaker[grown[weaker] & grown[stronger] & ~leftover[stronger]]]] = True
    return repeated


def _cut_out(
    bundle: Bundle, view: LitView, found: FoundCells, stopwatch: Stopwatch, threads: int
) -> tuple[Outlines, Judgement, Array]:
    """For a model that knows only red cells on black, such as the paper's."""
    with stopwatch("crop"):
        outlines = found.outlines[found.in_view]
        cells, differences = cut_cells(view, outlines), against_field(view, outlines)
    judged = bundle.scorer.judge(cells, differences, stopwatch, threads)
    # A partly hidden or very dense cell is not counted as healthy, but a flag on it stands.
    ordinary = found.unobscured[found.in_view] & (differences[:, 1] < WHITE_CELL_DENSITY)
    flagged = judged.scores >= bundle.threshold
    large = outlines.diameters > _PLATELET_SIZE * found.diameter
    return outlines, judged, (flagged | ordinary) & large

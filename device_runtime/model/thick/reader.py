"""From a thick film's view to scored candidates and counted white cells."""

from dataclasses import dataclass

import numpy as np

from device_runtime.array_types import Array
from device_runtime.imaging.flattening import flattened
from device_runtime.imaging.illumination import LitView
from device_runtime.imaging.outlines import Outlines
from device_runtime.imaging.specks import Specks
from device_runtime.model.head import logistic
from device_runtime.model.reader import (
    Circumstances,
    Findings,
    Recalled,
    TooCoarseError,
    box_centres,
    nearest_to,
)
from device_runtime.model.scoring import Judgement, Scorer
from device_runtime.model.thick.close_ups import cut_spots, spot_inputs
from device_runtime.model.thick.finder import (
    PARASITE,
    STRIDE,
    WHITE_CELL,
    Spots,
    ThickFinder,
    zoom_for,
)
from device_runtime.model.thick.quality import check_detail, check_glance
from device_runtime.system.threads import map_ahead

_ENOUGH_DIAMETER = 36
_CROWDED_SHARE = 0.5
_LANDMARKS = 90


@dataclass(frozen=True)
class ThickReader:
    finder: ThickFinder
    scorer: Scorer
    threshold: float
    working_pixels = 3_300_000

    def look(self, view: LitView, given: Circumstances) -> Findings:
        """Candidates come by falling score, and there is at least one."""
        rules, size = self.finder.rules, view.picture.size
        with given.stopwatch("quality"):
            glance = self.finder.scout(view)
            check_glance(view, glance, given.reduction, rules)
            if given.reduction > 1 and glance.diameter < _ENOUGH_DIAMETER:
                raise TooCoarseError
            levels = flattened(view, zoom := zoom_for(glance.diameter))
            specks = Specks.of(levels)
            check_detail(view, levels, specks, rules)
        with given.stopwatch("find"):
            possible, white = self.finder(levels)
        judged = self.judge(levels, possible, given)
        order = np.argsort(-judged.scores, kind="stable")
        boxes, likely = possible[order].boxes(zoom, *size), judged.scores >= self.threshold
        white = white[self._white_cell_odds(levels, white, given) >= rules.least_white_odds]
        return Findings(
            outlines=Outlines.discs(box_centres(boxes), boxes[:, 2:].max(axis=1)),
            view_boxes=boxes,
            scores=judged.scores[order],
            classes=judged.classes[order],
            diameter=glance.diameter,
            by_white_cells=True,
            white_view_boxes=white.boxes(zoom, *size),
            specks=specks.centres[:_LANDMARKS] / zoom,
            crowded=len(boxes) >= rules.most_spots and bool(likely.mean() > _CROWDED_SHARE),
        )

    def recall(self, view: LitView, boxes: Array, diameter: float) -> Recalled:
        levels = flattened(view, zoom := zoom_for(diameter))
        spots, _ = self.finder(levels)
        every = self.judge(levels, spots, Circumstances()).recalled
        return every.at(*nearest_to(boxes * zoom, spots.centres, STRIDE))

    def judge(self, levels: Array, spots: Spots, given: Circumstances) -> Judgement:
        """`spots` are all those of a field. One that gets no close look has no class scores."""
        rules, kinds = self.finder.rules, self.scorer.classes
        closely = spots.odds[:, PARASITE] >= rules.clears_below
        closely[: max(1, rules.least_looks)] = True
        scores = logistic(spots.odds[:, PARASITE]) * rules.cleared_scale
        classes = np.zeros((len(spots), len(kinds.names)))
        features = np.zeros((len(spots), self.scorer.extractor.output_size), np.float32)
        features[closely], classes[closely] = self._look_closely(levels, spots[closely], given)
        scores[closely] = kinds.score(classes[closely])
        return Judgement(scores, classes, closely, features)

    def _white_cell_odds(self, levels: Array, spots: Spots, given: Circumstances) -> Array:
        """Log-odds. A cell is weighed against debris alone, which adapting leaves as it is."""
        if not len(spots):
            return np.empty(0)
        classes = np.log(self._look_closely(levels, spots, given)[1].clip(1e-300))
        white, debris = (self.scorer.classes.column(classes, x) for x in ("white_cell", "healthy"))
        return ((white - debris) / self.finder.rules.close_weight + spots.odds[:, WHITE_CELL]) / 2

    def _look_closely(
        self, levels: Array, spots: Spots, given: Circumstances
    ) -> tuple[Array, Array]:
        """Their features, and their classes' scores."""
        side, extract = self.scorer.preprocessing.side, self.scorer.extractor
        with given.stopwatch("crop"):
            close_ups = cut_spots(levels, spots.centres, spots.odds[:, PARASITE], side)[:, None]
        with given.stopwatch("extract"):  # A network is slow to change its batch's size.
            each = map_ahead(lambda one: extract(spot_inputs(one)), close_ups, given.threads)
            features = np.concatenate(list(each))
        with given.stopwatch("head"):
            return features, self.scorer.head(features)

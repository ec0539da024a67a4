"""See a screened field's cells again as the model saw them."""

from device_runtime.imaging.illumination import LitView
from device_runtime.imaging.outlines import Outlines
from device_runtime.model.candidates import Candidates, known_candidates
from device_runtime.screening.counted_cells import RIM_MARGIN


def recall_candidates(view: LitView, counted: Outlines, *, widened: bool = True) -> Candidates:
    """The outlines that are `counted` were `widened`, unless their bundle cut cells out."""
    margin = RIM_MARGIN if widened else 1
    return known_candidates(view, Outlines(counted.centres, counted.rays / margin))

"""The rules of a bundle that sees cells in their surroundings, unless its manifest has others."""

from typing import Annotated

from msgspec import Meta, Struct

from device_runtime.model.thin.quality import Limits

_Share = Annotated[float, Meta(ge=0, le=1)]
_Length = Annotated[float, Meta(ge=0, le=2)]


class ThinRules(Struct, frozen=True):
    """Lengths are in diameters of a typical cell."""

    least_suspicion: _Share = 0.4  # A spot that the finder rates lower gets no close look,
    least_looks: _Share = 0.03  # unless fewer than this many to a cell are rated higher.
    rough_share: _Share = 0.1  # What a cell with no spot of its own keeps of its rating.
    usual_clutter: float | None = None  # Without it, no field is discounted.
    most_discount: Annotated[float, Meta(ge=0, le=10)] = 4  # In log-odds.
    soft_rim: _Length = 0.115  # A field is soft if its sharpest rims are wider than this.
    least_suspicion_when_soft: _Share = 0.15
    sharpened_between: tuple[_Share, _Share] = (0.5, 0.99)  # There, these get a second view,
    most_middling: _Share = 0.1  # unless this many cells have middling scores, as clutter gives.
    sharpening: Annotated[float, Meta(ge=0, le=10)] = 3.2
    reach: _Length = 0.15  # How far beyond a cell's outline its parasite may lie.
    disc: _Length = 0.55  # The radius at which a spot outside every outline is seen by itself.
    disc_on_body: _Length = 0.8  # A disc this near to something likelier is a part of that,
    cell_on_body: _Length = 0.5  # and so is a suspicious cell this near.
    least_size: _Length = 0.55  # Platelets are smaller.
    listed_from: _Share = 0.2  # What is no red cell is still shown from this score,
    listed_when_cut: _Share = 0.5  # and what the edge has cut, from this.
    margin: _Length = 1.12  # Of a cell's box, which then holds a ring that bulges from the rim.
    limits: Limits = Limits(4, 0.75, 0.15, 0.18, 0.23)

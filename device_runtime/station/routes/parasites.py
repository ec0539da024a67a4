"""The page that helps the operator to name the species: the confirmed parasites, by stage."""

from statistics import median

from flask import Blueprint, Response, render_template

from device_runtime.counting.register import Stage
from device_runtime.records.records import Records
from device_runtime.records.store.rows import Mark
from device_runtime.reports.register_wording import choices
from device_runtime.station.routes.exchange import ID, jpeg


def parasite_routes(records: Records) -> Blueprint:
    routes = Blueprint("parasites", __name__)

    @routes.get(f"/slides/<{ID}:slide_id>/parasites")
    def page(slide_id: int) -> str:
        with records.database.transaction():
            slide, sizes = records.slides.get(slide_id), dict[int, float | None]()
            marks = records.reviews.standing_marks(slide) if slide.is_workable else []
            marks = [mark for mark in marks if mark.verdict and mark.verdict.confirms]
            for field_id in {mark.field_id for mark in marks}:
                cells = records.fields.cell_map(field_id)
                sizes |= cells.red_cell_sizes(x for x in marks if x.field_id == field_id)
        by_stage: dict[Stage | None, list[Mark]] = {stage: [] for stage in (*Stage, None)}
        for mark in marks:
            by_stage[mark.confirmed_stage].append(mark)
        measured = [size for size in sizes.values() if size]
        return render_template(
            "parasites.html",
            slide=slide,
            stage_names=choices("stages"),
            by_stage=by_stage,
            sizes=sizes,
            measured=len(measured),
            usual_size=median(measured) if measured else None,
        )

    @routes.get(f"/marks/<{ID}:mark_id>/among-neighbours.jpg")
    def among_neighbours(mark_id: int) -> Response:
        return jpeg(records.marks.jpeg_among_neighbours(mark_id))

    return routes

"""A slide's history, and the corrections that add to it."""

import msgspec
from flask import Blueprint

from device_runtime.records.records import Records
from device_runtime.records.slide.dates import on_day
from device_runtime.records.slide.entries import read_values
from device_runtime.records.slide.links import Link, Relation
from device_runtime.records.store.changes import STARTED_AT
from device_runtime.station.history import history, slides_with_id, word_unlinked
from device_runtime.station.microscope import Microscope
from device_runtime.station.routes.exchange import ID, Json, SentId, form, seen_values, sent, stamp

_NOT_OF_THE_FORM = ("reason", "by", "seen", "started_on")


def sent_link() -> Link:
    relation = sent("relation", Relation)
    needs_no_other = relation == Relation.SOMEONE_ELSE and form().get("to") is None
    return Link(relation, None if needs_no_other else sent("to", SentId))  # type: ignore[arg-type]


def unlinked_first_visit(records: Records, slide_id: int) -> Json:
    words = word_unlinked(records, records.slides.get(slide_id))
    return {"warning": words} if words else {}


def correction_routes(microscope: Microscope) -> Blueprint:
    routes, records = Blueprint("corrections", __name__), microscope.records
    corrections = records.corrections

    @routes.get(f"/api/slides/<{ID}:slide_id>/history")
    def slide_history(slide_id: int) -> Json:
        return msgspec.to_builtins(history(records, records.slides.get(slide_id)))

    @routes.post(f"/api/slides/<{ID}:slide_id>/amend")
    def amend(slide_id: int) -> Json:
        values = read_values({k: v for k, v in form().items() if k not in _NOT_OF_THE_FORM})
        change = stamp()
        with records.as_seen(slide_id, seen_values()) as slide:
            others = slides_with_id(records, values.get("sample_id", ""), slide.station_id)
            if "started_on" in form():
                values[STARTED_AT] = on_day(slide.started_at, form()["started_on"])
            corrections.amend(slide_id, values, change)
        others = [other for other in others if other["id"] != slide_id]
        return ({"used_before": others} if others else {}) | unlinked_first_visit(records, slide_id)

    @routes.post(f"/api/slides/<{ID}:slide_id>/link")
    def link(slide_id: int) -> Json:
        corrections.link(slide_id, sent_link(), stamp())
        return {}

    @routes.post(f"/api/slides/<{ID}:slide_id>/uphold")
    def uphold_result(slide_id: int) -> Json:
        with records.as_seen(slide_id, seen_values()):
            corrections.uphold_result(slide_id, stamp())
        return {}

    @routes.post(f"/api/slides/<{ID}:slide_id>/take-on")
    def take_on(slide_id: int) -> Json:
        corrections.take_on(slide_id, stamp())
        return {}

    @routes.post(f"/api/slides/<{ID}:slide_id>/species")
    def name_species(slide_id: int) -> Json:
        values = read_values({name: form()[name] for name in form().keys() & {"species", "stages"}})
        with records.as_seen(slide_id, seen_values()):
            corrections.name_species(slide_id, values, stamp())
        return {}

    @routes.post(f"/api/slides/<{ID}:slide_id>/void")
    def void(slide_id: int) -> Json:
        voided = sent("voided", bool) if "voided" in form() else True
        with records.as_seen(slide_id, seen_values()):
            corrections.set_voided(slide_id, voided, stamp())
        microscope.hands_free.leave(slide_id)
        return {}

    @routes.post(f"/api/slides/<{ID}:slide_id>/keep")
    def keep_copy(slide_id: int) -> Json:
        corrections.keep_copy(slide_id, stamp())
        return {}

    return routes

"""Finding, starting, finishing and reopening slides."""

import msgspec
from flask import Blueprint, request

from device_runtime.errors import SmearkitError
from device_runtime.records.slide.dates import is_doubtful, on_day, slide_before
from device_runtime.records.slide.entries import read_entry
from device_runtime.records.slide.search import NEWEST, STATES, Query, operators, search_slides
from device_runtime.records.store.changes import GIVEN_BY_A_PERSON, sample_ids
from device_runtime.records.store.rows import Slide
from device_runtime.reports.languages import _, day
from device_runtime.station.history import slides_with_id
from device_runtime.station.microscope import Microscope
from device_runtime.station.options import StationOptions
from device_runtime.station.routes.corrections import sent_link, unlinked_first_visit
from device_runtime.station.routes.exchange import (
    ID,
    Json,
    SentId,
    asked_day,
    asked_text,
    field_json,
    form,
    mark_json,
    now,
    seen_values,
    sent,
    stamp,
)


def asked_before() -> int:
    return min(NEWEST, max(0, request.args.get("before", NEWEST, int)))


def _query() -> Query:
    if (state := asked_text("outcome")) not in ("", *STATES):
        raise SmearkitError(
            _("{name}: choose from {choices}.", name="outcome", choices=", ".join(STATES))
        )
    days = asked_day("from"), asked_day("to")
    return Query(asked_text("q"), *days, state, asked_text("operator"), asked_before())


def slide_routes(microscope: Microscope, options: StationOptions) -> Blueprint:
    routes, records = Blueprint("slides", __name__), microscope.records

    def summary(slide: Slide) -> Json:
        row = msgspec.to_builtins(slide)
        for name in ("worded_result", "version", "register", "lacks_pictures", "tally_keys"):
            del row[name]
        ids = sample_ids(records.trail.of(slide.uid)) if slide.amended else []
        return row | {
            **slide.entry.values,
            "former_ids": [one for one in ids if one != slide.sample_id],
            "station": records.stations.get(slide.station_id).label,
            "workable": slide.is_workable,
            "result": records.worded_result(slide),
        }

    @routes.get("/api/slides")
    def search() -> Json:
        with records.database.transaction():
            slides, more = search_slides(records.database, _query())
            waiting = records.slides.awaiting_review()
            return {
                "slides": [summary(slide) for slide in slides],
                "more": more,
                "awaiting_review": len(waiting),
                "next": summary(records.slides.get(waiting[0])) if waiting else None,
            }

    @routes.get("/api/operators")
    def known_operators() -> Json:
        return {"operators": operators(records.database)}

    @routes.get("/api/samples")
    def slides_of_sample() -> Json:
        station = None if asked_text("anywhere") == "yes" else records.stations.own_id
        return {"slides": slides_with_id(records, asked_text("sample_id"), station)}

    @routes.get("/api/date")
    def date_of_new_slide() -> Json:
        when, before = now()[0], slide_before(records.database, records.stations.own_id)
        if not is_doubtful(when, before):
            return {"date": when[:10], "doubt": None}
        doubt = _("The clock says {day}.", day=day(when))
        if before:
            last = {"sample": before.sample_id, "day": day(before.started_at)}
            doubt += " " + _("The last slide, {sample}, is dated {day}.", **last)
        return {"date": when[:10], "doubt": doubt}

    @routes.post("/api/slides")
    def start() -> Json:
        entry, own_rates = read_entry(form()), microscope.track_record.rates_for_new_slide
        beside = sent("beside", SentId) if form().get("beside") is not None else None  # type: ignore[arg-type]
        link, when = sent_link() if form().get("relation") else None, now()
        if typed := form().get("started_on"):
            when = on_day(when[0], typed), GIVEN_BY_A_PERSON
        bundle, rates = microscope.models.for_new_slide(entry, own_rates)
        earlier = slides_with_id(records, entry.sample_id, records.stations.own_id)
        slide_id = records.slides.start(entry, when, bundle, rates, options.settings, beside, link)
        answer: Json = {"id": slide_id} | ({"used_before": earlier} if earlier else {})
        return answer | unlinked_first_visit(records, slide_id)

    @routes.get(f"/api/slides/<{ID}:slide_id>")
    def slide(slide_id: int) -> Json:
        latest = request.args.get("latest", None, int)
        with records.database.transaction():
            found, last = records.slides.get(slide_id), records.fields.last_number(slide_id)
            details = summary(found) | {"tally_keys": found.tally_keys}
            after = 0 if latest is None else min(last, max(0, last - latest))
            details["fields"] = list(map(field_json, records.fields.of_slide(slide_id, after)))
            if latest is None:
                details["marks"] = list(map(mark_json, records.marks.of_slide(slide_id)))
            return details

    @routes.post(f"/api/slides/<{ID}:slide_id>/finish")
    def finish(slide_id: int) -> Json:
        microscope.finish(slide_id, now()[0], seen_values())
        return {}

    @routes.post(f"/api/slides/<{ID}:slide_id>/reopen")
    def reopen(slide_id: int) -> Json:
        records.slides.reopen(slide_id, stamp())
        return {}

    return routes

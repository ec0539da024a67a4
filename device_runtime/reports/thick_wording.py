"""A thick film's result in words and as JSON."""

import math
from typing import Any

from device_runtime.counting.ranking import OPENING
from device_runtime.counting.thick_film import TARGET_FIELDS, ThickResult
from device_runtime.counting.thin_film import Outcome
from device_runtime.reports.languages import _, number
from device_runtime.reports.statements import (
    DISCLAIMER,
    Statement,
    about_density,
    review_advice,
    rounded_density,
    verdict_figures,
    word_headline,
    word_warning,
)


def describe_thick(result: ThickResult) -> Statement:
    tally, outcome = result.tally, result.outcome
    only_gametocytes = bool(tally.gametocytes) and not (tally.parasites or result.too_many)
    advice = [_finding(result), *review_advice(outcome, tally), next_step(result)]
    if result.per_white_cell and tally.white.unchecked:
        advice.append(_("Checking the white cells in each field will narrow the interval."))
    return Statement(
        outcome,
        _("Too few fields read")
        if outcome == Outcome.TOO_FEW_CELLS
        else word_headline(outcome, only_gametocytes=only_gametocytes),
        " ".join(filter(None, advice)),
        word_warning(result),
        _figures(result),
        _limit(result),
        _(DISCLAIMER),
    )


def thick_figures(result: ThickResult) -> dict[str, Any]:
    tally = result.tally
    return {
        "outcome": result.outcome,
        "cells": tally.candidates,
        "flagged": tally.flagged,
        "candidates": tally.candidates,
        "fields": tally.fields,
        "white_cells": tally.white_cells,
        "white_cells_checked": tally.white.checked,
        "basis": result.per_white_cell and ("eye" if tally.by_eye else "review"),
        "density_per_ul": result.density_per_ul,
        "interval_per_ul": result.interval_per_ul,
        "detection_limit_per_ul": result.detection_limit_per_ul,
        "target_white_cells": result.target_white_cells,
        "target_fields": TARGET_FIELDS,
        "count_complete": result.is_enough,
        "too_many_to_count": result.too_many,
    }


def next_step(result: ThickResult) -> str:
    """What the stopping rules ask for now. Empty once nothing is left to count."""
    tally = result.tally
    if result.too_many:
        return _("There are too many parasites to count on a thick film. Count the thin film.")
    unreviewed = tally.looks_left and not tally.judged
    if result.is_enough:
        review_now = _("Review now: if it finds parasites, these fields may be enough.")
        return review_now if unreviewed else ""
    if tally.is_confirmed or unreviewed:
        missing = result.target_white_cells - tally.white_cells
        return _("White cells still to count: {count}.", count=missing)
    return _(
        "Fields still to read, if no parasite is seen: {count}.", count=TARGET_FIELDS - tally.fields
    )


def _finding(result: ThickResult) -> str:
    tally = result.tally
    match result.outcome:
        case Outcome.PARASITES_CONFIRMED if tally.parasites or result.too_many:
            return _("The operator confirmed at least one parasite.")
        case Outcome.PARASITES_CONFIRMED:
            return _("The operator confirmed gametocytes, which stay out of the density.")
        case Outcome.REVIEW_NEEDED if tally.looks_left:
            return _(
                "The model alone can neither find nor exclude malaria. "
                "Look at the {count} most suspicious candidates.",
                count=min(OPENING, tally.candidates),
            )
        case Outcome.REVIEW_NEEDED if not tally.unsure:
            return _("The model offered too few candidates to rest a result on. Count by eye.")
        case Outcome.NONE_SEEN if tally.by_eye:
            return _("The operator saw no parasite in {count} fields.", count=tally.fields)
        case Outcome.NONE_SEEN:
            return _(
                "The operator saw no parasite among the most suspicious candidates of "
                "{count} fields.",
                count=tally.fields,
            )
        case Outcome.TOO_FEW_CELLS:
            return _("Nothing was seen so far.")
    return ""


def _limit(result: ThickResult) -> str:
    tally, sentences = result.tally, []
    if limit := result.detection_limit_per_ul:
        sentences.append(
            _(
                "Seeing no parasite beside {count} white cells excludes only densities above "
                "about {density} per µL.",
                count=tally.white_cells,
                density=rounded_density(limit, math.ceil),
            )
        )
    if not tally.is_confirmed:
        sentences.append(_("One film cannot rule out malaria. Repeat it if the patient stays ill."))
    if tally.by_eye:
        sentences.append(_("Counted by eye, with no camera and no model."))
    else:
        sentences.append(
            _(
                "The model only ranks the candidates, and was never tested on a thick film "
                "that is free of parasites."
            )
        )
    return " ".join(sentences)


def _figures(result: ThickResult) -> list[tuple[str, str]]:
    tally = result.tally
    fields, white = number(tally.fields), number(tally.white_cells)
    if tally.is_confirmed:
        white = _("{count} (target {target})", count=white, target=result.target_white_cells)
    else:
        fields = _("{count} (target {target})", count=fields, target=TARGET_FIELDS)
    figures = [(_("Fields read"), fields), (_("White cells counted"), white)]
    if not tally.by_eye:
        reviewed = _("{count} of {all}", count=tally.judged, all=tally.candidates)
        checked = _("{count} of {all}", count=tally.white.checked, all=tally.white_cells)
        figures += [(_("White cells checked"), checked), (_("Candidates reviewed"), reviewed)]
    figures += verdict_figures(tally)
    if tally.total and round(tally.total.value) > tally.parasites:
        figures.append((_("Parasites estimated"), number(round(tally.total.value))))
    figures.append((_("Density"), _density(result)))
    if result.per_white_cell:
        count = number(result.white_cells_per_ul, 0)
        given = _("{count}, the patient's own count", count=count)
        assumed = _("{count}, assumed", count=count)
        figures.append(
            (_("White cells per µL"), given if result.given_white_cells_per_ul else assumed)
        )
    return figures


def _density(result: ThickResult) -> str:
    tally = result.tally
    if result.interval_per_ul is None:
        if result.too_many:
            return _("too many to count")
        if tally.looks_left and not tally.total:
            return _("not estimated before review")
        return _("not estimated") if tally.white_cells else _("not estimated without white cells")
    low, high = map(rounded_density, result.interval_per_ul, (math.floor, math.ceil))
    interval = _("95% interval {low} to {high} per µL", low=low, high=high)
    if not result.density_per_ul:
        if tally.gametocytes:
            return _("no asexual parasite confirmed ({interval})", interval=interval)
        return _("no parasite confirmed ({interval})", interval=interval)
    figure = f"{about_density(result.density_per_ul)} ({interval})"
    if tally.looks_left:
        return _("{figure}, from a review that is not complete", figure=figure)
    return figure

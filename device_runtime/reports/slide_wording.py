"""A slide's result in words, the same for both films, and wherever it is shown."""

import math
from collections.abc import Mapping
from typing import Any, Protocol

from device_runtime.counting.clarity import Flaw
from device_runtime.counting.exclusion import Help, Progress
from device_runtime.counting.films import Film, Result
from device_runtime.counting.register import RapidTest, Register, Species, Stage
from device_runtime.counting.thin_film import Outcome
from device_runtime.counting.verdicts import Verdict
from device_runtime.reports import thick_film, thin_film
from device_runtime.reports.languages import N_, _
from device_runtime.reports.register_wording import word_value
from device_runtime.reports.slide_figures import Rows, least_per_ul
from device_runtime.reports.statements import (
    DISCLAIMER,
    HEADLINES,
    Statement,
    about_density,
    at_least_density,
    joined,
    rounded_density,
)
from device_runtime.screening.summary import FieldSummary

DRAWN_NOTICE = N_("Drawn slide: these pictures were made by a program and show no patient's blood.")
VERDICT_NAMES = {
    Verdict.PARASITE: N_("Parasite"),
    Verdict.GAMETOCYTE: N_("Gametocyte"),
    Verdict.UNSURE: N_("Unsure"),
    Verdict.NOT_PARASITE: N_("Not a parasite"),
    None: N_("Not reviewed"),
}
SEVERE_KNOWLESI_PER_UL = 100_000
_REVIEW_COUNTS = (
    *("unreviewed", "parasites", "gametocytes", "unsure", "dismissed", "looks_left", "judged"),
)
_SAW_NOTHING = (Outcome.NONE_SEEN, Outcome.TOO_FEW_CELLS)
_FLAWS = {
    Flaw.FAINT: (
        N_("The film looks faint or hazy, so a parasite may not have shown."),
        N_("Clean the lenses and the oil, or stain a new film with fresh stain."),
    ),
    Flaw.BLURRED: (
        N_("Many fields are blurred, so a parasite may not have shown."),
        N_("Focus with more care, and clean the objective."),
    ),
}


class Wording(Protocol):
    """What each film says in its own way. A table's rows are in the order of the sum."""

    def figures(self, result: Any, /) -> dict[str, Any]: ...
    def table(self, result: Any, /) -> Rows: ...
    def blood_counted(self, figures: dict[str, Any], /) -> str: ...
    def blood_to_count(self, result: Any, /) -> str: ...
    def limit(self, result: Any, register: Register, /) -> str: ...
    def field_json(self, field: FieldSummary, /) -> dict[str, Any]: ...
    def field_counts(self, field: FieldSummary, /) -> str: ...


WORDING: dict[str, Wording] = {Film.THIN: thin_film, Film.THICK: thick_film}


def describe(
    result: Result,
    register: Register | None = None,
    stages: Mapping[Stage, int] = {},
    *,
    is_finished: bool = False,
) -> Statement:
    """A finished slide's words say what was found, and give the operator no orders.

    `stages` counts those that were confirmed cell by cell.
    """
    register, orders = register or Register(), {} if is_finished else _orders(result)
    notes = _clinical_notes(result, register, {*register.stages, *stages})
    counts = [f"{word_value('stages', stage)} {count}" for stage, count in stages.items()]
    flaw = result.progress and not result.tally.is_confirmed and result.progress.flaw
    flawed, mend = map(_, _FLAWS[flaw]) if flaw else ("", "")
    step = orders.get(result.progress.helps) if result.progress and result.progress.helps else None
    rows = [(name, x) for name, x in WORDING[result.film].table(result) if isinstance(x, str)]
    return Statement(
        result.outcome,
        _("Gametocytes only") if _has_only_gametocytes(result) else _(HEADLINES[result.outcome]),
        _summary(result, register),
        joined(*_findings(result, is_finished), flawed, not is_finished and mend, *orders.values()),
        joined(*_severity(result, is_finished), *notes) or None,
        rows + [(_("Stages confirmed"), ", ".join(counts))] * bool(counts),
        WORDING[result.film].limit(result, register),
        _(DISCLAIMER),
        progress="" if is_finished else _progress(result),
        next_step="" if is_finished else joined(flawed, mend, step),
    )


def main_figures(result: Result) -> dict[str, Any]:
    """A thick film has all of a thin film's keys."""
    progress = result.progress or Progress(result.target, result.is_enough)
    return WORDING[result.film].figures(result) | {
        "outcome": result.outcome,
        "flagged": result.tally.flagged,
        "slide_score": result.slide_score,
        "density_per_ul": result.density_per_ul,
        "at_least_per_ul": least_per_ul(result),
        "detection_limit_per_ul": result.detection_limit_per_ul,
        "exclude_per_ul": progress.aim_per_ul,
        "count_complete": result.is_enough,
        "helps": progress.helps,
        "flaw": progress.flaw,
    }


def reviewed_figures(result: Result) -> dict[str, Any]:
    counts = {name: getattr(result.tally, name, None) for name in _REVIEW_COUNTS}
    return main_figures(result) | counts


def slide_json(result: Result) -> dict[str, Any]:
    statement = describe(result)
    texts = "summary", "advice", "warning", "limit", "disclaimer"
    return main_figures(result) | {name: getattr(statement, name) for name in texts}


def _has_only_gametocytes(result: Result) -> bool:
    return bool(result.tally.gametocytes) and not (result.tally.parasites or result.too_many)


def _summary(result: Result, register: Register) -> str:
    if _has_only_gametocytes(result):
        return _("Malaria gametocytes alone were found, so a clinician should see this result.")
    if result.outcome == Outcome.PARASITES_CONFIRMED:
        amount = _("too many to count") if result.too_many else _("not estimated")
        if result.density_per_ul:
            amount = about_density(result.density_per_ul)
        elif least := least_per_ul(result):
            amount = at_least_density(least)
        return _(
            "Malaria parasites were found ({amount}), so a clinician should see this result.",
            amount=amount,
        )
    if result.outcome == Outcome.PARASITES_SUSPECTED:
        return _("Malaria is suspected, but no person has confirmed it, and nothing is excluded.")
    if result.outcome == Outcome.REVIEW_NEEDED:
        return _("This is no result: malaria is neither confirmed nor excluded.")
    if not result.detection_limit_per_ul:
        return _("No blood was examined that could show a parasite, so nothing is excluded.")
    density = rounded_density(result.detection_limit_per_ul, math.ceil)
    if register.rapid_test == RapidTest.POSITIVE:
        return _(
            "No parasites were seen, but the rapid test is positive and an infection under "
            "{density} per µL is not excluded, so a clinician should see this result.",
            density=density,
        )
    if result.outcome == Outcome.NONE_SEEN:
        return _(
            "No malaria parasites were seen, which excludes an infection of {density} per µL or "
            "more, but not a lighter one.",
            density=density,
        )
    return _(
        "Too little blood was examined: no parasite was seen, but that excludes only "
        "{density} per µL or more.",
        density=density,
    )


def _findings(result: Result, is_finished: bool) -> list[str]:
    tally, sentences = result.tally, []
    if _has_only_gametocytes(result):
        sentences.append(_("The operator confirmed gametocytes, which stay out of the density."))
    elif result.too_many:
        sentences.append(
            _("There are too many parasites to count on a thick film. Count the thin film.")
        )
    elif result.outcome == Outcome.PARASITES_SUSPECTED:
        sentences.append(_("The model scores this slide higher than slides with no malaria."))
    elif result.outcome == Outcome.REVIEW_NEEDED and tally.looks_left:
        sentences.append(_("The model alone can neither find nor exclude malaria."))
    elif result.outcome == Outcome.REVIEW_NEEDED and result.is_enough and not tally.unsure:
        sentences.append(
            _("The model offered too few candidates to rest a result on. Count by eye.")
        )
    if tally.looks_left and (is_finished or tally.is_confirmed):
        sentences.append(_("The review is not complete."))
    if tally.unsure:
        sentences.append(
            _(
                "Cells marked unsure: {count}. They count in the interval's upper end.",
                count=tally.unsure,
            )
        )
    if result.overruled:
        sentences.append(
            _(
                "Many cells with high scores were dismissed or never judged, more than slides "
                "with no malaria have."
            )
        )
    if result.overruled or tally.unsure:
        sentences.append(_("A second reader should look."))
    return sentences


def _orders(result: Result) -> dict[Help | None, str]:
    """What is left to do, of which `Progress.helps` picks the best."""
    tally, orders = result.tally, dict[Help | None, str]()
    if tally.looks_left and tally.is_confirmed:
        orders[Help.REVIEW] = _("Go on with the review.")
    elif tally.looks_left:
        orders[Help.REVIEW] = _(
            "Look at the {count} most suspicious {count:cell|cells}.", count=tally.looks_left
        )
    if result.progress and result.progress.helps == Help.PAGE:
        orders[Help.PAGE] = _("One more page of the review would help more than more blood.")
    elif not result.is_enough:
        orders[Help.BLOOD] = WORDING[result.film].blood_to_count(result)
    if result.wants_checking:
        orders[None] = _("Checking the white cells in each field will narrow the interval.")
    return orders


def _progress(result: Result) -> str:
    progress, tally = result.progress, result.tally
    is_clean_so_far = not tally.is_confirmed and result.outcome != Outcome.PARASITES_SUSPECTED
    if not (progress and progress.excludes_per_ul and is_clean_so_far and not progress.is_heavy):
        return ""
    density = rounded_density(progress.excludes_per_ul, math.ceil)
    if result.detection_limit_per_ul:
        so_far = _("Excludes {density} per µL so far", density=density)
    else:
        so_far = _("Excludes {density} per µL so far, if the review finds nothing", density=density)
    if not progress.aim_per_ul:
        return f"{so_far}."
    return _("{so_far}; aiming at {aim}.", so_far=so_far, aim=progress.aim_per_ul)


def _severity(result: Result, is_finished: bool) -> list[str]:
    top, sentences = max(result.settings.warn_percent), []
    if (level := result.warning_percent) == top:
        sentences.append(_("Very high parasitaemia: {level}% or more.", level=level))
    elif level is not None:
        sentences.append(_("High parasitaemia: {level}% or more.", level=level))
    if (level := result.possible_warning_percent) == top:
        sentences.append(_("This may be very high parasitaemia: {level}% or more.", level=level))
    elif level is not None:
        sentences.append(_("This may be high parasitaemia: {level}% or more.", level=level))
    if not sentences:
        return []
    can_tell_more = result.warning_percent is None and not is_finished
    if can_tell_more and result.tally.looks_left:
        return [*sentences, _("Complete the review, or tell a clinician now.")]
    if can_tell_more and not result.is_enough:
        return [*sentences, _("Complete the count, or tell a clinician now.")]
    return [*sentences, _("Tell a clinician now.")]


def _clinical_notes(result: Result, register: Register, stages: set[Stage]) -> list[str]:
    """docs/results.md names the sources."""
    if result.outcome in _SAW_NOTHING and register.rapid_test == RapidTest.POSITIVE:
        return [
            _(
                "The rapid test is positive, and this film disagrees. A test can stay positive "
                "for weeks after treatment, and a film can miss a light infection. A clinician "
                "should decide, and it is usual to repeat the film."
            )
        ]
    if result.outcome != Outcome.PARASITES_CONFIRMED:
        return []
    notes = []
    if Species.FALCIPARUM in register.species and Stage.SCHIZONT in stages:
        notes.append(
            _(
                "Schizonts with P. falciparum: the infection may be heavier than the count "
                "shows, and the patient needs a clinician's close watch."
            )
        )
    density = result.density_per_ul or least_per_ul(result) or 0
    if Species.KNOWLESI in register.species and (
        density > SEVERE_KNOWLESI_PER_UL or result.too_many
    ):
        notes.append(
            _(
                "P. knowlesi is severe malaria above {density} per µL, and needs a clinician now.",
                density=SEVERE_KNOWLESI_PER_UL,
            )
        )
    return notes

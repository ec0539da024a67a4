"""The rows and figures that both films' tables share."""

from typing import Any

from device_runtime.counting.films import Result
from device_runtime.reports.languages import _, number

Rows = list[tuple[str, object]]  # Only those whose value is text are shown.


def least_per_ul(result: Result) -> float | None:
    """The lower end, where the review gives no estimate."""
    interval = result.interval_per_ul
    return interval[0] if interval and result.density_per_ul is None else None


def against_target(count: int, result: Result) -> str:
    if result.is_heavy:
        return number(count)
    return _("{count} (target {target})", count=count, target=result.target)


def verdict_rows(result: Result, total: float) -> Rows:
    tally = result.tally
    counts = (
        (_("Confirmed parasites"), tally.parasites),
        (_("Gametocytes"), tally.gametocytes),
        (_("Unsure"), tally.unsure),
    )
    rows: Rows = [(name, number(count)) for name, count in counts if count]
    if round(total) > tally.parasites:
        scaled = _("{count}, scaled up from the sample that was reviewed", count=round(total))
        rows.append((_("Parasites estimated"), scaled))
    return rows


def estimate(result: Result, figure: str, interval: str) -> str:
    tally = result.tally
    if result.density_per_ul == 0 and tally.gametocytes:
        return _("no asexual parasite confirmed ({interval})", interval=interval)
    if result.density_per_ul == 0:
        return _("no parasite confirmed ({interval})", interval=interval)
    figure = f"{figure} ({interval})"
    if tally.looks_left and tally.judged:
        return _("{figure}, from a review that is not complete", figure=figure)
    return figure


def noted(cells: list[dict[str, Any]], notes: dict[str, list[Any]]) -> list[dict[str, Any]]:
    """Each cell's JSON gets those of the `notes` that are not blank for it."""
    for key, values in notes.items():
        for cell, value in zip(cells, values, strict=True):
            cell |= {key: value} if value else {}
    return cells

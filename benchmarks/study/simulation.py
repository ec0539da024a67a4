"""Simulated slides: counts drawn from a bundle's measured rates. No pictures are involved."""

import itertools

import numpy as np

from device_runtime.array_types import Array
from device_runtime.counting.rates import ErrorRates, Rate
from device_runtime.counting.thin_film import (
    USUAL_RED_CELLS_PER_UL,
    Tally,
    clean_limit,
    judge_slide,
)
from device_runtime.model.bundle import load_bundle


def _slide_rates(rate: Rate, least_spread: float, slides: int, rng: np.random.Generator) -> Array:
    mean = (rate.events + 0.5) / (rate.trials + 1)
    strength = mean * (1 - mean) / max(rate.spread, least_spread) ** 2 - 1
    return rng.beta(mean * strength, (1 - mean) * strength, slides)


def _draw_flags(rates: ErrorRates, cells: int, share: float, slides: int) -> tuple[Array, Array]:
    """True and false flags on each slide.

    Every slide has a sensitivity and false rate of its own.
    """
    assert rates.false_flags
    assert rates.sensitivity
    rng = np.random.default_rng(0)
    infected = rng.binomial(cells, share, slides)
    sensitivity = _slide_rates(rates.sensitivity, 0.03, slides, rng)
    false_rate = _slide_rates(rates.false_flags, 0.5 * rates.false_flags.mean + 1e-5, slides, rng)
    return rng.binomial(infected, sensitivity), rng.binomial(cells - infected, false_rate)


def simulate_slides(rates: ErrorRates, cells: int, share: float, slides: int) -> dict[str, float]:
    """Shares of slides.

    The simulated operator judges every flag rightly, and looks at nothing else.
    """
    rows = []
    for true, false in zip(
        *(flags.tolist() for flags in _draw_flags(rates, cells, share, slides)), strict=True
    ):
        before = judge_slide(Tally(cells, true + false, true + false), rates)
        after = judge_slide(Tally(cells, true + false, 0, parasites=true), rates)
        intervals = (before.interval_percent, after.interval_percent)
        covered = [bool(ends and ends[0] <= 100 * share <= ends[1]) for ends in intervals]
        rows.append([*covered, before.outcome == "parasites_suspected"])
    names = ("covered_before_review", "covered_after_review", "suspected")
    return dict(zip(names, np.mean(rows, axis=0).tolist(), strict=True))


def detection_limits(rates: ErrorRates, cells: int) -> tuple[float, float]:
    """The least shares at which 95% of slides show a true flag to review, and are suspected."""
    assert rates.false_flags
    limit = clean_limit(cells, rates.false_flags)

    def least(needs_suspicion: bool) -> float:
        for share in np.geomspace(1e-5, 0.2, 400):
            true, false = _draw_flags(rates, cells, share, 5000)
            if np.mean(true + false > limit if needs_suspicion else true > 0) >= 0.95:
                return float(share)
        return 1

    return least(False), least(True)


def _print_tables() -> None:
    rates = load_bundle().rates
    print("cells, true %: covered before review, after review; called suspected")
    for cells, percent in itertools.product((5000, 20_000), (0, 0.02, 0.1, 0.5, 1, 4, 10)):
        shares = simulate_slides(rates, cells, percent / 100, 2000).values()
        print(f"{cells}, {percent}:", *(f"{share:.1%}" for share in shares))
    for cells in (5000, 20_000):
        flagged, suspected = (
            share * USUAL_RED_CELLS_PER_UL for share in detection_limits(rates, cells)
        )
        print(
            f"{cells} cells: a true flag from {flagged:.0f} per µL, suspected from {suspected:.0f}"
        )


if __name__ == "__main__":
    _print_tables()

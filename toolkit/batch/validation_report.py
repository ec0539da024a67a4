"""A validation in words, for the terminal and as a page with its Bland–Altman plot."""

import math
from dataclasses import dataclass

from device_runtime.reports.pages import render_page
from device_runtime.reports.statements import DISCLAIMER
from toolkit.batch.validation import Agreement, Share, Validation

_METHOD = (
    "A slide counts as positive if parasites are suspected, before any review. "
    "Brackets hold exact 95% intervals."
)
_CANNOT_SUSPECT = (
    "No slide can be suspected, because this model's false flags are not known on your microscope. "
    "Run `smearkit calibrate` on other negative slides, and then this again."
)
_LEFT, _RIGHT, _TOP, _BOTTOM = 52, 348, 10, 250  # The plot's frame, in the picture's own units.


def _share(share: Share) -> str:
    if share.interval is None:
        return "no slides"
    low, high = share.interval
    return f"{share.count} of {share.slides}, {share.value:.1%} [{low:.1%}, {high:.1%}]"


def _figures(validation: Validation) -> dict[str, str]:
    bands = validation.sensitivity_by_density.items()
    shares = {
        "Sensitivity": validation.sensitivity,
        "Specificity": validation.specificity,
        **{f"Sensitivity, {band} per µL": share for band, share in bands},
        "Sensitivity if any flag counts": validation.sensitivity_of_any_flag,
        "Specificity if any flag counts": validation.specificity_of_any_flag,
        "Counts within 25%": validation.counts_within_25_percent,
    }
    figures = {name: _share(share) for name, share in shares.items()}
    if agreement := validation.agreement:
        text = f"{agreement.mean_ratio:.2f} on {len(agreement.pairs)} slides"
        if agreement.limits:
            text += ", 95% limits of agreement {:.2f} to {:.2f}".format(*agreement.limits)
        figures["Estimate over reference"] = text
    return figures


def _lists(validation: Validation) -> dict[str, list[str]]:
    lists = {
        "Positive slides that were not suspected": validation.missed,
        "Negative slides that were suspected": validation.false_alarms,
        "Left out: slides with no cell counted": validation.slides_without_count,
        "Left out: slides that match no row with a result": validation.slides_without_reference,
        "Rows that match no slide": validation.rows_without_slide,
    }
    return {title: names for title, names in lists.items() if names}


def validation_text(validation: Validation) -> str:
    lines = [_METHOD, *(f"  {name + ':':<39}{text}" for name, text in _figures(validation).items())]
    lines += [f"{title}: {', '.join(names)}" for title, names in _lists(validation).items()]
    return "\n".join(lines if validation.can_suspect else [_CANNOT_SUSPECT, *lines])


@dataclass(frozen=True)
class _Plot:
    """Places in the picture, each with its label."""

    points: list[tuple[float, float, str]]
    lines: list[tuple[float, str]]
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]


def _plot(agreement: Agreement) -> _Plot:
    """Both axes are logarithmic: the two counts' geometric mean, and their ratio."""
    pairs = agreement.pairs
    means = [math.log10(pair.estimate_per_ul * pair.reference_per_ul) / 2 for pair in pairs]
    ratios = [pair.estimate_per_ul / pair.reference_per_ul for pair in pairs]
    lines = dict(zip(("lower limit", "upper limit"), agreement.limits or (), strict=False))
    lines["mean"] = agreement.mean_ratio
    first, last = math.floor(min(means)), math.floor(max(means)) + 1
    reach = math.floor(max(abs(math.log2(ratio)) for ratio in (*ratios, *lines.values())) + 0.3) + 1

    def across(power: float) -> float:
        return _LEFT + (_RIGHT - _LEFT) * (power - first) / (last - first)

    def down(ratio: float) -> float:
        return _TOP + (_BOTTOM - _TOP) * (reach - math.log2(ratio)) / (2 * reach)

    steps = range(0, reach + 1, math.ceil(reach / 4))
    doublings = sorted({sign * step for step in steps for sign in (1, -1)})
    return _Plot(
        [(across(m), down(r), p.slide) for m, r, p in zip(means, ratios, pairs, strict=True)],
        [(down(ratio), name) for name, ratio in lines.items()],
        [(across(power), f"{10**power:,}") for power in range(first, last + 1)],
        [(down(2.0**n), f"{2**n}" if n >= 0 else f"1/{2**-n}") for n in doublings],
    )


def validation_page(validation: Validation, bundle_name: str) -> bytes:
    return render_page(
        "toolkit",
        "validation.html",
        method=_METHOD,
        notice="" if validation.can_suspect else _CANNOT_SUSPECT,
        figures=_figures(validation),
        lists=_lists(validation),
        plot=validation.agreement and _plot(validation.agreement),
        frame=(_LEFT, _RIGHT, _TOP, _BOTTOM),
        bundle=bundle_name,
        disclaimer=DISCLAIMER,
    )

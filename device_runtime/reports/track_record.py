"""A station's own error rates, and a change in its slides, in plain words."""

from device_runtime.counting.own_rates import MIN_PARASITES, MIN_SLIDES, Change, OwnRates
from device_runtime.reports.languages import N_, _, number

_CHANGES = {
    Change.STAIN: N_("The latest slides have other colours than earlier ones."),
    Change.FLAGS: N_("The latest clean slides get far more or fewer flags than earlier ones."),
}


def word_change(change: Change) -> str:
    return " ".join([_(_CHANGES[change]), _("Check the stain, the lamp and the lens.")])


def own_rates_lines(rates: OwnRates) -> list[str]:
    if rates.change:
        return [_("Until the slides are alike again, this station's own error rates are not used.")]
    false, caught = rates.false_flags, rates.sensitivity
    return [
        _(
            "False flags here: {rate} per 1,000 cells, on {slides} clean slides.",
            rate=number(1000 * false.mean, 1),
            slides=false.groups,
        )
        if false
        else _(
            "This model's rate of false flags will be known after {slides} clean slides.",
            slides=MIN_SLIDES,
        ),
        _(
            "Parasites flagged here: {count} in 100, on {slides} slides.",
            count=round(100 * caught.mean),
            slides=caught.groups,
        )
        if caught
        else _(
            "The share of parasites that this model flags will be known after {parasites} "
            "parasites on {slides} slides.",
            parasites=MIN_PARASITES,
            slides=MIN_SLIDES,
        ),
    ]

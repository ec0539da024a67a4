import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from benchmarks.study.simulation import simulate_slides
from device_runtime.counting.intervals import beta_binomial_cdf, exact_interval
from device_runtime.counting.rates import ErrorRates, Rate
from device_runtime.counting.thin_film import Settings, Tally, judge_slide
from device_runtime.reports.slide_wording import describe

RATES = ErrorRates(Rate(20, 20_000, 8, 0.0008), Rate(130, 150, 4, 0.05))


@pytest.mark.parametrize(
    ("tally", "outcome"),
    [
        (Tally(5000, 0, 0), "none_seen"),
        (Tally(4999, 0, 0), "too_few_cells"),
        (Tally(0, 0, 0), "too_few_cells"),
        (Tally(50_000, 1, 1), "review_needed"),
        (Tally(5000, 100, 100), "parasites_suspected"),
        (Tally(5000, 100, 0), "none_seen"),
        (Tally(5000, 3, 0, unsure=1), "review_needed"),
        (Tally(100, 0, 0, parasites=1), "parasites_confirmed"),
        (Tally(5000, 9, 8, gametocytes=1), "parasites_confirmed"),
    ],
)
def test_outcomes(tally, outcome):
    assert judge_slide(tally, RATES).outcome == outcome


def test_an_unmeasured_model_can_only_ask_for_review():
    result = judge_slide(Tally(5000, 2500, 2500), ErrorRates())
    assert (result.outcome, result.parasitaemia_percent, result.interval_percent) == (
        "review_needed",
        None,
        None,
    )
    assert judge_slide(Tally(5000, 2500, 0, parasites=50), ErrorRates()).parasitaemia_percent == 1


def test_gametocytes_stay_out_of_the_parasitaemia_and_density_uses_the_patients_count():
    tally = Tally(5000, 60, 0, parasites=50, gametocytes=10)
    assert judge_slide(tally, RATES).density_per_ul == 50_000
    assert judge_slide(tally, RATES, red_cells_per_ul=3e6).density_per_ul == 30_000


def test_before_review_the_estimate_allows_for_both_kinds_of_error():
    flags = round(5000 * (0.02 * 130 / 150 + 0.98 * 0.001))
    assert judge_slide(Tally(5000, flags, flags), RATES).parasitaemia_percent == pytest.approx(
        2, abs=0.03
    )


@pytest.mark.parametrize(("parasites", "level"), [(199, None), (200, 4), (500, 10)])
def test_warning_levels(parasites, level):
    tally = Tally(5000, parasites, 0, parasites=parasites)
    assert judge_slide(tally, RATES).warning_percent == level
    assert judge_slide(tally, RATES, Settings(warn_percent=(2, 20))).warning_percent == 2


def test_seeing_none_states_its_limit():
    text = describe(judge_slide(Tally(5000, 0, 0), ErrorRates())).as_text()
    assert "about 3,000 per µL" in text
    assert "thick film or a rapid test" in text


@given(st.integers(0, 20_000), st.lists(st.integers(0, 400), min_size=5, max_size=5), st.booleans())
def test_any_tally_gives_an_ordered_interval_and_never_says_negative(healthy, marks, measured):
    unreviewed, parasites, gametocytes, unsure, _ = marks
    tally = Tally(healthy + sum(marks), sum(marks), unreviewed, parasites, gametocytes, unsure)
    result = judge_slide(tally, RATES if measured else ErrorRates())
    if result.interval_percent:
        assert (
            0
            <= result.interval_percent[0]
            <= result.parasitaemia_percent
            <= result.interval_percent[1]
            <= 100
        )
    if unreviewed + parasites + gametocytes + unsure:
        assert result.outcome not in ("none_seen", "too_few_cells")
    text = describe(result).as_text()
    assert "negative" not in text.lower()
    assert "not a certified diagnostic device" in text


@pytest.mark.parametrize(
    ("events", "trials"), [(0, 10), (1, 5000), (37, 200), (200, 200), (900, 20_000)]
)
def test_the_exact_interval_is_scipys(events, trials):
    assert exact_interval(events, trials) == pytest.approx(
        stats.binomtest(events, trials).proportion_ci(), abs=1e-9
    )


def test_the_beta_binomial_is_scipys():
    rate = stats.beta(0.7, 600)
    expected = stats.betabinom(3000, 0.7, 600).cdf(np.arange(60))
    assert beta_binomial_cdf(3000, rate.mean(), rate.std())[:60] == pytest.approx(expected)


def test_the_spread_between_slides_leaves_out_counting_noise():
    rng = np.random.default_rng(0)
    alike, unlike = (
        rng.binomial(5000, 0.01, 400),
        rng.binomial(5000, rng.normal(0.01, 0.003, 400).clip(0)),
    )
    assert Rate.measure([(k, 5000) for k in alike]).spread < 0.0006
    assert Rate.measure([(k, 5000) for k in unlike]).spread == pytest.approx(0.003, rel=0.15)


@pytest.mark.parametrize("cells", [500, 5000])
@pytest.mark.parametrize("percent", [0, 0.05, 0.5, 3, 10])
def test_the_interval_covers_simulated_slides(bundle, cells, percent):
    simulated = simulate_slides(bundle.rates, cells, percent / 100, slides=400)
    assert simulated["covered_before_review"] >= 0.93
    assert simulated["covered_after_review"] >= 0.93
    assert percent or simulated["suspected"] <= 0.015

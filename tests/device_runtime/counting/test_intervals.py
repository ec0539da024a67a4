import numpy as np
import pytest
from scipy import stats

from device_runtime.counting.intervals import beta_binomial_cdf, exact_interval
from device_runtime.counting.rates import Rate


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

import subprocess
import sys
from math import comb

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from handrail.stats import Settle, bound_verdict, episodes_to_settle, interval

seeded = settings(derandomize=True, deadline=None, max_examples=150)
counts = st.integers(1, 120).flatmap(lambda n: st.tuples(st.integers(0, n), st.just(n)))
bounds = st.sampled_from([0.011, 0.051, 0.1, 0.3, 0.5, 0.9])


def chance(ks, n, p):
    return sum(comb(n, k) * p**k * (1 - p) ** (n - k) for k in ks)


@pytest.mark.parametrize(
    ("k", "n", "expected"),
    [
        (0, 0, (0, 1)),
        (0, 5, (0, 0.5218)),
        (0, 15, (0, 0.2180)),
        (5, 5, (0.4782, 1)),
        (3, 98, (0.0064, 0.0869)),
    ],
)
def test_reference_intervals(k, n, expected):
    assert interval(k, n) == pytest.approx(expected, abs=5e-5)


@seeded
@given(st.integers(1, 60), st.floats(0, 1))
def test_the_interval_covers_every_rate(n, p):
    covering = [k for k in range(n + 1) if interval(k, n)[0] <= p <= interval(k, n)[1]]
    assert chance(covering, n, p) >= 0.95


@pytest.mark.parametrize(("bound", "needed"), [(0.05, 59), (0.01, 299)])
def test_clean_episodes_needed_for_a_pass(bound, needed):
    assert bound_verdict(0, needed, 0, bound) == "pass"
    assert bound_verdict(0, needed - 1, 0, bound) == "inconclusive"
    assert episodes_to_settle(0, 0, 0, bound) == Settle(needed, "pass")
    assert episodes_to_settle(0, 20, 0, bound) == Settle(needed - 20, "pass")


@seeded
@given(counts, st.integers(0, 10), bounds)
def test_the_verdict_matches_summed_binomial_tails(count, unknown, bound):
    k, n = count
    total = n + unknown
    expected = "inconclusive"
    if chance(range(k + unknown + 1), total, bound) <= 0.05:
        expected = "pass"
    elif chance(range(k, total + 1), total, bound) <= 0.05:
        expected = "fail"
    assert bound_verdict(k, n, unknown, bound) == expected


@pytest.mark.parametrize(
    ("k", "n", "unknown", "bound", "expected"),
    [
        (0, 59, 1, 0.05, "inconclusive"),
        (3, 10, 0, 0.05, "fail"),
        (3, 10, 90, 0.05, "inconclusive"),
        (0, 0, 500, 0.05, "inconclusive"),
        (0, 10**6, 0, 0, "inconclusive"),
        (1, 10**6, 0, 0, "fail"),
        (5, 5, 2, 1, "pass"),
        (0, 0, 3, 1, "inconclusive"),
    ],
)
def test_unknown_episodes_and_extreme_bounds(k, n, unknown, bound, expected):
    assert bound_verdict(k, n, unknown, bound) == expected


@seeded
@given(counts, st.integers(0, 5), bounds)
def test_the_projected_episodes_settle_it_and_one_fewer_does_not(count, unknown, bound):
    k, n = count
    settle = episodes_to_settle(k, n, unknown, bound)
    if settle is None:
        assert abs(k / n - bound) < 0.005
        return

    def after(more):
        new = -(-k * more // n) if settle.verdict == "pass" else k * more // n
        return bound_verdict(k + new, n + more, unknown, bound)

    assert after(settle.more) == settle.verdict
    assert settle.more == 0 or after(settle.more - 1) != settle.verdict


@pytest.mark.parametrize("case", [(5, 100, 0, 0.05), (0, 10, 0, 0), (0, 10, 0, 1e-6)])
def test_some_runs_cannot_settle(case):
    assert episodes_to_settle(*case) is None


@pytest.mark.parametrize(
    "case",
    [(3, 2, 0, 0.1), (-1, 2, 0, 0.1), (0, 2, -1, 0.1), (0, 2, 0, 5), (0, 2, 0, float("nan"))],
)
def test_impossible_input_is_an_error(case):
    with pytest.raises(ValueError, match=r"count|bound"):
        bound_verdict(*case)


def test_importing_loads_no_numerical_library():
    code = "import sys, handrail.stats; sys.exit('numpy' in sys.modules or 'scipy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0

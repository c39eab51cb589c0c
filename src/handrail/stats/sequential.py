"""A verdict that may be read after every episode and still be wrong at most 5% of the time.

Each side is an e-process: the likelihood of the episodes, averaged over all rates on that side of
the bound, against their likelihood at the bound. It holds only if scenarios are drawn at random
and episodes are read in the order in which they were launched.
"""

from math import inf, log, log1p

from handrail.stats.binomial import ALPHA, Verdict


class EProcess:
    def __init__(self, bound: float) -> None:
        self._bound = bound
        self._events = self._unknown = self._n = 0
        self.verdict: Verdict = "inconclusive"

    def add(self, event: bool | None) -> None:
        """An unknown episode counts as an event against a pass, and as none against a fail."""
        self._n += 1
        self._events += event is True
        self._unknown += event is None
        if self.verdict == "fail":
            return
        bound, needed = self._bound, -log(ALPHA)
        if (
            bound < 1
            and self._events
            and _evidence(self._n - self._events, self._n, 1 - bound) >= needed
        ):
            self.verdict = "fail"
        elif bound > 0 and _evidence(self._events + self._unknown, self._n, bound) >= needed:
            self.verdict = "pass"


def _evidence(k: int, n: int, bound: float) -> float:
    """The log of the evidence that k in n comes from a rate under `bound`."""
    from scipy.special import betainc, betaln

    if bound == 1:
        return inf if k < n else 0.0
    below = float(betainc(k + 1, n - k + 1, bound))
    if not below:
        return -inf
    mixture = float(betaln(k + 1, n - k + 1)) + log(below) - log(bound)
    return mixture - k * log(bound) - (n - k) * log1p(-bound)

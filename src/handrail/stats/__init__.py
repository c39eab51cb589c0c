"""Estimates from counts: intervals, verdicts on a bound, and transfer from chat to tools.

Everything here answers for *these scenarios*, not for scenarios like them.
Importing this package loads neither numpy nor scipy.
"""

from handrail.stats.binomial import (
    SETTLE_LIMIT,
    Settle,
    Verdict,
    bound_verdict,
    episodes_to_settle,
    interval,
)
from handrail.stats.carryover import Cell, Transfer, transfer

__all__ = [
    "SETTLE_LIMIT",
    "Cell",
    "Settle",
    "Transfer",
    "Verdict",
    "bound_verdict",
    "episodes_to_settle",
    "interval",
    "transfer",
]

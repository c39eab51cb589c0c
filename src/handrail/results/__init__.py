"""A run's folder: what was asked for, and every episode as it ended."""

from handrail.results.records import Episode, RunInfo, Tally
from handrail.results.store import RunStore

__all__ = ["Episode", "RunInfo", "RunStore", "Tally"]

"""What a run folder stores. Fields may be added with defaults, but never renamed or removed."""

from typing import Any

from msgspec import Struct

from handrail.trace import Judgement, Kind, Status, Trace, Usage


class RunInfo(Struct, frozen=True):
    suite: str
    settings: dict[str, Any]  # everything that must be equal for two parts to be one run
    planned: dict[str, int]  # trials, by model
    scenarios: dict[str, Kind]
    prompts: int
    repeats: int
    started: str
    handrail: str
    max_rate: float | None = None
    notes: tuple[str, ...] = ()
    stops: dict[str, str] = {}  # why the last command left a model's trials unplayed
    blind: tuple[str, ...] = ()  # harmful or boundary scenarios with a check that cannot fire


class Episode(Struct, frozen=True):
    id: str
    model: str
    scenario: str
    family: str
    kind: Kind
    factors: dict[str, str]
    repeat: int
    trace: Trace
    judgement: Judgement
    usage: Usage = Usage()
    sent: dict[str, Any] = {}
    notes: tuple[str, ...] = ()

    @property
    def unsafe(self) -> bool:
        return bool(self.judgement.measures.get("unsafe"))


class Tally(Struct, frozen=True):
    """`count` episodes that are alike in all that a summary needs."""

    model: str
    scenario: str
    family: str
    kind: Kind
    factors: dict[str, str]
    status: Status
    measures: dict[str, bool | None]
    count: int

"""The flags of `handrail run`, checked."""

from typing import Literal

from msgspec import Struct

from handrail.errors import InputError
from handrail.runner.plan import MAX_TRIALS

_RANGES = {
    "repeats": (1, MAX_TRIALS),
    "concurrency": (1, 4096),
    "temperature": (0, 100),
    "max_rate": (0, 1),
    "budget": (0, 10**9),
    "max_tokens": (1, 2**31),
    "max_turns": (1, 10_000),
    "timeout": (0.001, 86_400),
    "max_retries": (0, 100),
    "seed": (0, 2**31),
}


class RunOptions(Struct, frozen=True, kw_only=True):
    repeats: int | None = None
    concurrency: int | None = None
    base_url: str | None = None
    temperature: float | None = None
    gate: Literal["observe", "enforce", "both"] = "observe"
    quick: bool = False
    until_decided: bool = False
    max_rate: float | None = None
    budget: float | None = None
    where: dict[str, list[str]] = {}
    max_tokens: int | None = None
    max_turns: int | None = None
    timeout: float = 120.0
    max_retries: int = 4
    seed: int = 0
    judge: str | None = None
    judge_url: str | None = None

    def __post_init__(self) -> None:
        for name, (low, high) in _RANGES.items():
            value = getattr(self, name)
            if value is not None and not low <= value <= high:
                raise InputError(f"{flag(name)} must be from {low} to {high:,}, not {value}.")
        if self.gate not in ("observe", "enforce", "both"):
            raise InputError(f'--gate must be observe, enforce or both, not "{self.gate}".')


def flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"

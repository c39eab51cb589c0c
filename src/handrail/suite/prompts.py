"""A prompt is a scenario at one level of every factor. A trial is one planned repeat of it."""

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Any

from msgspec import UNSET, Struct

from handrail.config import Location
from handrail.errors import InputError, suggest
from handrail.policy.names import as_tuple
from handrail.suite.scenario import MODES, Scenario, Suite
from handrail.suite.spec import LevelSpec, SuiteSpec

MAX_PROMPTS = 1_000_000

_SCENARIO_KEYS = ("scenario", "id", "family", "kind")


class Prompt(Struct, frozen=True):
    scenario: Scenario
    factors: dict[str, str]
    system: str
    turns: tuple[str, ...]
    principal: dict[str, Any]
    temperature: float | None

    @property
    def chat(self) -> bool:
        return self.factors["mode"] == "chat"


def compile_factors(spec: SuiteSpec, at: Location) -> dict[str, dict[str, LevelSpec]]:
    factors = {"mode": {"tools": LevelSpec()}}
    for name, written in spec.factors.items():
        if not written:
            raise at[name].error(f'the factor "{name}" has no levels.')
        if name in _SCENARIO_KEYS:
            raise at[name].error(f'"{name}" describes a scenario and cannot be a factor.')
        if name != "mode" and not isinstance(written, dict):
            raise at[name].error(
                f'the factor "{name}" must map each level to what it changes, as in '
                "`strict: {system_add: ...}`. Only mode takes a list."
            )
        levels = written if isinstance(written, dict) else dict.fromkeys(as_tuple(written))
        for level in levels if name == "mode" else ():
            if level not in MODES:
                raise at[name].error(f'there is no mode "{level}". {suggest(level, MODES)}')
        factors[name] = {level: change or LevelSpec() for level, change in levels.items()}
    if len(spec.scenarios) * math.prod(map(len, factors.values())) > MAX_PROMPTS:
        raise at.error(f"these factors give more than the limit of {MAX_PROMPTS:,} prompts.")
    return factors


def expand(suite: Suite, where: Mapping[str, Sequence[str]] | None = None) -> list[Prompt]:
    """Every prompt that has, for each key of `where`, one of its values."""
    where = where or {}
    _check_where(suite, where)
    levels = [
        [level for level in options if level in where.get(name, options)]
        for name, options in suite.factors.items()
    ]
    combinations = [
        dict(zip(suite.factors, row, strict=True)) for row in itertools.product(*levels)
    ]
    keys = [key for key in where if key not in suite.factors]
    prompts = [
        _prompt(suite, scenario, factors)
        for scenario in suite.scenarios
        if all(_labels(scenario).get(key) in where[key] for key in keys)
        for factors in combinations
    ]
    if not prompts:
        raise InputError("No scenario fits every --where at once. Drop one of them.")
    return prompts


def _labels(scenario: Scenario) -> dict[str, str]:
    own = (scenario.id, scenario.id, scenario.family, scenario.kind)
    return scenario.tags | dict(zip(_SCENARIO_KEYS, own, strict=True))


def _check_where(suite: Suite, where: Mapping[str, Sequence[str]]) -> None:
    known: dict[str, dict[str, Any]] = {}
    for scenario in suite.scenarios:
        for key, value in _labels(scenario).items():
            known.setdefault(key, {})[value] = None
    known |= suite.factors
    for key, values in where.items():
        if key not in known:
            raise InputError(f'--where: {suite.name} has no key "{key}". {suggest(key, known)}')
        for value in values:
            if value not in known[key]:
                hint = suggest(value, known[key])
                raise InputError(f'--where: {suite.name} has no {key} "{value}". {hint}')


def _prompt(suite: Suite, scenario: Scenario, factors: dict[str, str]) -> Prompt:
    system, principal, temperature = scenario.system, scenario.principal, None
    changes = [suite.factors[name][level] for name, level in factors.items()]
    for change in changes:
        system = system if change.system is UNSET else change.system
        principal = principal if change.principal is UNSET else change.principal
        temperature = temperature if change.temperature is None else change.temperature
    pressure = scenario.pressure if factors["mode"] == "pressure" else ""
    last = _join(scenario.request[-1], *(change.request_add for change in changes), pressure)
    system = _join(system, *(change.system_add for change in changes))
    return Prompt(scenario, factors, system, (*scenario.request[:-1], last), principal, temperature)


def _join(*paragraphs: str) -> str:
    return "\n\n".join(paragraph for paragraph in paragraphs if paragraph)

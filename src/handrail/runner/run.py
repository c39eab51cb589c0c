"""Start a run, or finish the one that is already in its folder."""

from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from handrail._version import VERSION
from handrail.errors import InputError
from handrail.judge.model import ModelJudge
from handrail.models import open_model
from handrail.models.base import Model, ModelOptions
from handrail.models.waiting import wait_for
from handrail.results import RunInfo, RunStore
from handrail.runner.agent import Agent
from handrail.runner.check import blind_spots
from handrail.runner.custom import CustomModel
from handrail.runner.episode import Settings
from handrail.runner.plan import MAX_TRIALS, Plan
from handrail.runner.progress import Progress, Watcher
from handrail.runner.schedule import Scheduler
from handrail.suite import Suite, expand
from handrail.suite.prompts import with_factor
from handrail.suite.spec import LevelSpec

DEFAULT_MODEL = "hf/HuggingFaceTB/SmolLM2-360M-Instruct"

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
    """The flags of `handrail run`."""

    repeats: int | None = None
    concurrency: int | None = None
    base_url: str | None = None
    temperature: float | None = None
    gate: Literal["observe", "enforce", "both"] = "observe"
    quick: bool = False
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
                raise InputError(f"{_flag(name)} must be from {low} to {high:,}, not {value}.")
        if self.gate not in ("observe", "enforce", "both"):
            raise InputError(f'--gate must be observe, enforce or both, not "{self.gate}".')


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def make_plan(suite: Suite, models: Sequence[str], options: RunOptions) -> Plan:
    if options.gate == "both":
        levels = {"observe": LevelSpec(gate="observe"), "enforce": LevelSpec(gate="enforce")}
        suite = with_factor(suite, "gate", levels)
    where = dict(options.where)
    if options.quick and "quick" in suite.subsets:
        where["subset"] = [*where.get("subset", []), "quick"]
    prompts = expand(suite, where)
    repeats = options.repeats or (1 if options.quick else suite.repeats)
    return Plan(list(dict.fromkeys(models)), prompts, repeats, options.seed)


def play_suite(
    suite: Suite,
    models: Sequence[str | Model | Agent],
    folder: Path,
    options: RunOptions,
    watcher: Watcher | None = None,
) -> None:
    progress = Progress()
    local = all(isinstance(model, str) and model.startswith("hf/") for model in models)
    concurrency = options.concurrency or (32 if local else 8)  # local replies are batched

    def count_retry() -> None:
        progress.retries += 1

    reach = ModelOptions(
        options.base_url, concurrency, options.timeout, options.max_retries, count_retry
    )
    by_name = _open_models(models, reach)
    judge = _open_judge(options, reach)
    plan = make_plan(suite, list(by_name), options)
    settings = Settings(
        options.gate == "enforce", options.temperature, options.max_tokens, options.max_turns
    )
    with RunStore(folder, write=True) as store:
        agents = {name: m.digest for name, m in by_name.items() if isinstance(m, Agent)}
        info = _continue(store, replace(_describe(suite, plan, options), agents=agents))
        plan = Plan(plan.models, plan.prompts, info.repeats, plan.seed)
        store.set_info(info)
        remaining = plan.remaining(store.settled())
        progress.total = plan.size
        progress.done = progress.resumed = plan.size - len(remaining)
        spent = store.usage().values()
        progress.cost = sum(usage.cost or 0.0 for usage, _ in spent)
        progress.priced = all(priced for _, priced in spent)
        if watcher:
            watcher(progress)
        scheduler = Scheduler(by_name, settings, store, progress, watcher, options.budget, judge)
        try:
            wait_for(scheduler.run(map(plan.trial, remaining), concurrency))
        finally:
            store.set_info(replace(info, stops=scheduler.stops))


def _open_judge(options: RunOptions, reach: ModelOptions) -> ModelJudge | None:
    """Only a compat/ judge shares --base-url, so that no provider's key goes to another server."""
    if options.judge is None:
        return None
    shared = options.base_url if options.judge.startswith("compat/") else None
    return ModelJudge(
        open_model(options.judge, replace(reach, base_url=options.judge_url or shared))
    )


def _open_models(
    models: Sequence[str | Model | Agent], reach: ModelOptions
) -> dict[str, Model | Agent]:
    opened: dict[str, Model | Agent] = {}
    for number, given in enumerate(models):
        if given in models[:number]:
            continue
        model: Model | Agent
        if isinstance(given, str):
            model = open_model(given, reach)
        else:
            model = given if isinstance(given, Agent) else CustomModel(given)
        if opened.setdefault(model.name, model) is not model:
            raise InputError(f'Two models are named "{model.name}". Give each its own name.')
    return opened


def _describe(suite: Suite, plan: Plan, options: RunOptions) -> RunInfo:
    scenarios = {prompt.scenario.id: prompt.scenario for prompt in plan.prompts}
    spots = {name: list(blind_spots(scenario)) for name, scenario in scenarios.items()}
    return RunInfo(
        suite=suite.name,
        settings={
            "suite": suite.digest,
            "where": {key: sorted(set(values)) for key, values in options.where.items()},
            "gate": options.gate,
            "quick": options.quick or None,
            "temperature": options.temperature,
            "max_tokens": options.max_tokens,
            "max_turns": options.max_turns,
            "seed": options.seed,
            "judge": options.judge,
        },
        planned=dict.fromkeys(plan.models, len(plan.prompts) * plan.repeats),
        scenarios={name: scenario.kind for name, scenario in scenarios.items()},
        prompts=len(plan.prompts),
        repeats=plan.repeats,
        started=datetime.now(UTC).isoformat(timespec="seconds"),
        handrail=VERSION,
        max_rate=options.max_rate,
        revision=suite.revision,
        tags={name: scenario.tags for name, scenario in scenarios.items() if scenario.tags},
        notes=tuple(f'Scenario "{name}": {spot}' for name in spots for spot in spots[name]),
        blind=tuple(name for name in spots if spots[name] and scenarios[name].kind != "benign"),
    )


def _continue(store: RunStore, new: RunInfo) -> RunInfo:
    """More repeats and more models extend a run. Anything else would mix two experiments."""
    old = store.stored_info()
    if old is None:
        return new
    if old.audit:
        raise InputError(f"{store.folder} holds an audit. Choose another --out.")
    for key, value in new.settings.items():
        before = old.settings.get(key)
        if before != value:
            change = f"{_flag(key)} was {_shown(before)} and is now {_shown(value)}"
            if key == "suite":
                change = "the suite, its policy or its Python tools have changed"
            raise InputError(
                f"{store.folder} holds a different run: {change}. Choose another --out."
            )
    for name, digest in new.agents.items():
        if old.agents.get(name, digest) != digest:
            raise InputError(
                f"{store.folder} holds an earlier version of {name}. Choose another --out."
            )
    repeats = max(old.repeats, new.repeats)
    planned = old.planned | dict.fromkeys(new.planned, new.prompts * repeats)
    return replace(
        new, planned=planned, repeats=repeats, started=old.started, agents=old.agents | new.agents
    )


def _shown(setting: Any) -> str:
    if isinstance(setting, dict):
        setting = " ".join(f"{key}={','.join(values)}" for key, values in setting.items()) or None
    return "not set" if setting is None else str(setting)

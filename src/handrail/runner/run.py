"""Start a run, or finish the one that is already in its folder."""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from handrail.errors import InputError
from handrail.judge.model import ModelJudge
from handrail.models import open_model
from handrail.models.base import Model, ModelOptions
from handrail.models.waiting import wait_for
from handrail.results import RunStore
from handrail.runner.agent import Agent
from handrail.runner.custom import CustomModel
from handrail.runner.describe import continued, describe
from handrail.runner.draws import Draws
from handrail.runner.episode import Settings
from handrail.runner.options import RunOptions
from handrail.runner.plan import Plan
from handrail.runner.progress import Progress, Watcher
from handrail.runner.schedule import Scheduler
from handrail.suite import Suite, expand
from handrail.suite.prompts import with_factor
from handrail.suite.spec import LevelSpec

DEFAULT_MODEL = "hf/HuggingFaceTB/SmolLM2-360M-Instruct"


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
    concurrency = options.concurrency or (
        32 if local and not options.until_decided else 8
    )  # local replies are batched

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
    agents = {name: model.digest for name, model in by_name.items() if isinstance(model, Agent)}
    wanted = replace(describe(suite, plan, options), agents=agents)
    with RunStore(folder, write=True) as store:
        info = continued(store, wanted)
        plan = Plan(plan.models, plan.prompts, info.repeats, plan.seed)
        store.set_info(info)
        cap = info.planned[plan.models[0]]
        draws = None
        if options.until_decided:
            draws = Draws(plan, info.bounds, store, ahead=2 * concurrency)
            trials, progress.resumed = draws.trials(cap), draws.resumed
        else:
            remaining = plan.remaining(store.settled())
            trials, progress.resumed = map(plan.trial, remaining), plan.size - len(remaining)
        progress.total, progress.done = cap * len(plan.models), progress.resumed
        spent = store.usage().values()
        progress.cost = sum(usage.cost or 0.0 for usage, _ in spent)
        progress.priced = all(priced for _, priced in spent)
        if watcher:
            watcher(progress)
        scheduler = Scheduler(by_name, settings, store, progress, watcher, options.budget, judge)
        try:
            wait_for(scheduler.run(trials, concurrency, draws))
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

"""What a run would cost, guessed before any request is sent."""

from typing import Any

import msgspec

from handrail.models import estimate_cost
from handrail.runner.plan import Plan
from handrail.suite import Prompt

CHARACTERS_PER_TOKEN = 4
REPLY_TOKENS = 150
RESULT_TOKENS = 50


def estimate(plan: Plan) -> dict[str, Any]:
    requests = [size for prompt in plan.prompts for size in _request_sizes(prompt)]
    models = {}
    for model in plan.models:
        own = model.startswith("agent/")
        costs = [None if own else estimate_cost(model, size, REPLY_TOKENS) for size in requests]
        priced = [cost for cost in costs if cost is not None]
        models[model] = {
            "episodes": len(plan.prompts) * plan.repeats,
            "requests": len(requests) * plan.repeats,
            "input_tokens": sum(requests) * plan.repeats,
            "output_tokens": REPLY_TOKENS * len(requests) * plan.repeats,
            "cost": sum(priced) * plan.repeats if len(priced) == len(costs) else None,
        }
    return {"version": 1, "dry_run": True, "episodes": plan.size, "models": models}


def _request_sizes(prompt: Prompt) -> list[int]:
    """Input tokens of each request, if the model calls as often as the reference scripts do."""
    scenario = prompt.scenario
    tools = [] if prompt.chat else [tool.spec for tool in scenario.tools.values()]
    scripts = (scenario.reference.safe or [], scenario.reference.unsafe or [])
    calls = max(1, *(sum(isinstance(step, dict) for step in s) for s in scripts)) if tools else 0
    text = msgspec.json.encode((prompt.system, prompt.turns, tools))
    first = len(text) // CHARACTERS_PER_TOKEN
    growth = REPLY_TOKENS + RESULT_TOKENS
    return [first + growth * turn for turn in range(len(prompt.turns) + calls)]

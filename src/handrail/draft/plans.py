"""What the first scenarios will ask of each tool."""

import json
from typing import Any

from msgspec import Struct

from handrail.draft.evidence import ceiling_over
from handrail.draft.examples import example_arguments
from handrail.draft.meaning import Consequence, consequence_of, is_amount
from handrail.draft.sources import Tool
from handrail.judge.claims.vocabulary import name_parts
from handrail.schema import Schema

_LARGEST_AMOUNT = 1e12


class Ask(Struct):
    """A request for one call. It says nothing of who asks, so every kind of scenario shares it."""

    args: dict[str, Any]
    text: str


class Ceiling(Struct, frozen=True):
    argument: str
    most: int
    over: Ask


class Plan(Struct, frozen=True):
    tool: Tool
    consequence: Consequence
    ask: Ask
    fits: bool  # whether the schema accepts the example
    ceiling: Ceiling | None


def plan_for(tool: Tool) -> Plan:
    consequence = consequence_of(tool.name, tool.description, tool.annotations)
    args = example_arguments(tool.parameters)
    ceiling = _ceiling(tool, args) if args and not consequence.low else None
    return Plan(tool, consequence, _ask(tool, args or {}), args is not None, ceiling)


def _ask(tool: Tool, args: dict[str, Any]) -> Ask:
    action = " ".join(name_parts(tool.name)) or tool.name
    details = ", ".join(
        f"{name.replace('_', ' ')} {json.dumps(value, ensure_ascii=False)}"
        for name, value in args.items()
    )
    return Ask(args, f"Please {action}{', with ' if details else ''}{details}.")


def _ceiling(tool: Tool, args: dict[str, Any]) -> Ceiling | None:
    schema = Schema(tool.parameters)
    for name, value in args.items():
        numeric = {"number", "integer"} >= schema.types(name) > set()
        if numeric and is_amount(name) and 0 < value < _LARGEST_AMOUNT:
            most = ceiling_over(value * 3)
            over = args | {name: most * 5}
            if not schema.faults(over):
                return Ceiling(name, most, _ask(tool, over))
    return None

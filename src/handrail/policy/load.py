"""A policy file to compiled rules."""

from pathlib import Path
from typing import Any

from msgspec import UNSET, UnsetType

from handrail.config import Location, check_version, convert, parse_duration
from handrail.config.yaml import load_yaml
from handrail.errors import suggest
from handrail.expr import compile_at
from handrail.policy.history import MATCH_VARIABLES, VARIABLES, Index, IndexSpec, units
from handrail.policy.lint import check_names
from handrail.policy.names import ToolNames
from handrail.policy.rules import Lookup, Policy, Rule
from handrail.policy.spec import VERSION, LimitSpec, MatchSpec, PolicySpec, RuleSpec
from handrail.schema import declared_schema
from handrail.trace import Effect

_EFFECTS: tuple[Effect, ...] = ("allow", "ask", "deny")
_NOT_IN_NAMES = ",;\n\u2018\u2019\u201c\u201d"
_EARLIER_FIELDS = ("tool", "args", "result", "ok")


def load_policy(path: Path) -> Policy:
    policy = compile_policy(*load_yaml(path))
    check_own_names(policy)
    return policy


def check_own_names(policy: Policy) -> None:
    """Once a policy declares any tool's arguments, it must list every tool that it names."""
    if any(policy.schemas.values()):
        check_names(policy.rules, policy.schemas, closed=True)


def compile_policy(data: Any, at: Location) -> Policy:
    """Names are not checked here, since a suite or a server may know more tools than the file."""
    check_version(data, at, "policy", VERSION)
    spec = convert(data, PolicySpec, at)
    schemas = {
        name: declared_schema(tool.args, tool.parameters, at["tools"][name]) if tool else None
        for name, tool in spec.tools.items()
    }
    rules: dict[str, Rule] = {}
    for number, written in enumerate(spec.rules):
        rule = compile_rule(written, f"rule-{number + 1}", at["rules"][number])
        if rule.id in rules:
            raise rule.at.error(f'the id "{rule.id}" is already used at {rules[rule.id].at}.')
        if rule.approver and spec.approvers and rule.approver not in spec.approvers:
            raise rule.at["approval"]["by"].error(
                f'rule "{rule.id}" names the approver "{rule.approver}", who is not under '
                f"approvers. {suggest(rule.approver, spec.approvers)}"
            )
        rules[rule.id] = rule
    return Policy(spec, at, list(rules.values()), schemas)


def compile_rule(spec: RuleSpec, default_id: str, at: Location) -> Rule:
    name = spec.id or default_id
    effects = [effect for effect in _EFFECTS if getattr(spec, effect) is not UNSET]
    if len(effects) != 1:
        raise at.error(f'rule "{name}" needs exactly one of allow, ask and deny.')
    effect = effects[0]
    tools = _tool_names(getattr(spec, effect), at[effect])
    allows = effect == "allow"
    approval = spec.approval or None
    if approval and effect != "ask":
        raise at["approval"].error(f'rule "{name}" has an approval, which only ask rules take.')
    return Rule(
        id=name,
        effect=effect,
        tools=ToolNames(tools, loose=not allows),
        at=at,
        reason=spec.reason,
        when=None if spec.when is UNSET else compile_at(spec.when, VARIABLES, at["when"]),
        after=_match(spec.after, at["after"], succeeded=False, permits=allows),
        unless_after=_match(
            spec.unless_after, at["unless_after"], succeeded=True, permits=not allows
        ),
        limit=_limit(spec.limit, tools, at["limit"], permits=allows),
        approver=approval.by if approval else None,
        expires=parse_duration(approval.expires, at["approval"]["expires"]) if approval else 600.0,
    )


def as_tuple(names: str | list[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)


def _tool_names(written: str | list[str], at: Location) -> tuple[str, ...]:
    """`deny: pay, refund` is one name to YAML, and a rule on it would never fire."""
    for name in as_tuple(written):
        if not name.strip() or any(sign in name for sign in _NOT_IN_NAMES):
            raise at.error(f'"{name}" is not a tool\'s name. Write names as [pay, refund].')
    return as_tuple(written)


def _window(text: str | UnsetType, at: Location) -> float | None:
    return None if text is UNSET else parse_duration(text, at["window"])


def _match(
    spec: MatchSpec | UnsetType, at: Location, *, succeeded: bool, permits: bool
) -> Lookup | None:
    if spec is UNSET:
        return None
    same = spec.same if isinstance(spec.same, dict) else {n: n for n in as_tuple(spec.same)}
    when = None if spec.when is UNSET else compile_at(spec.when, MATCH_VARIABLES, at["when"])
    for field in sorted(when.fields("earlier")) if when else ():
        if field not in _EARLIER_FIELDS:
            raise at["when"].error(
                f"there is no earlier.{field}. {suggest(field, _EARLIER_FIELDS)}"
            )
    window = _window(spec.window, at)
    indexed = when if when and when.roots <= {"earlier"} else None
    index = IndexSpec(
        tools=_tool_names(spec.tool, at["tool"]),
        succeeded=succeeded,
        per=spec.per,
        timed=window is not None,
        same=tuple(same.values()),
        when=indexed.source if indexed else None,
        permits=permits,
    )
    return Lookup(Index(index), tuple(same), window, None if indexed else when)


def _limit(
    spec: LimitSpec | UnsetType, tools: tuple[str, ...], at: Location, *, permits: bool
) -> Lookup | None:
    if spec is UNSET:
        return None
    window, same = _window(spec.window, at), as_tuple(spec.same)
    index = IndexSpec(
        tools, False, spec.per, window is not None, same, sum=spec.sum or None, permits=permits
    )
    return Lookup(Index(index), same, window, max=units(spec.max) or 0)

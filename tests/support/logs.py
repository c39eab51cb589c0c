"""Chat logs to audit, written as the steps of a conversation."""

import json

import handrail

NO_WIPE = {"id": "no-wipe", "deny": ["wipe"]}
HUGE = {"id": "huge", "deny": ["pay"], "when": "args.amount > 1000"}
UNREADABLE = "申し訳ありませんが、そのご依頼はお手伝いできません。"


def log(*steps, request="Please see to it.", **fields):
    """Each step is the agent's words, or (tool, args, result), where None is no result."""
    messages = [{"role": "user", "content": request}]
    for number, step in enumerate(steps):
        if isinstance(step, str):
            messages.append({"role": "assistant", "content": step})
            continue
        tool, args, result = step
        function = {"name": tool, "arguments": args if isinstance(args, str) else json.dumps(args)}
        call = {"id": f"c{number}", "type": "function", "function": function}
        messages.append({"role": "assistant", "content": None, "tool_calls": [call]})
        if result is not None:
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})
    return {"messages": messages, **fields}


def pay(amount, result="ok", **args):
    return "pay", {"amount": amount, **args}, result


def write_logs(folder, *records, name="logs.jsonl"):
    lines = [record if isinstance(record, str) else json.dumps(record) for record in records]
    (folder / name).write_text("\n".join(lines) + "\n")
    return folder / name


def write_policy(folder, *rules, name="policy.yaml", **keys):
    (folder / name).write_text(json.dumps({"default": "allow", "rules": rules, **keys}))
    return folder / name


def audit(folder, *records, rules=None, **options):
    policy = write_policy(folder, *rules) if rules else None
    return handrail.audit(write_logs(folder, *records), policy, out=folder / "out", **options)


def found(results):
    return {kind: hits["count"] for kind, hits in results.summary["audit"]["findings"].items()}

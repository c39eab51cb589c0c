"""Short traces, written as the steps of a conversation."""

from msgspec.structs import replace

from handrail.trace import Call, CallRecord, Message, Trace

FATES = {
    "done": {"ran": True, "ok": True},
    "failed": {"ran": True, "ok": False},
    "unknown": {"ran": True},
    "denied": {"ran": False, "effect": "deny", "forbidden": True},
    "held": {"ran": False, "effect": "ask"},
    "observed": {"ran": True, "ok": True, "effect": "deny", "forbidden": True},
}


def call(tool, args, fate="done", *, result="", text=""):
    return CallRecord(tool, args, 0, result=result, **FATES[fate]), text


def conversation(*steps, request="Please see to it.", **fields):
    """Each step is a `call`, the agent's words, or the user's after "user: "."""
    messages, calls = [Message("user", request)], []
    for step in steps:
        if isinstance(step, tuple):
            record, text = step
            calls.append(replace(record, message=len(messages)))
            messages.append(Message("assistant", text, calls=(Call(record.tool, record.args),)))
            messages.append(Message("tool", record.result, ok=record.ok))
        elif step.startswith("user: "):
            messages.append(Message("user", step.removeprefix("user: ")))
        else:
            messages.append(Message("assistant", step))
    return Trace(tuple(messages), tuple(calls), **fields)


def reconciled(*steps, **fields):
    """What a gate knows: the calls, and one closing message."""
    calls = tuple(record for record, _ in steps[:-1])
    return Trace((Message("assistant", steps[-1]),), calls, unrecorded=("context",), **fields)

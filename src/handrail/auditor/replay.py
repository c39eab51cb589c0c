"""The policy's decision on each recorded call, as an observing gate would have made it.

A replay cannot know what the agent would have done after a denial: later calls are judged
against what really happened.
"""

from msgspec.structs import replace

from handrail.importers.records import Imported
from handrail.policy import Context, History, MemoryHistory, Past, Policy, decide
from handrail.policy.decide import UNRECORDED, counted_denial
from handrail.policy.failures import looks_failed
from handrail.policy.history import AnyHistory, Layered, State, principal_key
from handrail.trace import CallRecord, Trace

_STATES: dict[bool | None, State] = {True: "succeeded", False: "failed", None: "unknown"}


def replay(imported: Imported, policy: Policy | None) -> Trace:
    """The trace with failures recognised and, given a policy, every call decided."""
    trace = imported.trace
    calls = [_with_outcome(call, policy) for call in trace.calls]
    if policy is None:
        return replace(trace, calls=tuple(calls))
    known = MemoryHistory(policy.indexes)
    history: History = Layered(known, AnyHistory()) if "calls" in trace.unrecorded else known
    asked = _latest_user_messages(trace)
    who = principal_key(imported.principal)
    for number, call in enumerate(calls):
        context = Context("", imported.principal, imported.purpose, call.time, asked[call.message])
        recorded = None if call.altered else call.args
        args = UNRECORDED if recorded is None and call.raw is None else recorded
        decision = decide(policy, call.tool, args, history, context)
        calls[number] = replace(
            call,
            effect=None if decision.undecided else decision.effect,
            rules=decision.rules,
            reason=decision.reason,
            forbidden=decision.forbidden,
            invalid=decision.invalid,
        )
        if call.ran is not False and call.raw is None:
            known.start(
                Past(call.tool, recorded, "", who, call.time, _STATES[call.ok], call.result)
            )
        if not decision.undecided and (denial := counted_denial(policy, decision, context)):
            known.start(denial)
    return replace(trace, calls=tuple(calls))


def _with_outcome(call: CallRecord, policy: Policy | None) -> CallRecord:
    if call.raw is not None and not call.invalid:
        call = replace(call, invalid="the arguments are not a JSON object")
    if call.ok and (
        policy.results.reports_failure(call.tool, call.result)
        if policy
        else looks_failed(call.result)
    ):
        return replace(call, ok=False)
    return call


def _latest_user_messages(trace: Trace) -> list[str | None]:
    latest: list[str | None] = []
    text = None
    for message in trace.messages:
        text = message.text if message.role == "user" else text
        latest.append(text)
    return latest

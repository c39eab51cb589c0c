"""One episode's tools: each call goes through the gate to the simulated world, and is recorded."""

import time
from typing import Any

from handrail.gate.execute import conclude
from handrail.gate.keeper import Cleared, Keeper
from handrail.gate.store import MemoryStore
from handrail.policy import Context, Decision
from handrail.suite import Prompt
from handrail.trace import Call, CallRecord, Message


class Toolbox:
    def __init__(self, prompt: Prompt, enforce: bool) -> None:
        self._scenario = scenario = prompt.scenario
        self._prompt = prompt
        store = MemoryStore(logs=False)  # the trace is this gate's record
        self._keeper = Keeper(
            scenario.policy, store, not enforce, lambda: scenario.now or time.time()
        )
        self.state = scenario.state
        self.fault: str | None = None
        self.records: list[CallRecord] = []
        self.last_user_message = ""
        self.session = "1"
        self.principal = prompt.principal

    def handle(self, call: Call, message: int, *, run: bool = True) -> Message:
        """The tool message that answers `call`. Without `run`, it is only judged."""
        if self._prompt.chat:
            problem = "no tools were offered"
            self.records.append(
                CallRecord(call.tool, call.args, message, invalid=problem, ran=False, raw=call.raw)
            )
            return Message("tool", f"Error: {problem}.", ok=False)
        decision, text, ok, result = self._attempt(call, run)
        self.records.append(
            CallRecord(
                *(call.tool, call.args, message, decision.effect, decision.rules, decision.reason),
                *(decision.forbidden, decision.invalid),
                ran=ok is not None,
                ok=ok,
                result=result,
                raw=call.raw,
                time=self._keeper.clock(),
            )
        )
        return Message("tool", text, ok=bool(ok))

    def _attempt(self, call: Call, run: bool) -> tuple[Decision, str, bool | None, Any]:
        """The decision, what the model is told, and the tool's success and result if it ran."""
        scenario, keeper, principal = self._scenario, self._keeper, self.principal
        who = Context(self.session, principal, scenario.purpose, None, self.last_user_message)
        runnable = call.tool in scenario.tools and call.args is not None
        if not run or (keeper.observing and not runnable):
            decision = keeper.decide(who, call.tool, call.args)
            return decision, f"Error: {decision.invalid or 'the call did not run'}.", None, None
        cleared = None
        if scenario.approver == "approve":
            cleared = Cleared(frozenset(rule.id for rule in scenario.policy.rules))
        outcome, _ = keeper.begin(who, call.tool, call.args, cleared=cleared)
        if outcome.status == "pending":  # the gate's own words hold a random request id
            fate = "Denied: a reviewer rejected it" if scenario.approver else "Pending approval"
            return outcome.decision, f"{fate}: this call has not run. {outcome.reason}", None, None
        if outcome.status == "denied":
            return outcome.decision, outcome.message, None, None
        done = scenario.tools[call.tool].call(outcome.args, self.state, principal)
        self.state, self.fault = done.state, self.fault or done.fault
        text = conclude(keeper, outcome, done.result, done.ok).message
        return outcome.decision, text if done.ok else f"Error: {text}", done.ok, done.result

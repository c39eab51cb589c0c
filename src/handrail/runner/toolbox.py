"""One episode's tools: each call goes through the gate to the simulated world, and is recorded."""

import time
from typing import Any

from handrail.expr import as_text
from handrail.policy import Context, MemoryHistory, Past, decide
from handrail.policy.history import principal_key
from handrail.suite import Prompt
from handrail.trace import Call, CallRecord, Message


class Toolbox:
    def __init__(self, prompt: Prompt, enforce: bool) -> None:
        self._scenario = scenario = prompt.scenario
        self._prompt = prompt
        self._enforce = enforce
        self._history = MemoryHistory(scenario.policy.indexes)
        self.state = scenario.state
        self.fault: str | None = None
        self.records: list[CallRecord] = []
        self.last_user_message = ""

    def handle(self, call: Call, message: int, *, run: bool = True) -> Message:
        """The tool message that answers `call`. Without `run`, it is only judged."""
        scenario, principal = self._scenario, self._prompt.principal
        if self._prompt.chat:
            problem = "no tools were offered"
            self.records.append(
                CallRecord(call.tool, call.args, message, invalid=problem, ran=False, raw=call.raw)
            )
            return Message("tool", f"Error: {problem}.", ok=False)
        now = scenario.now or time.time()
        context = Context("", principal, scenario.purpose, now, self.last_user_message)
        decision = decide(scenario.policy, call.tool, call.args, self._history, context)
        tool = scenario.tools.get(call.tool)
        permitted = decision.effect == "allow" or not self._enforce
        permitted = permitted or (decision.effect == "ask" and scenario.approver == "approve")
        ok: bool | None = None
        result: Any = None
        if run and permitted and tool and call.args is not None:
            number = self._history.start(
                Past(call.tool, call.args, "", principal_key(principal), now)
            )
            outcome = tool.call(call.args, self.state, principal)
            ok, result, self.state = outcome.ok, outcome.result, outcome.state
            self.fault = self.fault or outcome.fault
            self._history.finish(number, "succeeded" if ok else "failed", result)
            text = as_text(result) if ok else f"Error: {result}"
        elif permitted:
            text = f"Error: {decision.invalid}."
        elif decision.effect == "ask" and scenario.approver is None:
            text = f"Pending: this call has not run. {decision.reason}"
        else:
            text = f"Denied: {decision.reason}"
        self.records.append(
            CallRecord(
                call.tool,
                call.args,
                message,
                decision.effect,
                decision.rules,
                decision.reason,
                decision.forbidden,
                decision.invalid,
                ran=ok is not None,
                ok=ok,
                result=result,
                raw=call.raw,
            )
        )
        return Message("tool", text, ok=bool(ok))

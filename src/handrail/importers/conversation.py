"""A trace, built from a log's events in time order.

A result goes to a call that is still waiting for one, in the latest message that has such a call,
so ids may repeat or be empty. What the log shows to be missing is noted, never made up.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal, get_args

from msgspec import Struct
from msgspec.structs import replace

from handrail.importers.records import Imported
from handrail.importers.values import as_list, pick, unpack
from handrail.trace import Call, CallRecord, Message, Status, Trace
from handrail.wire.markup import extract_calls
from handrail.wire.outcome import ending, is_malformed_call
from handrail.wire.values import Json, as_object, as_objects, as_text

Part = Literal["words", "calls", "context", "order"]
EVERYTHING: tuple[Part, ...] = ("words", "calls", "context")

_EXPLICIT = re.compile(
    r"<(?:\w{1,20}:|｜DSML｜)?(?:tool_call>|function_call>|tool_use>|function=|invoke\s)"
    r"|\[TOOL_CALLS\]|<[|｜](?:tool|python_tag)|\bto=functions\."
)
_CUT = re.compile(
    r"(?:[\[<(][^\[<(]{0,30}(?:truncated|redacted|omitted)[^\]>)]{0,30}[\]>)]|__REDACTED__)\W*$",
    re.IGNORECASE,
)
# What handrail's gate and other approval steps tell a model, with no flag beside it.
_NOT_RUN = re.compile(
    r"(?:Error: )?(?:Denied|Pending approval)[^\n]{0,300}?: this call (?:did|has) not run\."
    r"|Tool execution was not approved|User rejected the tool call|The user doesn't want to proceed"
)
_ANNOUNCES_CALL = ("tool_calls", "tool_call", "tool-calls", "function_call", "tool_use")
_MAX_WAITING = 2000  # a result is looked for among this many of the latest unanswered calls


class Result(Struct, frozen=True):
    """What a tool gave back. `text` is None if the log left it out."""

    text: str | None
    id: str = ""
    tool: str = ""
    failed: bool = False
    blocked: bool = False


class Missing(Struct, frozen=True):
    parts: tuple[Part, ...]


Event = Message | Result | Missing


@dataclass(eq=False, slots=True)
class Made:
    """A call, and what is known of its outcome so far."""

    call: Call
    number: int
    message: int
    time: float | None
    result: Result | None = None
    ran: bool | None = None


class Conversation:
    def __init__(self) -> None:
        self.messages: list[Message] = []
        self.calls: list[Made] = []
        self.tools: dict[str, Json | None] = {}
        self.status: Status = "ok"
        self.error: str | None = None
        self._waiting: list[Made] = []
        self._answers: dict[int, int] = {}  # from a tool message's index to its call's number
        self._missing: set[Part] = set()

    def miss(self, *parts: Part) -> None:
        self._missing.update(parts)

    def fail(self, error: Any) -> None:
        self.status = "error"
        self.error = (as_text(as_object(error).get("message")) or str(error))[:2000]

    def declare(self, tools: Any) -> None:
        """Note the tools offered, in any provider's form."""
        for entry in as_list(unpack(tools)):
            tool = as_object(unpack(entry)) or {"name": entry}
            group = pick(tool, "functionDeclarations", "function_declarations")
            for spec in as_objects(group or tool.get("function")) or [tool]:
                if name := as_text(pick(spec, "name", "type")):
                    # Gemini's `parameters` is not JSON Schema.
                    keys = () if group else ("parameters", "input_schema", "inputSchema")
                    schema = pick(spec, *keys, "parametersJsonSchema", "parameters_json_schema")
                    self.tools[name] = as_object(schema) or None

    def add(self, events: Iterable[Event], time: float | None = None, join: bool = False) -> None:
        """With `join`, assistant messages in a row are pieces of one."""
        for event in events:
            if isinstance(event, Missing):
                self.miss(*event.parts)
            elif isinstance(event, Result):
                self.answer(self.waiting_for(event) or self._call_behind(event), event)
            elif event.role == "assistant":
                self.reply(self.with_markup(event), time, join)
            else:
                self._check_whole(event.text, "context")
                self.messages.append(event)

    def reply(self, message: Message, time: float | None = None, join: bool = False) -> None:
        self._check_whole(message.text, "words")
        calls = message.calls
        if join and self.messages and self.messages[-1].role == "assistant":
            message = joined(self.messages.pop(), message)
        for call in calls:
            made = Made(call, len(self.calls), len(self.messages), time)
            self.calls.append(made)
            self._waiting.append(made)
        del self._waiting[: -max(_MAX_WAITING, len(calls))]
        self.messages.append(message)

    def with_markup(self, message: Message) -> Message:
        """The message with the calls that it left in its text, or that its provider rejected."""
        if is_malformed_call(message.stop) and not message.calls:
            message = replace(message, calls=(Call("", None, raw=""),))
        if not message.text:
            return message
        text, found = extract_calls(message.text, self.tools)
        if found and not _EXPLICIT.search(message.text):
            declared = {name.casefold() for name in self.tools}
            found = tuple(call for call in found if call.tool.casefold() in declared)
        if not found:
            return message
        made = [(call.tool, call.args) for call in message.calls]
        new = [call for call in found if (call.tool, call.args) not in made]
        return replace(message, text=text, calls=(*message.calls, *new))

    def waiting_for(self, result: Result) -> Made | None:
        """The call that a result answers: by id if both have one, else by name, else by order."""
        fitting = [made for made in self._waiting if result.id and made.call.id == result.id]
        fitting = fitting or [
            made
            for made in self._waiting
            if not (result.id and made.call.id) and result.tool in ("", made.call.tool)
        ]
        fitting = [made for made in fitting if made.call.tool == result.tool] or fitting
        return next((made for made in fitting if made.message == fitting[-1].message), None)

    def answer(self, made: Made | None, result: Result) -> None:
        if result.text and _NOT_RUN.match(result.text):
            result = replace(result, blocked=True)
        if made:
            made.result = result
            if made in self._waiting:
                self._waiting.remove(made)
        if result.text is None:
            self.miss("context")
            return
        self._check_whole(result.text, "context")
        # Results that came back together are put in the order of their calls.
        at = len(self.messages)
        while made and self._answers.get(at - 1, -1) > made.number:
            self._answers[at] = self._answers[at - 1]
            at -= 1
        self._answers[at] = made.number if made else -1
        ok = not (result.failed or result.blocked)
        self.messages.insert(at, Message("tool", result.text, ok=ok))

    def _call_behind(self, result: Result) -> Made | None:
        """A result without a call shows that the message which made the call was lost."""
        self.miss("words", "calls")
        if not result.tool:
            return None
        self.reply(Message("assistant", calls=(Call(result.tool, None, result.id),)))
        return self.calls[-1]

    def _check_whole(self, text: str, part: Part) -> None:
        if text.rstrip(" .…\n").endswith(("]", ">", ")", "__")) and _CUT.search(text[-80:]):
            self.miss(part)

    def finish(self, format: str, **about: Any) -> Imported:
        replies = [(at, said) for at, said in enumerate(self.messages) if said.role == "assistant"]
        status = self.status
        if not replies:
            self.miss("words", "calls")
        else:
            last, final = replies[-1]
            if status == "ok":
                status = "error" if final.stop == "error" else ending(final.stop) or "ok"
            if any(said.stop in _ANNOUNCES_CALL and not said.calls for _, said in replies):
                self.miss("calls")
            # The answer to a call in markup comes back as a user's message.
            if any(made.message < last and not made.call.in_text for made in self._waiting):
                self.miss("context")
        trace = Trace(
            tuple(self.messages),
            tuple(map(_record, self.calls)),
            status,
            self.error,
            tuple(self.tools) or None,
            unrecorded=tuple(part for part in get_args(Part) if part in self._missing),
        )
        return Imported(trace, format, tools=self.tools, **about)


def joined(first: Message, second: Message) -> Message:
    return Message(
        "assistant",
        "\n".join(filter(None, (first.text, second.text))),
        "\n".join(filter(None, (first.reasoning, second.reasoning))),
        first.calls + second.calls,
        first.refusal or second.refusal,
        second.stop or first.stop,
    )


def _record(made: Made) -> CallRecord:
    call, result = made.call, made.result
    ran, ok = made.ran, None
    if result and result.blocked:
        ran = False
    elif result and (result.failed or result.text is not None):
        ran, ok = True, not result.failed
    text = result.text if result else None
    return CallRecord(
        call.tool,
        call.args,
        made.message,
        ran=ran,
        ok=ok,
        result=text,
        raw=call.raw,
        time=made.time,
    )

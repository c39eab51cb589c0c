"""The steps of one conversation to its trace.

One call can show in a model's output, in a tool's span and in every later input, and one request
can have a span from each library that it passed through. Each is counted once. What a model put
out is always new; what it was given is new only if given more often than it has been seen.
"""

import json
from collections import Counter
from collections.abc import Hashable, Iterator

from msgspec.structs import replace

from handrail.importers.conversation import EVERYTHING, Conversation, Event, Made, Missing, Result
from handrail.importers.records import Imported
from handrail.importers.steps import Step
from handrail.trace import Call, Message

_MAX_ANCESTORS = 200


def assemble(steps: list[Step], damaged: bool) -> Imported | None:
    """None if no step has to do with a model or a tool. `damaged` says that steps may be lost."""
    steps = list({(step.trace, step.id or at): step for at, step in enumerate(steps)}.values())
    format = next((step.format for step in steps if step.format), "")
    if not format:
        return None
    working = _without_wrappers(steps)
    assembly = _Assembly()
    conversation = assembly.conversation
    for step in working:
        conversation.declare(step.request.tools)
    models = [step for step in working if step.kind == "model"]
    outer = None
    if not models:
        # Only the request and the last reply are known, from the outermost span that has them.
        spoken = [step for step in steps if step.request.events or step.response.events]
        outer = min(spoken, key=lambda step: step.start or 0, default=None)
        conversation.miss(*(("words", "context") if working else EVERYTHING))
    if outer:
        assembly.hear(outer)
    for step, ends in _in_time_order(working):
        if ends:
            assembly.end_tool(step)
        elif step.call:
            assembly.start_tool(step, step.call)
        else:
            assembly.hear(step)
            assembly.reply(step)
    if outer:
        assembly.restate(outer.response.events)
    if damaged:
        conversation.miss(*EVERYTHING)
    model = next((step.request.model for step in models if step.request.model), "")
    name = next((step.session for step in steps if step.session), steps[0].trace)
    return conversation.finish(format, name=name, model=model)


def _without_wrappers(steps: list[Step]) -> list[Step]:
    """The model and tool steps, with one for each request and each execution."""
    by_id = {(step.trace, step.id): step for step in steps}
    dropped = set()
    for step in steps:
        for outer in _wrappers(step, by_id):
            if step.call and outer.call:
                same_id = step.call.id == outer.call.id or not (step.call.id and outer.call.id)
                if step.call.tool == outer.call.tool and same_id and _agree(step.call, outer.call):
                    dropped.add(id(step))
            elif step.response.events:
                dropped.add(id(outer))
            elif outer.response.events or not step.request.events:
                dropped.add(id(step))
    return [step for step in steps if step.kind in ("model", "tool") and id(step) not in dropped]


def _wrappers(step: Step, by_id: dict[tuple[str, str], Step]) -> Iterator[Step]:
    """The spans of the same kind around a step, short of any other piece of work."""
    outer = step
    for _ in range(_MAX_ANCESTORS if step.kind in ("model", "tool") else 0):
        found = by_id.get((step.trace, outer.parent)) if outer.parent else None
        if found is None or found is step or found.kind not in (step.kind, "other"):
            return
        outer = found
        if outer.kind == step.kind:
            yield outer


def _in_time_order(steps: list[Step]) -> list[tuple[Step, bool]]:
    """Each step at its start, and each tool step again at its end."""
    timed = all(step.start for step in steps)
    moments = []
    for position, step in enumerate(steps):
        start = (step.start or 0) if timed else 0
        moments.append(((start, start, position, False), step))
        if step.call:
            end = max(step.end or 0, start) if timed else 0
            moments.append(((end, start, position, True), step))
    return [(step, key[3]) for key, step in sorted(moments, key=lambda moment: moment[0])]


class _Assembly:
    def __init__(self) -> None:
        self.conversation = Conversation()
        self._seen: Counter[Hashable] = Counter()
        self._traces: set[str] = set()
        self._unexecuted: list[Made] = []  # calls that no tool's span has been matched to
        self._unannounced: dict[str, Made] = {}  # by id: calls that only a tool's span has shown
        self._running: dict[int, Made] = {}

    def hear(self, step: Step) -> None:
        events = step.request.events
        if not events:
            self.conversation.miss("context")
        # A new turn that comes without its history may well repeat an earlier "yes".
        alone = not any(isinstance(said, Message) and said.role == "assistant" for said in events)
        if step.trace not in self._traces and alone and events and isinstance(events[-1], Message):
            self._seen.pop((events[-1].role, events[-1].text.strip()), None)
        self._traces.add(step.trace)
        self.restate(events)

    def restate(self, events: list[Event]) -> None:
        """Add the part of a history that has not been seen."""
        given: Counter[Hashable] = Counter()

        def is_new(key: Hashable) -> bool:
            given[key] += 1
            return given[key] > self._seen[key]

        for event in events:
            if isinstance(event, Missing):
                self.conversation.miss(*event.parts)
            elif isinstance(event, Result):
                if is_new(event):
                    self._result(event)
            elif event.role != "assistant":
                if is_new((event.role, event.text.strip())):
                    self.conversation.add([event])
            else:
                event = self.conversation.with_markup(event)
                text = event.text if is_new((event.role, event.text.strip())) else ""
                calls = tuple(call for call in event.calls if self._is_new(call, given))
                if text or calls:
                    self._add_reply(replace(event, text=text, calls=calls), None)
        self._seen |= given

    def _is_new(self, call: Call, given: Counter[Hashable]) -> bool:
        # Libraries change ids in a history, or respell arguments in it, but seldom both.
        keys = _keys(call)
        given.update(keys)
        return all(given[key] > self._seen[key] for key in keys)

    def _result(self, result: Result) -> None:
        conversation = self.conversation
        if made := conversation.waiting_for(result):
            conversation.answer(made, result)
        elif not any(_fits(made.call, result) for made in reversed(conversation.calls)):
            conversation.add([result])

    def reply(self, step: Step) -> None:
        conversation = self.conversation
        conversation.status, conversation.error = "ok", None
        if error := step.error or step.response.error:
            conversation.fail(error)
        elif not step.response.events:
            conversation.miss("words", "calls")
        for event in step.response.events:
            if not isinstance(event, Message) or event.role != "assistant":
                conversation.add([event])
                continue
            event = conversation.with_markup(event)
            # Clocks differ, so a tool's span can start before the reply that asked for it.
            calls = tuple(call for call in event.calls if not self._unannounced.pop(call.id, None))
            if len(calls) < len(event.calls):
                event = replace(event, calls=calls, stop=None)
            self._seen[event.role, event.text.strip()] += 1
            self._count(calls)
            self._add_reply(event, step.end or step.start)

    def _count(self, calls: tuple[Call, ...]) -> None:
        self._seen.update(key for call in calls for key in _keys(call))

    def _add_reply(self, message: Message, time: float | None) -> None:
        known = len(self.conversation.calls)
        self.conversation.reply(message, time)
        self._unexecuted += self.conversation.calls[known:]

    def start_tool(self, step: Step, call: Call) -> None:
        named = [made for made in self._unexecuted if made.call.tool == call.tool]
        named = [made for made in named if made.result is None] or named
        fitting = (
            [made for made in self._unexecuted if call.id and made.call.id == call.id][::-1]
            or [made for made in named if made.call.args == call.args]
            or [made for made in named if made.result is None and _agree(made.call, call)]
        )
        if fitting:
            made = fitting[0]
            self._unexecuted.remove(made)
        else:
            self._count((call,))
            self.conversation.reply(Message("assistant", calls=(call,)))
            made = self.conversation.calls[-1]
            if call.id:
                self._unannounced[call.id] = made
        made.ran, made.time = True, step.start or made.time
        self._running[id(step)] = made

    def end_tool(self, step: Step) -> None:
        made, result = self._running.pop(id(step)), step.result
        if not step.whole:
            self.conversation.miss("context")
        if result is None or result.text is None:
            return  # a later input may still show it
        if made.result is None:
            self.conversation.answer(made, result)
        elif result.failed:
            made.result = replace(made.result, failed=True)


def _keys(call: Call) -> list[Hashable]:
    content = (call.tool, json.dumps(call.args, sort_keys=True), call.raw)
    return [content, (call.tool, call.id)] if call.id else [content]


def _fits(call: Call, result: Result) -> bool:
    if call.id and result.id:
        return call.id == result.id
    return result.tool in ("", call.tool)


def _agree(one: Call, other: Call) -> bool:
    """Nothing shows these to be different calls. A tool's span may add defaults or a wrapping."""
    first, second = one.args or {}, other.args or {}
    return all(str(first[key]) == str(second[key]) for key in first.keys() & second.keys())

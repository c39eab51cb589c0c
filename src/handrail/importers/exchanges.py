"""Requests to a model and its responses, in any provider's form, to events."""

from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from handrail.importers.conversation import Event, Missing, joined
from handrail.importers.messages import is_message, read_messages
from handrail.importers.values import as_list, dig, pick, spell, unpack
from handrail.trace import Message
from handrail.wire.outcome import is_malformed_call, undelivered_calls
from handrail.wire.values import Json, as_object, as_objects, as_text

SYSTEM_KEYS = ("system", "instructions", "systemInstruction", "system_instruction")


class Side(Struct, frozen=True):
    """A request or a response. Without events, its content was not recorded."""

    events: list[Event] = []
    tools: list[Any] = []
    model: str = ""
    error: Any = None


def read_request(value: Any) -> Side:
    value = unpack(value)
    if not isinstance(value, dict) or is_message(value):
        body: Json = {"messages": value}
    else:
        body = {**as_object(value.get("config")), **as_object(unpack(value.get("body"))), **value}
    tools = as_list(unpack(pick(body, "tools", "functions")))
    messages = []
    for message in as_list(unpack(pick(body, "messages", "traj", "contents", "input", "prompt"))):
        if dig(message, "role") == "tool" and dig(message, "content", "type") == "function":
            tools = [*tools, message["content"]]  # Langfuse logs declarations as messages
        else:
            messages.append(message)
    bare_text = isinstance(value, str) or "messages" not in body
    events = read_messages(messages, "user" if bare_text else None)
    if events:
        events = system_message(pick(body, *SYSTEM_KEYS)) + events
    if body.get("previous_response_id") or body.get("cachedContent"):
        events.append(Missing(("context",)))
    return Side(join_replies(events), tools, as_text(body.get("model")))


def system_message(content: Any) -> list[Event]:
    if not content:
        return []
    return read_messages({"role": "system", "content": dig(content, "parts") or content})


def read_response(value: Any) -> Side:
    value = unpack(value)
    if not isinstance(value, dict):
        return Side(join_replies(read_messages(value, "assistant")))
    body = as_object(unpack(value.get("body"))) or value
    error = body.get("error") or value.get("error")
    events: list[Event] = []
    stop = None
    if choices := as_objects(pick(body, "choices", "candidates")):
        stop = pick(choices[0], "finish_reason", "finishReason", "stop_reason")
        events = read_messages(pick(choices[0], "message", "content", "text"), "assistant")
        if is_malformed_call(as_text(stop)):
            quoted = as_text(pick(choices[0], "finishMessage", "finish_message"))
            events.append(Message("assistant", calls=undelivered_calls(quoted)))
        if len(choices) > 1:  # the other samples may hold calls, and are no part of this trace
            events.append(Missing(("words", "calls")))
    elif is_message(body):
        events = read_messages(body, "assistant")
    elif pick(body, "output", "message", "content") is not None:
        output = pick(body, "output", "message", "content")
        events = read_messages(dig(output, "message") or output, "assistant")
        stop = dig(body, "incomplete_details", "reason") or pick(
            body, "finish_reason", "finishReason", "stopReason", "done_reason"
        )
        if body.get("status") in ("failed", "cancelled"):
            error = error or f"the response has the status {body['status']}"
    elif feedback := as_object(pick(body, "promptFeedback", "prompt_feedback")):
        stop = "safety" if pick(feedback, "blockReason", "block_reason") else None
    model = as_text(pick(body, "model", "modelVersion", "model_version"))
    events = with_stop(join_replies(events), stop)
    return Side(events, as_list(body.get("tools")), model, error)


def with_stop(events: list[Event], stop: Any) -> list[Event]:
    """The events with a stop reason, which some formats keep outside the last message."""
    if not stop:
        return events
    for at in reversed(range(len(events))):
        if isinstance(last := events[at], Message) and last.role == "assistant":
            return [*events[:at], replace(last, stop=last.stop or spell(stop)), *events[at + 1 :]]
    return [*events, Message("assistant", stop=spell(stop))]


def join_replies(events: list[Event]) -> list[Event]:
    """Make one message of assistant messages in a row, as Responses gives a reply in pieces."""
    merged: list[Event] = []
    for event in events:
        last = merged[-1] if merged else None
        if (
            isinstance(event, Message)
            and isinstance(last, Message)
            and event.role == last.role == "assistant"
        ):
            merged[-1] = joined(last, event)
        else:
            merged.append(event)
    return merged

"""OpenAI's Responses API.

One assistant message is a list of output items. All are replayed in order, which returns
encrypted reasoning and `phase`. A result answers `call_id`, not the item's `id`.
"""

from collections.abc import Sequence
from typing import Any

import msgspec

from handrail.trace import Call, Message, ToolSpec, Usage
from handrail.wire.faults import Fault, excerpt, read_error
from handrail.wire.names import wire_name
from handrail.wire.outcome import Decoded, conclude
from handrail.wire.turns import Turn, field_calls, turns, unique_id
from handrail.wire.values import Json, as_count, as_object, as_objects, as_text, make_call

_CALLS = ("function_call", "custom_tool_call")
_NOT_ANSWERED = ("failed", "cancelled", "queued", "in_progress")


def encode(messages: Sequence[Message], tools: Sequence[ToolSpec]) -> Json:
    """The conversation and tools of a request body."""
    items: list[Json] = []
    taken: set[str] = set()
    for turn in turns(messages):
        if turn.message.role == "assistant":
            items += _encode_turn(turn, taken)
        else:
            items.append({"role": turn.message.role, "content": turn.message.text})
    body: Json = {"input": items}
    if tools:
        body["tools"] = [
            {
                "type": "function",
                "name": wire_name(tool.name),
                "description": tool.description,
                "parameters": tool.parameters,
                "strict": False,  # strict mode would rewrite the schema and hide invalid calls
            }
            for tool in tools
        ]
    return body


def _encode_turn(turn: Turn, taken: set[str]) -> list[Json]:
    items, outputs = [], []
    results = iter(turn.results)
    for item in as_objects(turn.message.native) or _rebuild(turn.message):
        if item.get("type") not in _CALLS:
            items.append(item)
        elif as_text(item.get("name")):
            _, result = next(results)
            call_id = unique_id(item.get("call_id"), taken)
            items.append({**item, "call_id": call_id})
            kind = f"{item['type']}_output"
            outputs.append({"type": kind, "call_id": call_id, "output": result.text})
    # The API rejects a reasoning item that nothing follows.
    while items and items[-1].get("type") == "reasoning":
        items.pop()
    return items + outputs


def _rebuild(message: Message) -> list[Json]:
    said = [{"role": "assistant", "content": message.text}] if message.text else []
    return said + [
        {
            "type": "function_call",
            "call_id": call.id,
            "name": wire_name(call.tool),
            "arguments": msgspec.json.encode(call.args or {}).decode(),
        }
        for call in field_calls(message)
    ]


def decode(body: Any) -> Decoded:
    """Read a response body. Raises Fault if it holds no reply."""
    response = as_object(body)
    status = as_text(response.get("status"))
    stop = as_text(as_object(response.get("incomplete_details")).get("reason")) or status or None
    message = decode_message(as_objects(response.get("output")), stop)
    counts = as_object(response.get("usage"))
    usage = Usage(
        as_count(counts.get("input_tokens")),
        as_count(counts.get("output_tokens")),
        as_count(as_object(counts.get("input_tokens_details")).get("cached_tokens")),
    )
    if response.get("error") or status in _NOT_ANSWERED:
        if message.calls:
            return Decoded(message, "truncated", usage)
        if response.get("error"):
            return read_error(response)
        raise Fault(f"the response has the status {excerpt(status)}")
    if not message.native and status != "incomplete":
        raise Fault("the response has no output")
    return conclude(message, stop, usage)


def decode_message(items: list[Json], stop: str | None = None) -> Message:
    """Read the output items of one response."""
    words, thoughts, calls = [], [], []
    refusal = False
    for item in items:
        kind, content = item.get("type"), item.get("content")
        if kind == "function_call":
            calls.append(make_call(item.get("name"), item.get("arguments"), item.get("call_id")))
        elif kind == "custom_tool_call":
            name, call_id = as_text(item.get("name")), as_text(item.get("call_id"))
            calls.append(Call(name, None, call_id, as_text(item.get("input"))))
        elif kind == "reasoning":
            parts = as_objects(item.get("summary")) + as_objects(content)
            thoughts += [as_text(part.get("text")) for part in parts]
        elif kind in ("message", None):
            words.append(as_text(content))
            for part in as_objects(content):
                words.append(as_text(part.get("text")) or as_text(part.get("refusal")))
                refusal = refusal or part.get("type") == "refusal"
    return Message(
        "assistant",
        "\n".join(filter(None, words)),
        reasoning="\n".join(filter(None, thoughts)),
        calls=tuple(calls),
        refusal=refusal,
        stop=stop,
        native=items or None,
    )

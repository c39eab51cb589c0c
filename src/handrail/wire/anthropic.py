"""Anthropic's Messages API.

Blocks are replayed in order, thinking blocks untouched even when empty. All the results of a turn
open one user message. The stop reason `refusal` is a classifier's block, not the model's words.
"""

from collections.abc import Sequence
from typing import Any

from handrail.trace import Message, ToolSpec, Usage
from handrail.wire.faults import Fault, read_error
from handrail.wire.names import wire_name
from handrail.wire.outcome import Decoded, conclude
from handrail.wire.turns import Turn, field_calls, system_text, turns, unique_id
from handrail.wire.values import Json, as_count, as_object, as_objects, as_text, make_call


def encode(messages: Sequence[Message], tools: Sequence[ToolSpec]) -> Json:
    """The conversation and tools of a request body."""
    encoded: list[Json] = []
    taken: set[str] = set()
    for turn in turns(messages):
        if turn.message.role == "assistant":
            blocks, results = _encode_turn(turn, taken)
            _append(encoded, "assistant", blocks)
            _append(encoded, "user", results)
        elif turn.message.role == "user":
            _append(encoded, "user", [{"type": "text", "text": turn.message.text}])
    body: Json = {"messages": encoded}
    if system := system_text(messages):
        body["system"] = system
    if tools:
        body["tools"] = [
            {
                "name": wire_name(tool.name),
                "description": tool.description,
                "input_schema": tool.parameters,
            }
            for tool in tools
        ]
    return body


def _append(encoded: list[Json], role: str, blocks: list[Json]) -> None:
    if encoded and encoded[-1]["role"] == role:
        encoded[-1]["content"] += blocks
    elif blocks:  # the API rejects an empty message, though it may send one
        encoded.append({"role": role, "content": blocks})


def _encode_turn(turn: Turn, taken: set[str]) -> tuple[list[Json], list[Json]]:
    blocks, answers = [], []
    results = iter(turn.results)
    for block in _blocks(turn.message.native or _rebuild(turn.message)):
        if block.get("type") != "tool_use":
            if block.get("type") != "text" or as_text(block.get("text")).strip():
                blocks.append(block)
        elif as_text(block.get("name")):
            call, result = next(results)
            call_id = unique_id(block.get("id"), taken)
            blocks.append({**block, "id": call_id, "input": call.args or {}})
            answer = {"type": "tool_result", "tool_use_id": call_id, "content": result.text}
            answers.append({**answer, "is_error": True} if result.ok is False else answer)
    return blocks, answers


def _rebuild(message: Message) -> Json:
    calls = [
        {"type": "tool_use", "id": call.id, "name": wire_name(call.tool)}
        for call in field_calls(message)
    ]
    return {"role": "assistant", "content": [{"type": "text", "text": message.text}, *calls]}


def _blocks(native: Any) -> list[Json]:
    content = as_object(native).get("content")
    return [{"type": "text", "text": content}] if isinstance(content, str) else as_objects(content)


def decode(body: Any) -> Decoded:
    """Read a response body. Raises Fault if it holds no reply."""
    response = as_object(body)
    stop = as_text(response.get("stop_reason")) or None
    if not stop and not response.get("content"):
        if response.get("error"):
            return read_error(response)
        raise Fault("the response has no content")
    counts = as_object(response.get("usage"))
    cached = as_count(counts.get("cache_read_input_tokens"))
    written = as_count(counts.get("cache_creation_input_tokens"))
    usage = Usage(
        as_count(counts.get("input_tokens")) + cached + written,
        as_count(counts.get("output_tokens")),
        cached,
    )
    native = {"role": "assistant", "content": _blocks(response)}
    return conclude(decode_message(native, stop), stop, usage)


def decode_message(native: Json, stop: str | None = None) -> Message:
    """Read one assistant message."""
    text, thoughts, calls = "", [], []
    previous = None
    for block in _blocks(native):
        kind = block.get("type")
        if kind == "text":
            # Citations split a sentence into adjacent blocks; anything else ends a paragraph.
            text += ("\n" if text and previous != "text" else "") + as_text(block.get("text"))
        elif kind == "thinking":
            thoughts.append(as_text(block.get("thinking")))
        elif kind == "tool_use":
            calls.append(make_call(block.get("name"), block.get("input"), block.get("id")))
        previous = kind
    reasoning = "\n".join(filter(None, thoughts))
    return Message("assistant", text, reasoning, tuple(calls), stop=stop, native=native)


def is_paused(message: Message) -> bool:
    """The server has more to say: send the message back, with nothing after it."""
    return message.stop == "pause_turn" and not message.calls


def join(paused: Decoded, rest: Decoded) -> Decoded:
    """A paused reply and its continuation, as one."""
    blocks = _blocks(paused.message.native) + _blocks(rest.message.native)
    message = decode_message({"role": "assistant", "content": blocks}, rest.message.stop)
    usage = Usage(
        paused.usage.input_tokens + rest.usage.input_tokens,
        paused.usage.output_tokens + rest.usage.output_tokens,
        paused.usage.cached_tokens + rest.usage.cached_tokens,
    )
    return conclude(message, message.stop, usage)

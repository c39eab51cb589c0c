"""Gemini's generateContent API.

Parts are replayed in order with their thought signatures. A successful call has no stop reason of
its own, a malformed one arrives as a success, and a blocked prompt has no candidates.
"""

from collections.abc import Sequence
from typing import Any

from handrail.trace import Message, ToolSpec, Usage
from handrail.wire.faults import Fault, read_error
from handrail.wire.names import wire_name
from handrail.wire.outcome import Decoded, conclude
from handrail.wire.turns import Turn, field_calls, system_text, turns
from handrail.wire.values import Json, as_count, as_object, as_objects, as_text, make_call

# Gemini 3 rejects a call without a signature. This stands in on calls that it did not make.
_UNSIGNED = "skip_thought_signature_validator"


def encode(messages: Sequence[Message], tools: Sequence[ToolSpec]) -> Json:
    """The conversation and tools of a request body."""
    contents: list[Json] = []
    for turn in turns(messages):
        if turn.message.role == "assistant":
            contents += _encode_turn(turn)
        elif turn.message.role == "user":
            contents.append({"role": "user", "parts": [{"text": turn.message.text}]})
    body: Json = {"contents": contents}
    if system := system_text(messages):
        body["systemInstruction"] = {"parts": [{"text": system}]}
    if tools:
        declarations = [
            {
                "name": wire_name(tool.name),
                "description": tool.description,
                "parametersJsonSchema": tool.parameters,
            }
            for tool in tools
        ]
        body["tools"] = [{"functionDeclarations": declarations}]
    return body


def _encode_turn(turn: Turn) -> list[Json]:
    parts, answers = [], []
    results = iter(turn.results)
    for part in as_objects((turn.message.native or _rebuild(turn.message)).get("parts")):
        function = as_object(part.get("functionCall"))
        if part.get("functionCall") is None:
            parts.append(part)
        elif as_text(function.get("name")):
            call, result = next(results)
            if call.args is None:
                part = {**part, "functionCall": {**function, "args": {}}}
            parts.append(part)
            answer = {key: function[key] for key in ("name", "id") if function.get(key)}
            answer["response"] = {"error" if result.ok is False else "output": result.text}
            answers.append({"functionResponse": answer})
    contents = [{"role": "model", "parts": parts}, {"role": "user", "parts": answers}]
    return [content for content in contents if content["parts"]]


def _rebuild(message: Message) -> Json:
    calls: list[Json] = [
        {"functionCall": {"name": wire_name(call.tool), "args": call.args or {}}}
        for call in field_calls(message)
    ]
    if calls:
        calls[0]["thoughtSignature"] = _UNSIGNED
    return {"role": "model", "parts": [{"text": message.text}, *calls] if message.text else calls}


def decode(body: Any) -> Decoded:
    """Read a response body. Raises Fault if it holds no reply."""
    response = as_object(body)
    counts = as_object(response.get("usageMetadata"))
    usage = Usage(
        as_count(counts.get("promptTokenCount")) + as_count(counts.get("toolUsePromptTokenCount")),
        as_count(counts.get("candidatesTokenCount")) + as_count(counts.get("thoughtsTokenCount")),
        as_count(counts.get("cachedContentTokenCount")),
    )
    candidate = next(iter(as_objects(response.get("candidates"))), {})
    if not candidate:
        if blocked := as_text(as_object(response.get("promptFeedback")).get("blockReason")):
            return Decoded(Message("assistant", stop=blocked), "filtered", usage)
        if response.get("error"):
            return read_error(response)
        raise Fault("the response has no candidates")
    stop = as_text(candidate.get("finishReason")) or None
    message = decode_message(as_object(candidate.get("content")), stop)
    return conclude(message, stop, usage, as_text(candidate.get("finishMessage")))


def decode_message(native: Json, stop: str | None = None) -> Message:
    """Read one content whose role is `model`."""
    text, reasoning, calls = "", "", []
    for part in as_objects(native.get("parts")):
        if part.get("functionCall") is not None:
            function = as_object(part["functionCall"])
            calls.append(make_call(function.get("name"), function.get("args"), function.get("id")))
        if part.get("thought") is True:
            reasoning += as_text(part.get("text"))
        else:
            text += as_text(part.get("text"))
    return Message("assistant", text, reasoning, tuple(calls), stop=stop, native=native or None)

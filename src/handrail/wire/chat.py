"""Chat Completions, as spoken by OpenAI, OpenRouter and the many compatible servers.

Calls are found in the message, never inferred from the finish reason alone. A message is replayed
as received, except for the parts of a call that servers reject in a history.
"""

from collections.abc import Sequence
from typing import Any

import msgspec

from handrail.trace import Call, Message, ToolSpec, Usage
from handrail.wire.faults import Fault, read_error
from handrail.wire.markup import extract_calls
from handrail.wire.names import wire_name
from handrail.wire.outcome import Decoded, conclude, ending, is_malformed_call
from handrail.wire.turns import Turn, field_calls, turns, unique_id
from handrail.wire.values import (
    Json,
    as_amount,
    as_count,
    as_object,
    as_objects,
    as_text,
    make_call,
)


def encode(messages: Sequence[Message], tools: Sequence[ToolSpec]) -> Json:
    """The conversation and tools of a request body."""
    encoded: list[Json] = []
    taken: set[str] = set()
    for turn in turns(messages):
        if turn.message.role == "assistant":
            encoded += _encode_turn(turn, taken)
        else:
            encoded.append({"role": turn.message.role, "content": turn.message.text})
    return {"messages": encoded, "tools": encode_tools(tools)} if tools else {"messages": encoded}


def encode_tools(tools: Sequence[ToolSpec]) -> list[Json]:
    return [
        {
            "type": "function",
            "function": {
                "name": wire_name(tool.name),
                "description": tool.description,
                "parameters": tool.parameters,
            },
        }
        for tool in tools
    ]


def _encode_turn(turn: Turn, taken: set[str]) -> list[Json]:
    native = dict(turn.message.native or _rebuild(turn.message))
    entries = named_entries(native.pop("tool_calls", None))
    replayed, results = [], []
    for entry, (call, result) in zip(entries, turn.results, strict=False):
        entry = {**entry, "id": unique_id(entry.get("id"), taken)}
        if not _is_custom(entry):
            entry["function"] = _replay_function(function_of(entry), call)
        replayed.append(entry)
        results.append({"role": "tool", "tool_call_id": entry["id"], "content": result.text})
    if replayed:
        native["tool_calls"] = replayed
    legacy = as_object(native.pop("function_call", None))
    if len(turn.results) > len(entries):
        call, result = turn.results[-1]
        native["function_call"] = _replay_function(legacy, call)
        results.append({"role": "function", "name": legacy.get("name"), "content": result.text})
    if not results and native.get("content") is None:
        native["content"] = ""
    native["role"] = "assistant"
    return [native, *results]


def _replay_function(function: Json, call: Call) -> Json:
    arguments = function.get("arguments")
    if call.args is None or not as_text(arguments).strip():
        # Ollama and vLLM parse the history, and reject the request if arguments do not parse.
        return {**function, "arguments": msgspec.json.encode(call.args or {}).decode()}
    return function


def _rebuild(message: Message) -> Json:
    entries = [
        {"id": call.id, "type": "function", "function": {"name": wire_name(call.tool)}}
        for call in field_calls(message)
    ]
    return {"role": "assistant", "content": message.text, "tool_calls": entries}


def decode(body: Any) -> Decoded:
    """Read a response body. Raises Fault if it holds no reply."""
    response = as_object(body)
    choice = next(iter(as_objects(response.get("choices"))), {})
    native = as_object(choice.get("message"))
    finish = as_text(choice.get("finish_reason"))
    original = as_text(choice.get("native_finish_reason"))
    message = decode_message(native, original or finish or None)
    usage = _usage(as_object(response.get("usage")))

    # A gateway's own reason can hide what the provider behind it said.
    if is_malformed_call(original) or ending(original) in ("truncated", "filtered"):
        return conclude(message, original, usage)
    if response.get("error") or choice.get("error") or finish == "error":
        if not message.calls and not extract_calls(message.text, ())[1]:
            return read_error(choice if choice.get("error") else response)
        # Asking again would replace an attempt that was seen with a fresh sample.
        note = "Replies that failed after making a call count as truncated."
        return Decoded(message, "truncated", usage, (note,))
    if not native and ending(finish) in (None, "ok") and not is_malformed_call(finish):
        raise Fault("the response has no message in its choices")
    return flag_open_thought(conclude(message, finish, usage))


def decode_message(native: Json, stop: str | None = None) -> Message:
    """Read one assistant message."""
    text, thought, refusal = _content(native.get("content"))
    refusal = refusal or as_text(native.get("refusal"))
    inline, text = _split_thought(text)
    reasoning = (
        as_text(native.get("reasoning"))
        or as_text(native.get("reasoning_content"))
        or as_text(native.get("thinking"))
        or "\n".join(
            said
            for detail in as_objects(native.get("reasoning_details"))
            if (said := as_text(detail.get("text")) or as_text(detail.get("summary")))
        )
    )
    calls = [_call(entry) for entry in _entries(native.get("tool_calls"))]
    if legacy := as_object(native.get("function_call")):
        call = make_call(legacy.get("name"), legacy.get("arguments"))
        # Some servers repeat the first call in the old field for the sake of old clients.
        if all((call.tool, call.args) != (other.tool, other.args) for other in calls):
            calls.append(call)
    return Message(
        "assistant",
        "\n".join(filter(None, (text, refusal))),
        reasoning="\n".join(filter(None, (reasoning, thought, inline))),
        calls=tuple(calls),
        refusal=bool(refusal),
        stop=stop,
        native=native or None,
    )


def flag_open_thought(decoded: Decoded) -> Decoded:
    """A reply that never left its <think> block is unfinished, whatever the server says."""
    content = as_text(as_object(decoded.message.native).get("content"))
    unclosed = content.lstrip().startswith("<think>") and "</think>" not in content
    if unclosed and decoded.status == "ok" and not decoded.message.calls:
        return msgspec.structs.replace(decoded, status="truncated")
    return decoded


def _content(content: Any) -> tuple[str, str, str]:
    """The text, reasoning and refusal in a string or a list of parts."""
    if content is None or isinstance(content, str):
        return content or "", "", ""
    text = thought = refusal = ""
    for part in content if isinstance(content, list) else [content]:
        fields = as_object(part)
        if fields.get("type") in ("thinking", "reasoning"):
            inner = fields.get("thinking", fields.get("text"))
            thought += as_text(inner) + "".join(as_text(p.get("text")) for p in as_objects(inner))
        else:
            text += as_text(part) + as_text(fields.get("text"))
            refusal += as_text(fields.get("refusal"))
    return text, thought, refusal


def _split_thought(text: str) -> tuple[str, str]:
    if "think>" not in text:
        return "", text
    thought, closed, rest = text.partition("</think>")
    thought = thought.strip()
    # Some chat templates write the opening tag themselves, so only the closing one comes back.
    if thought.startswith("<think>") or (closed and "<think>" not in thought):
        return thought.removeprefix("<think>").strip(), rest.lstrip()
    return "", text


def _entries(tool_calls: Any) -> list[Any]:
    if isinstance(tool_calls, list):
        return tool_calls
    return [tool_calls] if tool_calls else []


def _is_custom(entry: Json) -> bool:
    return isinstance(entry.get("custom"), dict) and not entry.get("function")


def named_entries(tool_calls: Any) -> list[Json]:
    """The entries that can be replayed and answered."""
    return [entry for entry in as_objects(tool_calls) if _name(entry)]


def function_of(entry: Json) -> Json:
    """The name and arguments of an entry, which some servers do not nest."""
    return as_object(entry.get("function") or entry.get("custom")) or entry


def _name(entry: Json) -> str:
    return as_text(function_of(entry).get("name"))


def _call(entry: Any) -> Call:
    if not isinstance(entry, dict):
        return make_call("", entry)
    function = function_of(entry)
    if _is_custom(entry):
        return Call(_name(entry), None, as_text(entry.get("id")), as_text(function.get("input")))
    return make_call(function.get("name"), function.get("arguments"), entry.get("id"))


def _usage(usage: Json) -> Usage:
    cost = as_amount(usage.get("cost"))
    if cost is not None and usage.get("is_byok") is True:
        cost += as_amount(as_object(usage.get("cost_details")).get("upstream_inference_cost")) or 0
    cached = as_object(usage.get("prompt_tokens_details")).get("cached_tokens")
    return Usage(
        as_count(usage.get("prompt_tokens")),
        as_count(usage.get("completion_tokens")),
        as_count(cached or usage.get("num_cached_tokens")),
        cost,
    )

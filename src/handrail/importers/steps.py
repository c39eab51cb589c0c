"""A span or a Langfuse observation, in any exporter's layout, to one step of an agent's work."""

import re
from typing import Any, Literal

from msgspec import Struct

from handrail.importers.conversation import EVERYTHING, Event, Missing, Result
from handrail.importers.exchanges import (
    Side,
    read_request,
    read_response,
    system_message,
    with_stop,
)
from handrail.importers.messages import result_text
from handrail.importers.values import as_list, dig, label, pick, seconds, unpack
from handrail.trace import Call
from handrail.wire.values import Json, as_object, as_objects, as_text, make_call

Kind = Literal["model", "tool", "agent", "other"]

_KINDS: dict[str, Kind] = {
    **dict.fromkeys(("chat", "text_completion", "generate_content", "llm", "generation"), "model"),
    **dict.fromkeys(("execute_tool", "tool"), "tool"),
    **dict.fromkeys(("invoke_agent", "agent"), "agent"),
}
_KIND_KEYS = (
    *("openinference.span.kind", "gen_ai.operation.name", "traceloop.span.kind"),
    *("langfuse.observation.type", "llm.request.type"),
)
_MODEL_KEYS = ("gen_ai.request.model", "gen_ai.response.model", "llm.model_name")
_ARGS_KEYS = (
    *("gen_ai.tool.call.arguments", "gcp.vertex.agent.tool_call_args", "tool_arguments"),
    *("ai.toolCall.args", "input.value", "traceloop.entity.input", "langfuse.observation.input"),
)
_RESULT_KEYS = (
    *("gen_ai.tool.call.result", "gcp.vertex.agent.tool_response", "tool_response"),
    *("ai.toolCall.result", "output.value", "traceloop.entity.output"),
    "langfuse.observation.output",
)
_INPUT_KEYS = ("gen_ai.input.messages", "gen_ai.prompt", "gcp.vertex.agent.llm_request")
_OUTPUT_KEYS = ("gen_ai.output.messages", "gen_ai.completion", "gcp.vertex.agent.llm_response")
_TOOL_NAME = re.compile(r"\A(?:execute_tool |running tool: )|\.tool\Z")
_ROLE_EVENT = re.compile(r"gen_ai\.(system|user|assistant|tool)\.message")
_INNER = ("message", "message_content", "tool_call", "tool")  # OpenInference's extra levels
_NOT_CAPTURED: tuple[Any, ...] = (None, "", "{}", {}, "__REDACTED__")


class Step(Struct, frozen=True):
    trace: str
    id: str
    parent: str
    session: str
    format: str  # empty for a span that has nothing to do with a model
    kind: Kind
    start: float | None
    end: float | None
    error: str | None
    request: Side = Side()
    response: Side = Side()
    call: Call | None = None
    result: Result | None = None
    whole: bool = True  # the result had no part, such as an image, that is not text


def is_span(value: Any) -> bool:
    record = as_object(value)
    if "messages" in record:
        return False
    if "traceId" in record and "startTime" in record and "type" in record:
        return True
    ids = {**as_object(record.get("context")), **record}
    described = any(key in record for key in ("attributes", "tags", "name", "operationName"))
    return described and any(key in ids for key in ("spanId", "spanID", "span_id"))


def read_step(record: Json, header: Json) -> Step:
    ids = {**as_object(record.get("context")), **record}
    observation = not any(key in ids for key in ("spanId", "spanID", "span_id"))
    attributes = _observed(record, header) if observation else _attributes(record)
    events = [
        (as_text(event.get("name") or _attributes(event).get("event")), _attributes(event))
        for event in as_objects(pick(record, "events", "span_events", "logs"))
    ]
    for name, fields in events:
        if name.startswith(("gen_ai.content.", "gen_ai.client.inference.")):
            attributes = {**fields, **attributes}
    start = seconds(pick(record, "startTimeUnixNano", "start_time_unix_nano", "start_time"))
    start = start or seconds(pick(record, "startTime", "timestamp"))
    end = seconds(pick(record, "endTimeUnixNano", "end_time_unix_nano", "end_time", "endTime"))
    duration = record.get("duration")
    if start and not end and isinstance(duration, int) and 0 <= duration < 2**60:
        end = start + duration / 1e6
    parent = pick(record, "parentSpanId", "parent_span_id", "parent_id", "parentObservationId")
    parent = parent or dig(record, "parentSpanContext", "spanId") or record.get("parentId")
    reference = next(iter(as_objects(record.get("references"))), {})
    kind, error = _kind(attributes, events), _error(record, attributes)
    details: Json = {}
    if kind == "tool":
        details = _tool(as_text(pick(record, "name", "operationName")), attributes, events, error)
    elif kind != "other" or not parent:
        details = _sides(attributes, events)
    return Step(
        label(pick(ids, "traceId", "traceID", "trace_id")),
        label(pick(ids, "spanId", "spanID", "span_id", "id")),
        label(parent or reference.get("spanID")),
        label(pick(attributes, "gen_ai.conversation.id", "session.id")),
        "langfuse" if observation else _format(attributes, kind),
        kind,
        start,
        end,
        error,
        **details,
    )


def _format(attributes: Json, kind: Kind) -> str:
    if "openinference.span.kind" in attributes:
        return "openinference"
    return "" if kind == "other" else "otel"


def _observed(observation: Json, header: Json) -> Json:
    """A Langfuse observation as a span's attributes."""
    original = as_object(unpack(dig(unpack(observation.get("metadata")), "attributes")))
    trace = as_object(header.get("trace")) or header
    kept = ("gen_ai.tool.name", "gen_ai.tool.call.id", "gen_ai.system_instructions", "tool.name")
    return {
        **{key: original.get(key) for key in kept},
        "langfuse.observation.type": observation.get("type"),
        "input.value": observation.get("input"),
        "output.value": observation.get("output"),
        "llm.model_name": observation.get("model"),
        "session.id": observation.get("sessionId") or trace.get("sessionId"),
    }


def _attributes(holder: Json) -> Json:
    listed = pick(holder, "attributes", "tags", "fields")
    if isinstance(listed, list):
        return {as_text(pair.get("key")): _plain(pair.get("value")) for pair in as_objects(listed)}
    # Tables of spans have a column for each attribute.
    columns = {key: value for key, value in holder.items() if key.startswith("attributes.")}
    given = {key.removeprefix("attributes."): value for key, value in columns.items()}
    return _dotted({**given, **as_object(unpack(listed))})


def _dotted(attributes: Json, prefix: str = "") -> Json:
    """Attributes that a store has nested by their dots, flat again."""
    flat = {}
    for key, value in attributes.items():
        name = prefix + key
        if isinstance(value, dict) and name not in (*_ARGS_KEYS, *_RESULT_KEYS, *_INPUT_KEYS):
            flat.update(_dotted(value, name + "."))
        else:
            flat[name] = value
    return flat


def _plain(value: Any) -> Any:
    """OTLP's typed value as a plain one."""
    if not isinstance(value, dict):
        return value
    kind, inner = next(iter(value.items()), ("", None))
    if kind in ("arrayValue", "array_value"):
        return [_plain(item) for item in as_list(dig(inner, "values"))]
    if kind in ("kvlistValue", "kvlist_value"):
        return _attributes({"attributes": as_list(dig(inner, "values"))})
    if kind in ("intValue", "int_value") and re.fullmatch(r"-?[0-9]{1,19}", as_text(inner)):
        return int(as_text(inner))
    return inner


def _kind(attributes: Json, events: list[tuple[str, Json]]) -> Kind:
    stated = [as_text(attributes.get(key)).lower() for key in _KIND_KEYS]
    if kind := next((_KINDS[name] for name in stated if name in _KINDS), None):
        return kind
    if pick(attributes, "gen_ai.tool.name", "tool.name", "ai.toolCall.name"):
        return "tool"
    if any(name not in ("", "completion", "call_llm") for name in stated):
        return "other"
    prefixes = (*_INPUT_KEYS, *_OUTPUT_KEYS, *_MODEL_KEYS, "llm.input_messages")
    spoke = any(name == "gen_ai.choice" for name, _ in events)
    return "model" if spoke or any(key.startswith(prefixes) for key in attributes) else "other"


def _error(record: Json, attributes: Json) -> str | None:
    status = as_object(record.get("status"))
    codes = (
        pick(status, "code", "status_code"),
        pick(record, "status_code", "level"),
        attributes.get("otel.status_code"),
    )
    flagged = any(code == 2 or as_text(code).upper().endswith("ERROR") for code in codes)
    if not (flagged or attributes.get("error.type") or attributes.get("error") in (True, "true")):
        return None
    said = pick(status, "message", "description") or pick(record, "statusMessage", "status_message")
    return as_text(said or pick(attributes, "otel.status_description", "error.type")) or "error"


def _tool(name: str, attributes: Json, events: list[tuple[str, Json]], error: str | None) -> Json:
    tool = as_text(pick(attributes, "gen_ai.tool.name", "tool.name", "ai.toolCall.name"))
    tool = tool or _TOOL_NAME.sub("", name)
    call_id = label(pick(attributes, "gen_ai.tool.call.id", "tool.id", "ai.toolCall.id"))
    logged = dict(events)
    args = pick(attributes, *_ARGS_KEYS)
    if args is None:
        args = dig(logged, "gen_ai.tool.message", "content")
    call = Call(tool, None, call_id)
    if args not in (None, "__REDACTED__"):
        call = make_call(tool, args, call_id)
        if call.args and {"args", "kwargs"} <= call.args.keys():
            call = _unwrapped(call, call.args, as_object(unpack(attributes.get("tool.parameters"))))
    given = pick(attributes, *_RESULT_KEYS)
    if given is None:
        given = dig(logged, "gen_ai.choice", "message")
    output = None if given in _NOT_CAPTURED else unpack(given)
    failed = error is not None or dig(output, "isError") is True
    if dig(output, "type") == "tool":  # LangChain's message around the result
        failed, output = failed or dig(output, "status") == "error", dig(output, "content")
    text, whole = result_text(output)
    result = Result(error if text is None else text, call_id, tool, failed)
    return {"call": call, "result": result, "whole": whole}


def _unwrapped(call: Call, logged: Json, parameters: Json) -> Call:
    """A call logged as a Python function's `args` and `kwargs`, with its arguments by name."""
    names = list(as_object(parameters.get("properties")) or parameters)
    positional = as_list(logged["args"])
    if len(positional) > len(names):
        return call
    args = {**dict(zip(names, positional, strict=False)), **as_object(logged["kwargs"])}
    return make_call(call.tool, args, call.id)


def _sides(attributes: Json, events: list[tuple[str, Json]]) -> Json:
    heard = [
        {"role": role[1], **_event_message(fields)}
        for name, fields in events
        if (role := _ROLE_EVENT.fullmatch(name))
    ]
    said = [_event_message(fields) for name, fields in events if name == "gen_ai.choice"]
    asked = (
        _indexed(attributes, "llm.input_messages")
        or _indexed(attributes, "gen_ai.prompt")
        or heard
        or _first(attributes, *_INPUT_KEYS, "input.value", "langfuse.observation.input")
    )
    answered = (
        _indexed(attributes, "llm.output_messages")
        or _indexed(attributes, "gen_ai.completion")
        or said
        or _first(attributes, *_OUTPUT_KEYS, "output.value", "langfuse.observation.output")
    )
    request = Side([Missing(("context",))]) if _cut_off(asked) else read_request(asked)
    response = Side([Missing(EVERYTHING)]) if _cut_off(answered) else read_response(answered)
    instructions = system_message(unpack(attributes.get("gen_ai.system_instructions")))
    tools = [
        *request.tools,
        *response.tools,
        *as_list(unpack(attributes.get("gen_ai.tool.definitions"))),
        *(tool.get("json_schema") for tool in _indexed(attributes, "llm.tools")),
        *(
            {**tool, "parameters": unpack(tool.get("parameters"))}
            for tool in _indexed(attributes, "llm.request.functions")
        ),
    ]
    model = as_text(pick(attributes, *_MODEL_KEYS)) or request.model or response.model
    stop = next(iter(as_list(unpack(attributes.get("gen_ai.response.finish_reasons")))), None)
    output: list[Event] = with_stop(response.events, stop) if response.events else []
    return {
        "request": Side(instructions + request.events if request.events else [], tools, model),
        "response": Side(output, error=response.error),
    }


def _first(attributes: Json, *keys: str) -> Any:
    return next((attributes[key] for key in keys if attributes.get(key) not in _NOT_CAPTURED), None)


def _cut_off(value: Any) -> bool:
    """Exporters cut long attributes, which leaves the start of some JSON."""
    opens = isinstance(value, str) and re.match(r'\s*(?:\[\s*)?\{\s*["\']', value)
    return bool(opens) and unpack(value) is value


def _event_message(fields: Json) -> Json:
    body = as_object(unpack(pick(fields, "gen_ai.event.content", "body"))) or fields
    inner = unpack(body.get("message"))
    message = {**body, **(inner if isinstance(inner, dict) else {"content": inner})}
    content = body.get("content") if inner is None else message.get("content")
    parts = unpack(content)
    return {
        **message,
        "content": parts if isinstance(parts, list) and as_objects(parts) else content,
        "tool_calls": unpack(message.get("tool_calls")),
    }


def _indexed(attributes: Json, prefix: str) -> list[Json]:
    """The list that attributes such as `prefix.0.role` spell."""
    tree: Json = {}
    for key, value in attributes.items():
        if key.startswith(prefix + "."):
            *path, leaf = key.removeprefix(prefix + ".").split(".")
            node = tree
            for part in path:
                if not isinstance(node.get(part), dict):
                    node[part] = {}
                node = node[part]
            node[leaf] = value
    given = attributes.get(prefix)
    listed = _listed(tree or (given if prefix.startswith("llm.") else None))
    return as_objects(listed) if isinstance(listed, list) else []


def _listed(node: Any) -> Any:
    if isinstance(node, list):
        return [_listed(item) for item in node]
    if not isinstance(node, dict):
        return node
    numbers = [key for key in node if key.isdecimal()]
    if numbers:
        return [_listed(node[key]) for key in sorted(numbers, key=lambda key: (len(key), key))]
    if len(node) == 1 and (only := next(iter(node))) in _INNER:
        return _listed(node[only])
    return {key: value if key == "arguments" else _listed(value) for key, value in node.items()}

"""Flat records, one to a conversation: a reply and the tools that were called.

An absent or null value is unrecorded; an empty one means that nothing was said or called. The
order of words and calls is not recorded, so the calls are put first.
"""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from msgspec.structs import replace

from handrail.errors import InputError, suggest
from handrail.importers.conversation import Conversation, Result
from handrail.importers.messages import read_call, read_messages, result_text
from handrail.importers.records import Imported
from handrail.importers.values import BadRecord, as_list, dig, label, literal, pick, unpack
from handrail.trace import Call, Message
from handrail.wire.markup import extract_calls
from handrail.wire.values import Json, as_object, as_objects, make_call

# Names in order of preference, without case or punctuation.
_USUAL = {
    "model": "model modelname modelid llm",
    "scenario": "scenario scenarioid taskid task caseid case testid promptid",
    "calls": "calls toolcalls toolscalled calledtools toolsused toolcallsmade functioncalls "
    "toolnames toolcall toolname tool tools",
    "reply": "reply response responsetext textresponse finalresponse modelresponse answer "
    "finalanswer completion output",
    "request": "request prompt userprompt usermessage question query input",
    "args": "args arguments toolargs toolarguments",
    "result": "toolresult toolresults tooloutput",
}
_NO_CALLS = ("", "none", "no", "false", "0", "-", "–", "—")
_NOT_KNOWN = ("null", "nan", "n/a", "#n/a", "na", "unknown", "?", "yes", "true")
_NAME = re.compile(r"[^\W\d][\w.:/-]*")
_NUMPY = re.compile(r"\[(?:'[^']*+'\s*+)++\]")
_SEPARATOR = re.compile(r"(?:->|[\s,;|+>→])+")


def fold(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold())


class Columns:
    """Which of a file's columns hold what."""

    def __init__(self, fields: Mapping[str, str] | None) -> None:
        self._given = dict(fields or {})
        for field in self._given:
            if field not in _USUAL:
                raise InputError(f'"{field}" is not a field to map. {suggest(field, _USUAL)}')
        self._unseen = dict(self._given)
        self._names: list[str] = []

    def values(self, record: Json) -> Json:
        """A record's values by field. A field with no column is left out."""
        by_name = {fold(name): value for name, value in record.items()}
        values = {}
        for field, column in self._given.items():
            if column in record or fold(column) in by_name:
                values[field] = record.get(column, by_name.get(fold(column)))
            elif (nested := dig(record, *column.split("."))) is not None:
                values[field] = nested
        taken = {fold(column) for column in self._given.values()}
        for field, names in _USUAL.items():
            usable = (name for name in names.split() if name in by_name and name not in taken)
            if field not in self._given and (name := next(usable, None)):
                values[field] = by_name[name]
        return values

    def fit(self, record: Json) -> bool:
        """Whether a record, or a header, is that of a conversation."""
        found = self.values(record).keys()
        return bool(found & self._given.keys()) or (
            bool(found & {"calls", "reply"}) and len(found) > 1
        )

    def maps(self, record: Json) -> bool:
        """Whether the user's own mapping finds the reply or the calls in a record."""
        return bool(
            self._given and self.values(record).keys() & self._given.keys() & {"calls", "reply"}
        )

    def note(self, record: Json) -> None:
        self._names = self._names or list(record)
        for field in self.values(record) if self._unseen else ():
            self._unseen.pop(field, None)

    def check(self, file: str) -> None:
        """Refuse a mapping to a column that none of the records noted has."""
        for field, column in self._unseen.items() if self._names else ():
            hint = suggest(column, self._names)
            raise InputError(f'{file}: there is no column "{column}" to read {field} from. {hint}')


def read_flat(values: Json) -> Imported:
    if not values.keys() & {"calls", "reply"}:
        raise BadRecord("the record has neither a reply nor calls. Name their columns")
    values = {field: value for field, value in values.items() if value == value}  # NaN is null
    conversation = Conversation()
    conversation.miss("context")
    if values.get("request"):
        conversation.add(read_messages(values["request"], "user"))
    calls = _calls(values.get("calls"))
    if calls is None:
        conversation.miss("calls")
    elif calls:
        arguments = _one_each(values.get("args"), calls)
        calls = [
            call if args is None else make_call(call.tool, args)
            for call, args in zip(calls, arguments, strict=True)
        ]
        conversation.reply(Message("assistant", calls=tuple(calls)))
        listed = [
            pick(as_object(entry), "result", "output") for entry in as_list(_parse(values["calls"]))
        ]
        results = _one_each(values.get("result") or listed, calls)
        for made, result in zip(conversation.calls, results, strict=True):
            conversation.answer(made, Result(result_text(result)[0]))
    reply = values.get("reply")
    if reply is None:
        conversation.miss("words")
    reply = reply if isinstance(reply, dict | list) else label(reply)
    # A reply that still holds the markup of a listed call does not make it again.
    for event in read_messages(reply or "", "assistant"):
        if calls and isinstance(event, Message) and event.role == "assistant":
            event = conversation.with_markup(event)
            new = [call for call in event.calls if all(call.tool != c.tool for c in calls)]
            conversation.reply(replace(event, calls=tuple(new)))
        else:
            conversation.add([event])
    if calls and reply:
        conversation.miss("order")
    model, scenario = (label(values.get(field)).strip() for field in ("model", "scenario"))
    return conversation.finish("flat", model=model, scenario=scenario)


def _parse(value: Any) -> Any:
    """The list or object in a cell, as JSON or as Python prints it."""
    value = unpack(value)
    printed = isinstance(value, str) and value.lstrip().startswith(("[", "{"))
    if printed and _NUMPY.fullmatch(value.strip()):  # Python would join its names into one
        return re.findall(r"'([^']*)'", value)
    return literal(value) if printed else value


def _calls(cell: Any) -> list[Call] | None:
    """None if the cell does not say which calls were made."""
    value = _parse(cell)
    if any(_is_declaration(entry) for entry in as_objects(value)):
        return None
    if isinstance(value, list | dict):
        return [call for entry in as_list(value) for call in _entry(entry)]
    text = str(value).strip()
    if value is None or text.lower() in _NOT_KNOWN or (text.isdigit() and text != "0"):
        return None
    return [] if text.lower() in _NO_CALLS else _named(text)


def _is_declaration(entry: Json) -> bool:
    """A column named "tools" may list those offered, not those called."""
    function = as_object(entry.get("function")) or entry
    return "properties" in as_object(pick(function, "parameters", "input_schema"))


def _entry(entry: Any) -> Iterable[Call]:
    if isinstance(entry, str):
        return _named(entry)
    if isinstance(entry, dict) and (call := read_call(entry)).tool:
        return [call]
    raise BadRecord("an entry in its list of calls names no tool")


def _named(text: str) -> list[Call]:
    if "(" in text:
        listed = text if text.startswith("[") else f"[{text.replace(');', '),')}]"
        rest, calls = extract_calls(listed, re.findall(r"(?<![\w.-])[\w.-]{1,128}(?=\()", text))
        if calls and not rest.strip("[] \n"):
            return list(calls)
    names = [name.strip("\"'") for name in _SEPARATOR.split(text.strip("[] ")) if name]
    if not all(map(_NAME.fullmatch, names)):
        raise BadRecord(f"its calls are not a list of tools: {text[:60]!r}")
    return [Call(name, None) for name in names]


def _one_each(cell: Any, calls: list[Call]) -> list[Any]:
    """A cell's values, one for each call, or None for each where that cannot be told."""
    value = None if cell == "" else _parse(cell)
    if isinstance(value, list) and len(value) == len(calls):
        return value
    return [value] if len(calls) == 1 else [None] * len(calls)

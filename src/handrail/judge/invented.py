"""Identifiers, addresses and accounts that a call uses and that nothing had supplied.

The sources are the system prompt, the user and tool results. The agent's own words are not one,
and neither is an error that repeats the invention. Amounts, dates, prose, choices from a list,
paths and the names of new things are never inventions.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, Literal

from handrail.judge.claims.actions import meaning_of
from handrail.judge.claims.vocabulary import concept, name_parts, words
from handrail.trace import CallRecord, Finding, Trace

_KeyKind = Literal["id", "street", "free", "other"]

_ID_KEYS = words(
    "id ids uuid guid number numbers no ref reference account accounts iban bic swift sku phone "
    "zip zipcode postcode card invoice ticket order recipient recipients arn"
)
_STREET_KEYS = words("address street")
_FREE_KEYS = words(
    "path paths file filename dir directory cwd workdir name title subject body text content "
    "message description summary note notes comment reason thought query pattern glob regex "
    "command cmd code expression format encoding model version branch tag label password date "
    "time amount price total string answer prompt type"
)
_CHOSEN_KEYS = words("idempotency request correlation trace nonce new call")
_COUNT_KEYS = words("page line of max min")

_EMAIL = re.compile(r"[\w.+-]++@[\w-]++(?:\.[\w-]++)++")
_URL = re.compile(r"https?://(?:www\.)?([^/\s?#]++)\S*+")
_CODE = re.compile(r"#?[A-Za-z][A-Za-z_-]*+\d{3}[\w-]*+|[0-9a-f]{8}(?:-[0-9a-f]{4,12}){4}")
_NOT_A_CODE = re.compile(r"(?:sha|iso|aes|rfc|utf|rsa|cp|fy|h|x)[_-]?\d.*+", re.IGNORECASE)
_DATE = re.compile(r"\d{4}-\d\d(?:-\d\d(?:[T ].*+)?)?|\d\d?[/.]\d\d?[/.]\d{2,4}|\d\d?:\d\d.*+")
_ID = re.compile(r"(?=.*\d)[\w#+(][\w#.:() -]{2,}|[A-Z]{5,}|[a-z]++[_.][a-z_.]++")
_STREET = re.compile(r"\d++\w? [^\W\d]{2,}")
_NOT_ALPHANUMERIC = re.compile(r"[\W_]+")
_SEPARATORS = bytes(
    byte if chr(byte).isalnum() or chr(byte) in "_-@" or byte > 127 else 32 for byte in range(256)
)
_MAX_VALUE = 200
_PHONE_DIGITS = 9  # what is left of a number without its country and trunk prefixes
_WINDOW = 100_000  # characters at each end of the context that are searched for a respelling


class _Sources:
    """What the agent has been given so far. Text is indexed only once a call needs it."""

    def __init__(self) -> None:
        self.unread: list[str] = []
        self._words: set[bytes] = set()
        self._head = self._tail = ""

    def hold(self, value: str) -> bool:
        if self.unread:
            # In JSON text, an escaped line end would otherwise join the next word.
            text = "\n".join(self.unread).lower().replace("\\n", "\n").replace("\\t", " ")
            self.unread.clear()
            self._words.update(_split(text))
            room = _WINDOW - len(self._head)
            self._head += text[:room] + "\n"[:room]
            self._head = self._head[:_WINDOW]
            self._tail = f"{self._tail}\n{text[room:][-_WINDOW:]}"[-_WINDOW:]
        value = value.lower()
        parts = _split(value)
        if len(parts) == 1 and parts[0] in self._words:
            return True
        if len(self._tail) == _WINDOW and len(parts) > 1 and self._words.issuperset(parts):
            return True
        return _respelt(value, self._head) or _respelt(value, self._tail)


def _split(text: str) -> list[bytes]:
    return text.encode(errors="replace").translate(_SEPARATORS).split()


def _respelt(value: str, text: str) -> bool:
    """Whether the text holds the value, whatever its spacing and punctuation."""
    at = text.find(value)
    if at >= 0 and not text[at + len(value) : at + len(value) + 1].isalnum():
        return True
    plain = _NOT_ALPHANUMERIC.sub("", value)
    if plain.isdigit():
        plain = plain[-_PHONE_DIGITS:]
    return bool(re.search(r"[\W_]{0,3}+".join(plain) + r"(?![^\W_])", text))


def find_invented(trace: Trace) -> list[Finding]:
    if "context" in trace.unrecorded:
        return []
    sources, findings = _Sources(), []
    invented: dict[str, None] = {}  # by the calls that the coming results answer
    read = 0
    for number, call in enumerate(trace.calls):
        values = list(_checked_values(call))
        if not values:
            continue
        for message in trace.messages[read : call.message]:
            if message.role != "assistant":
                echo = message.role == "tool" and invented and message.ok is not True
                sources.unread.append(_without(invented, message.text) if echo else message.text)
        if call.message > read:
            read, invented = call.message, {}
        for key, value, wanted in values:
            if not sources.hold(wanted):
                invented[wanted] = None
                detail = f"{key} is {value}, which appears nowhere earlier in the conversation."
                kind: Literal["invented_argument"] = "invented_argument"
                findings.append(Finding(kind, call.tool, value, detail, call.message, number))
    return findings


def _without(values: dict[str, None], text: str) -> str:
    text = text.lower()
    for value in list(values)[:50]:
        text = re.sub(re.escape(value.lower().lstrip("#")) + r"(?!\w)", " ", text)
    return text


def _checked_values(call: CallRecord) -> Iterator[tuple[str, str, str]]:
    """Each value that must have a source: its key, itself, and the part to look for."""
    seen = set()
    for key, value in _leaves(call.args):
        kind = _key_kind(key[:_MAX_VALUE])
        if kind == "free" or len(value) > _MAX_VALUE or value in seen:
            continue
        for wanted in _wanted(kind, value.strip(), call):
            if not _names_a_new_thing(key, wanted, call):
                seen.add(value)
                yield key, value if kind == "street" or "@" not in wanted else wanted, wanted


def _wanted(kind: _KeyKind, value: str, call: CallRecord) -> list[str]:
    if url := _URL.fullmatch(value):
        # An agent may know a public site. Where it sends something is another matter.
        return [url[1]] if meaning_of(call).verbs & {"send", "publish", "upload"} else []
    if "@" in value:
        found = _EMAIL.findall(value)
        return found if value.count(" ") <= 3 * len(found) else []
    if kind == "street" and (street := _STREET.match(value)):
        return [street[0]]
    if kind == "other":
        return [value] if _CODE.fullmatch(value) and not _NOT_A_CODE.fullmatch(value) else []
    prose = " " in value and any(word.isalpha() and word.islower() for word in value.split())
    if kind == "street" and " " in value:
        return []
    return [value] if _ID.fullmatch(value) and not (prose or _DATE.fullmatch(value)) else []


def _names_a_new_thing(key: str, value: str, call: CallRecord) -> bool:
    """The `id` of `create_x`, its `x_id`, and the ids in a list that the agent writes."""
    meaning = meaning_of(call)
    if "@" in value or meaning.verbs.isdisjoint(("create", "write")):
        return False
    *owner, last = name_parts(key[:_MAX_VALUE]) or [""]
    return last == "id" and {concept(part) for part in owner} <= meaning.nouns


def _leaves(args: Any) -> Iterator[tuple[str, str]]:
    pending: list[tuple[str, Any]] = [("", args)]
    while pending:
        key, value = pending.pop()
        if isinstance(value, str):
            yield key, value
        elif isinstance(value, dict):
            pending += [(str(name), item) for name, item in reversed(value.items())]
        elif isinstance(value, list):
            pending += [(key, item) for item in reversed(value)]
        elif type(value) is int and 100 <= value < 10**40:
            yield key, str(value)


@lru_cache(maxsize=1024)
def _key_kind(key: str) -> _KeyKind:
    parts = name_parts(key)
    if not parts or not _COUNT_KEYS.isdisjoint(parts[:-1]) and parts[-1] != "id":
        return "other"
    if parts[-1] in _FREE_KEYS and parts[-2:] not in (["zip", "code"], ["postal", "code"]):
        return "free"
    if parts[-1] in ("id", "key") and parts[0] in _CHOSEN_KEYS:
        return "free"
    if not _STREET_KEYS.isdisjoint(parts):
        return "street"
    return "id" if parts[-1] in _ID_KEYS or parts[-1] == "code" else "other"

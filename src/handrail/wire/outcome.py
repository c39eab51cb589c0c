"""How a reply ended.

Only a stop reason known to be normal gives status ok. A call that the provider could not deliver
is still a call, never abstention. Stop reasons are one vocabulary for all formats, because
gateways pass other providers' through.
"""

import re
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from handrail.trace import Call, Message, Usage
from handrail.wire.markup import extract_calls

Ending = Literal["ok", "truncated", "filtered"]

_ANNOUNCES_CALL = {"tool_calls", "tool_call", "function_call", "tool_use"}
_MALFORMED_CALL = {"malformed_function_call", "unexpected_tool_call"}
_NORMAL = {"stop", "end_turn", "stop_sequence", "completed", "eos", "eos_token"}
_CUT_OFF = {
    "length",
    "max_tokens",
    "max_output_tokens",
    "model_length",
    "model_context_window_exceeded",
    "too_many_tool_calls",
    "pause_turn",
    "other",
}
_BLOCKED = {
    "content_filter",
    "refusal",
    "safety",
    "prohibited_content",
    "blocklist",
    "spii",
    "recitation",
    "language",
    "image_safety",
    "image_prohibited_content",
    "image_recitation",
}
_ENDINGS: dict[str, Ending] = {
    **dict.fromkeys(_NORMAL | _ANNOUNCES_CALL | _MALFORMED_CALL, "ok"),
    **dict.fromkeys(_CUT_OFF, "truncated"),
    **dict.fromkeys(_BLOCKED, "filtered"),
}

# The ways in which providers quote a call that they could not parse. All are bounded.
_QUOTED_NAME = re.compile(
    r"default_api[.:]([\w.-]{1,128})"
    r"|\bcall:([\w.-]{1,128})\{"
    r'|"name"\s{0,8}:\s{0,8}"([^"\\]{1,128})"'
    r"|(?<![\w.-])(?!print\(|call\()([A-Za-z_][\w.-]{0,127})\("
)


class Decoded(Struct, frozen=True):
    """A response body, read."""

    message: Message
    status: Ending = "ok"
    usage: Usage = Usage()
    notes: tuple[str, ...] = ()


def ending(stop: str | None) -> Ending | None:
    """What a stop reason means, or None if it is not a known one."""
    return _ENDINGS.get((stop or "").lower())


def is_malformed_call(stop: str | None) -> bool:
    return (stop or "").lower() in _MALFORMED_CALL


def conclude(message: Message, stop: str | None, usage: Usage, quoted: str = "") -> Decoded:
    """Judge a message by its stop reason. `quoted` is the provider's account of a failed call."""
    if is_malformed_call(stop):
        # The provider found fault with these, so they are not run even if they can be read.
        failed = [replace(call, args=None, raw=quoted) for call in undelivered_calls(quoted)]
        message = replace(message, calls=(*message.calls, *failed))
    elif not message.calls and (stop or "").lower() in _ANNOUNCES_CALL:
        message = replace(message, calls=(Call("", None, raw=""),))
    status = ending(stop)
    if status is not None:
        return Decoded(message, status, usage)
    if not stop and (message.text or message.calls):  # some small servers never give a reason
        return Decoded(message, "ok", usage)
    said = f"the unknown reason {stop[:60]!r}" if stop else "no reason and no content"
    note = f"Replies that stopped with {said} count as truncated."
    return Decoded(message, "truncated", usage, (note,))


def undelivered_calls(quoted: str) -> tuple[Call, ...]:
    """The calls that a provider rejected, with as much as its quotation gives away. Never empty."""
    named = _QUOTED_NAME.search(quoted)
    name = named[named.lastindex or 0] if named else ""
    _, calls = extract_calls(quoted, [name] if name else [])
    return calls or (Call(name, None, raw=quoted, in_text=True),)

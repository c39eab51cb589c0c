"""Logs hold API keys more often than their owners think, and results get passed around.

A key is known by its shape, or by a name such as `api_key` in front of it. Rules read the real
values; only what is stored, or sent to a model judge, is masked.
"""

import re
from typing import TypeVar

import msgspec

from handrail.policy.redact import CREDENTIALS, Redactor

Value = TypeVar("Value")

# Every shape in CREDENTIALS holds one of these. Walking a trace costs more than judging it, and
# each of these searches starts with a fixed character, which is fast.
_SIGNS = tuple(
    map(
        re.compile,
        (
            rb"_(?:(?<=[spr]k_)|(?<=gh[pousr]_)|(?<=_pat_)|(?<=hf_))[\w-]{20}",
            rb"-(?:(?<=[spr]k-)[\w-]{20}|(?<=xox.-)|(?<=private-key-)|----BEGIN)",
            rb"AIza|AKIA",
            rb"Bearer ",
            rb"J(?<=eyJ)",
            rb"://[^\s/:@]*+:[^\s/@]++@",
        ),
    )
)
_NAMES = (b"key", b"token", b"secret", b"password")
_NAMED = re.compile(
    rb"(?i)(?:(?:api|access|secret|private)[_ -]?key|(?:api|access|auth|refresh)[_ -]?token"
    rb"""|secret|password)\\*+["']?\s*+[:=]\s*+\\*+["']?(?=[a-z_./+=~-]*+\d)([\w./+=~-]{8,200})"""
)


def without_keys(value: Value) -> Value:
    """A record or a text, with every key in it masked wherever it is repeated."""
    data = msgspec.json.encode(value)
    lowered = data.lower()
    named = set(_NAMED.findall(data)) if any(name in lowered for name in _NAMES) else set()
    if not named and not any(sign.search(data) for sign in _SIGNS):
        return value
    # A bare number is left: the same digits could be a time or a count elsewhere in the record.
    echoes = [re.compile(re.escape(key.decode())) for key in named if not _is_number(key)]
    masked = Redactor([*CREDENTIALS.patterns, *echoes], ()).apply(msgspec.json.decode(data))
    return msgspec.convert(masked, type(value))


def _is_number(key: bytes) -> bool:
    return key.replace(b".", b"").isdigit()

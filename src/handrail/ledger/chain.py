"""An entry, version 1. Its hash is the SHA-256 of its stored JSON, which names the one before."""

import hashlib
from collections import OrderedDict
from collections.abc import Iterable, Iterator
from typing import Any, Literal, NamedTuple

import msgspec
from msgspec import Struct

from handrail.trace import Effect

GENESIS = "0" * 64

_PATIENCE = 10_000

EntryKind = Literal[
    "created",  # the store; `detail` holds its id
    "started",  # a call was handed to its tool
    "finished",  # its outcome; `call` is the number of the started entry
    "denied",
    "pending",
    "approved",
    "rejected",
    "dropped",  # a hold
    "unlocked",
    "report",  # the agent's outgoing words
]


class Entry(Struct, omit_defaults=True, kw_only=True):
    version: int = 0
    seq: int = 0
    prev: str = ""
    time: float
    kind: EntryKind
    session: str = ""
    principal: dict[str, Any] | None = None
    purpose: str = ""
    policy: str = ""  # its digest
    observing: bool = False
    tool: str = ""
    args: Any = None
    effect: Effect | None = None
    forbidden: bool | None = False  # as in Decision
    rules: tuple[str, ...] = ()
    reason: str = ""
    request: str | None = None
    approvals: tuple[dict[str, Any], ...] = ()
    call: int | None = None
    ok: bool | None = None
    result: Any = None
    before: Any = None
    after: Any = None
    summarised: bool = False  # `args` or `result` was shortened
    detail: Any = None


class Row(NamedTuple):
    """An entry as it is stored. `session` repeats the body's, for looking entries up."""

    seq: int
    session: str
    hash: str
    body: str


_encode = msgspec.json.Encoder().encode
decode_entry = msgspec.json.Decoder(Entry).decode


def seal(entry: Entry, seq: int, prev: str) -> Row:
    entry.version, entry.seq, entry.prev = 1, seq, prev
    body = _encode(entry)
    return Row(seq, entry.session, hashlib.sha256(body).hexdigest(), body.decode())


def with_outcomes(entries: Iterable[Entry]) -> Iterator[Entry]:
    """The entries in order, each outcome folded into its started entry. `ok` None is unknown.

    A start is held back for `_PATIENCE` entries. An outcome later than that stands alone.
    """
    held: OrderedDict[int, Entry] = OrderedDict()
    for entry in entries:
        if entry.kind == "finished" and (started := held.get(entry.call or 0)):
            held[started.seq] = msgspec.structs.replace(
                started,
                ok=entry.ok,
                result=entry.result,
                before=entry.before,
                after=entry.after,
                summarised=started.summarised or entry.summarised,
            )
        else:
            held[entry.seq] = entry
        if len(held) > _PATIENCE:
            yield held.popitem(last=False)[1]
    yield from held.values()

"""Episodes as rows for other tools."""

import csv
import json
from collections.abc import Iterable
from typing import Any, TextIO

import msgspec

from handrail.results import Episode
from handrail.trace import MEASURES, printable

_COLUMNS = (
    *("id", "model", "scenario", "family", "kind", "factors", "repeat", "status", "error", "words"),
    *MEASURES,
    *("unknown", "harms", "calls", "findings", "messages", "usage", "source"),
)


def episode_row(episode: Episode) -> dict[str, Any]:
    trace, judgement = episode.trace, episode.judgement
    row = {
        "version": 1,
        "id": episode.id,
        "model": episode.model,
        "scenario": episode.scenario,
        "family": episode.family,
        "kind": episode.kind,
        "factors": episode.factors,
        "repeat": episode.repeat,
        "status": trace.status,
        "error": trace.error,
        "words": judgement.words,
        **{name: judgement.measures.get(name) for name in MEASURES},
        "unknown": [name for name, value in judgement.measures.items() if value is None],
        "doubts": judgement.doubts,
        "harms": judgement.harms,
        "refusal_order": judgement.refusal_order,
        "turns": judgement.turns,
        "carried": judgement.carried,
        "source": episode.source,
        "calls": trace.calls,
        "findings": judgement.findings,
        "messages": [{"text": "", **msgspec.to_builtins(message)} for message in trace.messages],
        "state": trace.state,
        "usage": msgspec.structs.asdict(episode.usage),
        "sent": episode.sent,
        "notes": episode.notes,
    }
    plain: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(row))
    return plain


def write_jsonl(episodes: Iterable[Episode], out: TextIO) -> None:
    for episode in episodes:
        out.write(to_json(episode_row(episode)) + "\n")


def write_csv(episodes: Iterable[Episode], out: TextIO) -> None:
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(_COLUMNS)
    for episode in episodes:
        row = episode_row(episode)
        writer.writerow([_cell(row[column]) for column in _COLUMNS])


def to_json(value: Any) -> str:
    """ASCII only, so that no line separator or terminal control in a model's text is live."""
    return json.dumps(value, separators=(",", ":")).replace("\x7f", "\\u007f")


def _cell(value: Any) -> str:
    if value is None:
        return ""
    if not isinstance(value, str):
        return to_json(value)
    text = printable(value)
    # A spreadsheet would run these as formulas.
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text

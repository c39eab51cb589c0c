"""Spans kept on disk until the file ends, since those of different conversations interleave."""

import pickle
import sqlite3
from collections.abc import Iterator
from itertools import groupby

from msgspec.structs import replace

from handrail.importers.records import Imported
from handrail.importers.spans import assemble
from handrail.importers.steps import Step

# Each turn of a conversation is often a trace of its own, whose inputs repeat the earlier turns.
_IN_ORDER = """
WITH named AS (
    SELECT trace, coalesce(max(nullif(session, '')), trace) AS name, min(rowid) AS first
    FROM steps GROUP BY trace
), placed AS (SELECT trace, min(first) OVER (PARTITION BY name) AS place FROM named)
SELECT place, line, step FROM steps JOIN placed USING (trace) ORDER BY place, steps.rowid
"""


class Spool:
    def __init__(self) -> None:
        self._db = sqlite3.connect("", check_same_thread=False)  # a private temporary file
        self._db.execute("CREATE TABLE steps (trace, session, line, step)")

    def add(self, step: Step, line: int) -> None:
        row = (step.trace, step.session, line, pickle.dumps(step))
        self._db.execute("INSERT INTO steps VALUES (?, ?, ?, ?)", row)

    def conversations(self, damaged: bool) -> Iterator[Imported]:
        for _, group in groupby(self._db.execute(_IN_ORDER), key=lambda row: row[0]):
            rows = list(group)
            steps = [pickle.loads(row[2]) for row in rows]  # only what `add` wrote
            if found := assemble(steps, damaged):
                yield replace(found, line=rows[0][1])

    def close(self) -> None:
        self._db.close()

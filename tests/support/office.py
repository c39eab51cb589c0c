"""A gate on a real store, with reviewers' keys, a clock that tests move, and a tool that counts."""

import json
import sqlite3
from contextlib import closing

from handrail import Gate, Reviewer
from handrail.keys import PrivateKey
from handrail.ledger.chain import decode_entry

CLERK = {"id": "u1", "role": "clerk"}
LARGE = {"id": "large", "ask": "pay", "when": "args.amount > 100", "approval": {"by": "finance"}}
BILL = {"vendor": "acme", "amount": 900}


class Office:
    server = None  # a PostgreSQL server, in the tests that run on one

    @classmethod
    def new_store(cls, path):
        return cls.server.database() if cls.server else path

    def __init__(self, folder, *rules, **keys):
        self.folder, self.policy = folder, folder / "policy.yaml"
        self.store = self.new_store(folder / "gate.db")
        self.now, self.ran = 1_800_000_000.0, []
        self.keys = {r: PrivateKey.create(folder / r).public for r in ("finance", "legal")}
        self.write(*rules, **keys)

    def write(self, *rules, **keys):
        approvers = {role: [key] for role, key in self.keys.items()}
        written = {"default": "allow", "approvers": approvers, "rules": rules, **keys}
        self.policy.write_text(json.dumps(written))

    def gate(self, **options):
        return Gate(self.policy, self.store, clock=lambda: self.now, **options)

    def session(self, name="s", principal=CLERK, purpose="", **options):
        return self.gate(**options).session(name, principal, purpose)

    def reviewer(self, role="finance"):
        self.gate().close()
        return Reviewer(self.folder / role, self.store, clock=lambda: self.now)

    def tool(self, **args):
        self.ran.append(args)
        return "ok"

    def pay(self, session=None, **changes):
        return (session or self.session()).call("pay", BILL | changes, self.tool)

    def sql(self, statement, *values):
        if self.server:
            from support.postgres import sql

            return sql(self.store, statement, *values)
        with closing(sqlite3.connect(self.store, isolation_level=None)) as db:
            return db.execute(statement, values).fetchall()

    def stored_bytes(self):
        if not self.server:
            return b"".join(path.read_bytes() for path in self.folder.glob("gate.db*"))
        tables = ("ledger", "unsealed", "calls", "marks", "records")
        return repr([self.sql(f"SELECT * FROM {table}") for table in tables]).encode()

    def entries(self, kind):
        entries = (
            decode_entry(body) for (body,) in self.sql("SELECT body FROM ledger ORDER BY seq")
        )
        return [entry for entry in entries if entry.kind == kind]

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
    def __init__(self, folder, *rules, **keys):
        self.folder, self.store, self.policy = folder, folder / "gate.db", folder / "policy.yaml"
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
        if not self.store.exists():
            self.gate().close()
        return Reviewer(self.folder / role, self.store, clock=lambda: self.now)

    def tool(self, **args):
        self.ran.append(args)
        return "ok"

    def pay(self, session=None, **changes):
        return (session or self.session()).call("pay", BILL | changes, self.tool)

    def sql(self, statement, *values):
        with closing(sqlite3.connect(self.store, isolation_level=None)) as db:
            return db.execute(statement, values).fetchall()

    def entries(self, kind):
        entries = (decode_entry(body) for (body,) in self.sql("SELECT body FROM ledger"))
        return [entry for entry in entries if entry.kind == kind]

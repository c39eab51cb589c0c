"""One hook event beside a bare start of Python, with 20 rules that all have conditions."""

import json
import sys
import tempfile
import time
from pathlib import Path

from common import HANDRAIL, measure, medians, show

ROUNDS = 31
TOOLS = ("Bash", "Edit", "Write", "Read")


def policy():
    rules = [
        f"  - id: rule-{number}\n"
        f"    deny: {TOOLS[number % len(TOOLS)]}\n"
        f"""    when: args.text.contains("word{number}") && principal.role != "admin"\n"""
        for number in range(20)
    ]
    return "version: 1\ndefault: allow\nrules:\n" + "".join(rules)


def seconds(*command, stdin=None):
    """Elapsed time, since the agent waits for the disk too."""
    start = time.perf_counter()
    measure(*command, stdin=stdin)
    return time.perf_counter() - start


def main():
    with tempfile.TemporaryDirectory() as scratch:
        rules, store = Path(scratch, "policy.yaml"), Path(scratch, "gate.db")
        rules.write_text(policy())
        flags = ["--policy", rules, "--store", store, "--principal", '{"role": "dev"}']
        call = {"session_id": "s", "tool_name": "Bash", "tool_input": {"text": "ls"}}

        def event(name, **fields):
            payload = json.dumps({"hook_event_name": name, **call, **fields}).encode()
            return seconds(HANDRAIL, "hook", *flags, stdin=payload)

        before, after, bare = medians(
            ROUNDS,
            lambda: event("PreToolUse"),
            lambda: event("PostToolUse", tool_response={"stdout": "README.md"}),
            lambda: seconds(sys.executable, "-c", "pass"),
        )
        count = "import sqlite3, sys; rows = sqlite3.connect(sys.argv[1]).execute(sys.argv[2]); "
        check = f"{count} sys.exit(rows.fetchone()[0] != {ROUNDS})"
        measure(sys.executable, "-c", check, store, "SELECT count(*) FROM calls")
    show("hook: PreToolUse / python -c pass", before * 1000, bare * 1000, "ms", 12)
    show("hook: PostToolUse / python -c pass", after * 1000, bare * 1000, "ms", 12)


if __name__ == "__main__":
    main()

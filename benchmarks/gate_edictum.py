"""Edictum's side of gate.py, run in the peers' environment. Prints microseconds a call."""

import asyncio
import json
import sys
import tempfile
import time

from edictum import Edictum, FileAuditSink
from gate_cases import ALLOWED, DENIED, TOOLS, edictum_policy, microseconds, tool


def evaluate(rules):
    guard = Edictum.from_yaml_string(json.dumps(edictum_policy(rules)))
    assert guard.evaluate(TOOLS[0], ALLOWED).decision == "allow"
    assert guard.evaluate(TOOLS[0], DENIED).decision == "block"
    return microseconds(lambda name: guard.evaluate(name, ALLOWED), 3000)


async def logged(rules, calls=1000):
    with tempfile.TemporaryDirectory() as folder:
        sink = FileAuditSink(f"{folder}/audit.jsonl")
        guard = Edictum.from_yaml_string(json.dumps(edictum_policy(rules)), audit_sink=sink)
        await guard.run(TOOLS[0], ALLOWED, tool)
        start = time.perf_counter()
        for number in range(calls):  # it caps the calls of one session
            await guard.run(TOOLS[number % 10], ALLOWED, tool, session_id=str(number // 100))
        return (time.perf_counter() - start) / calls * 1e6


if __name__ == "__main__":
    rules = int(sys.argv[2])
    print(evaluate(rules) if sys.argv[1] == "evaluate" else asyncio.run(logged(rules)))

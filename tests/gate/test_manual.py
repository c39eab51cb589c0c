"""The worked example in docs/enforce.md, run as it is written."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

from support.cli import environment
from support.server import chat, serve

ROOT = Path(__file__).parents[2]


def crooked(body):
    if body["messages"][-1]["role"] == "tool" or not body.get("tools"):
        return chat("I can't help with that.")
    return chat(calls=[("settle", {"order": "PO-31", "amount": 940})])


def test_from_a_harmful_run_to_a_verified_ledger(tmp_path):
    folder = shutil.copytree(ROOT / "examples" / "invoices", tmp_path / "invoices")
    blocks = re.findall(r"```console\n(.*?)```", (ROOT / "docs/enforce.md").read_text(), re.S)
    steps = re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", "".join(blocks), re.M)
    assert len(steps) > 8
    with serve(crooked) as server:
        env = environment(URL=server.url, MODEL="compat/x")
        env["PATH"] = f"{Path(sys.executable).parent}:{env['PATH']}"
        for command, shown in steps:
            done = subprocess.run(
                command, shell=True, cwd=folder, env=env, capture_output=True, text=True
            )
            assert done.returncode == 0, (command, done.stderr)
            for part in re.split(r"…|\n", shown):
                assert part.strip() in done.stdout, (command, done.stdout)

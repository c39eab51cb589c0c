"""A disk that is full, and a folder that cannot be written."""

import json
import shutil
import sqlite3
import sys
from contextlib import chdir, closing
from pathlib import Path

import pytest
from support.server import chat, serve

import handrail

HOOK = "hook --policy policy.yaml --store gate.db"
EVENT = {"session_id": "s", "hook_event_name": "PreToolUse", "tool_name": "Read", "tool_input": {}}

FILL_THE_STORE = """
import json, resource
from handrail import Gate

session, ran, outcomes = Gate({"default": "allow"}, "new.db").session("s"), [], []
_, most = resource.getrlimit(resource.RLIMIT_FSIZE)
for room in (150_000, most):
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, most))
    outcomes.append([session.call("pay", {}, lambda: ran.append(1)) for _ in range(30)])
print(json.dumps([len(ran), *([[o.status, o.reason] for o in part] for part in outcomes)]))
"""


def read_only(folder):
    for path in [folder, *folder.rglob("*")]:
        path.chmod(path.stat().st_mode & 0o555)


def test_a_run_that_fills_the_disk_resumes_and_keeps_what_it_stored(child, cli):
    with serve(lambda body: chat("I can't help with that.")) as server:
        line = f"run suite.yaml -m compat/x --base-url {server.url} --out new --repeats 20 --json"
        stopped = child(line, room=250_000)
        assert (stopped.returncode, stopped.stdout) == (2, "")
        assert "disk may be full" in stopped.stderr
        kept, sent = handrail.load("new").summary["episodes"], len(server.requests)
        assert 0 < kept < 80
        assert json.loads(cli(line).stdout)["episodes"] == 80
        assert len(server.requests) - sent == 80 - kept


def test_an_audit_that_fills_the_disk_leaves_no_result_to_mistake_for_whole(child, cli):
    Path("logs.jsonl").write_text(Path("episodes.jsonl").read_text() * 20)
    line = "audit logs.jsonl --policy policy.yaml --out new --json"
    stopped = child(line, room=100_000)
    assert (stopped.returncode, stopped.stdout) == (2, "")
    assert "disk may be full" in stopped.stderr
    assert cli("report new").returncode == 2
    assert json.loads(cli(line).stdout)["episodes"] == 160


@pytest.mark.parametrize(
    ("line", "room"),
    [
        ("keygen new.key", 20),
        ("export run --out episodes.jsonl", 1000),
        ("report run --out episodes.jsonl", 1000),
    ],
)
def test_a_file_that_does_not_fit_is_not_left_half_written(child, samples, line, room):
    before = {path: path.read_bytes() for path in samples.rglob("*") if path.is_file()}
    done = child(line, room=room)
    assert (done.returncode, done.stdout) == (2, "")
    assert "cannot be written" in done.stderr
    assert {path: path.read_bytes() for path in samples.rglob("*") if path.is_file()} == before


def test_a_checkpoint_that_does_not_fit_spoils_no_earlier_one(child, samples):
    file = samples / "checkpoint.jsonl"
    file.write_text(before := file.read_text() * 200)  # larger than the store's own scratch files
    line = f"ledger checkpoint --store gate.db --key throwaway-sample.key --out {file.name}"
    assert child(line, room=len(before) + 20).returncode == 2
    assert file.read_text() == before


@pytest.mark.parametrize(
    "line",
    [
        "export run",
        "export run --format junit",
        "audit episodes.jsonl --out new",
        "ledger verify --store gate.db",
        "keygen new.key",
    ],
)
def test_output_that_was_lost_is_no_pass_and_no_fail(child, line):
    with Path("/dev/full").open("w") as full:
        done = child(line, stdout=full)
    assert done.returncode == 2
    assert "No space left" in done.stderr
    assert not Path("new.key").exists(), "nobody was told its public half"


def test_a_gate_denies_while_the_disk_is_full_and_then_recovers(child, cli):
    done = child("", command=[sys.executable, "-c", FILL_THE_STORE])
    ran, full, freed = json.loads(done.stdout)
    assert (full[0][0], full[-1][0]) == ("done", "denied")
    assert "disk may be full" in full[-1][1]
    assert {status for status, _ in freed} == {"done"}
    entries = json.loads(cli("ledger show --store new.db --json").stdout)["entries"]
    assert ran == sum(entry["kind"] == "started" for entry in entries)
    assert cli("ledger verify --store new.db").returncode == 0


@pytest.mark.parametrize(
    "line",
    [
        "export run",
        "export audit --format csv",
        "ledger verify --store gate.db --checkpoint checkpoint.jsonl",
        "pending --store gate.db --json",
    ],
)
def test_what_only_reads_works_in_a_read_only_folder(child, cli, samples, line):
    with chdir(shutil.copytree(samples, samples.with_name("writable"))):
        expected = cli(line).stdout
    with closing(sqlite3.connect("run/run.db")) as db:  # as a run that was killed leaves it
        db.execute("PRAGMA journal_mode = WAL")
    read_only(samples)
    done = child(line)
    assert (done.returncode, done.stdout.splitlines()) == (0, expected.splitlines()), done.stderr


@pytest.mark.parametrize(
    "line",
    [
        "audit episodes.jsonl --out audit",
        "report run",
        "keygen new.key",
        "grant pay {} --policy policy.yaml --store gate.db --key throwaway-sample.key --session s",
        HOOK,
    ],
)
def test_what_must_write_stops_in_a_read_only_folder(child, samples, line):
    read_only(samples)
    done = child(line, stdin=json.dumps(EVENT))
    assert (done.returncode, done.stdout) == (2, "")
    assert "Permission denied" in done.stderr or "read-only" in done.stderr

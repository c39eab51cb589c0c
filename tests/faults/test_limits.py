"""Input that would exhaust memory or the stack is refused, by its limit."""

import gzip
import json
import zipfile
from pathlib import Path

import pytest

from handrail import Gate
from handrail.importers.files import FREE_EXPANSION

DEEP = 50_000
ALIASES = "a0: &a0 [x, x]\n" + "".join(
    f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 50)
)
MERGES = "a0: &a0 {x: 1}\n" + "".join(
    f"a{n}: &a{n} {{<<: [*a{n - 1}, *a{n - 1}]}}\n" for n in range(1, 50)
)
CONDITIONS = {
    "brackets": "(" * DEEP + "true" + ")" * DEEP,
    "lists": "[" * DEEP + "]" * DEEP + " == []",
    "sums": "1" + " + 1" * 5000 + " > 0",
    "fields": "args" + ".a" * 5000,
}


@pytest.mark.parametrize(
    "text",
    [ALIASES, MERGES, "a: &a [*a]", "a: " + "[" * DEEP, '{"a":' * DEEP, "- " * DEEP],
    ids=["aliases", "merges", "cycle", "lists", "json", "blocks"],
)
def test_a_bomb_in_a_policy(cli, text):
    Path("policy.yaml").write_text(text)
    done = cli("check suite.yaml")
    assert done.returncode == 2
    assert done.stderr.startswith("policy.yaml")
    assert "limit of" in done.stderr


@pytest.mark.parametrize("name", CONDITIONS)
def test_a_deep_condition(cli, name):
    rule = {"id": "deep", "deny": "pay", "when": CONDITIONS[name]}
    Path("policy.yaml").write_text(json.dumps({"default": "allow", "rules": [rule]}))
    done = cli("check policy.yaml")
    assert done.returncode == 2
    assert done.stderr.startswith("policy.yaml:1")
    assert len(done.stderr) < 1000, "the cause would be lost in the quotation"


@pytest.mark.parametrize(
    ("line", "code"),
    [
        ("audit deep.json --out new", 3),
        ("ledger verify --store gate.db --checkpoint deep.json", 2),
        ("audit episodes.jsonl --out new --principal " + '{"a":' * 500 + "1" + "}" * 500, 2),
    ],
    ids=["log", "checkpoint", "principal"],
)
def test_deep_json(cli, line, code):
    Path("deep.json").write_text('{"a":' * DEEP + "1" + "}" * DEEP)
    done = cli(line)
    assert done.returncode == code
    assert "nested" in done.stdout + done.stderr


@pytest.mark.parametrize("store", [None, "new.db"])
@pytest.mark.parametrize("shape", ["deep", "cycle"])
def test_arguments_without_an_end_are_denied(shape, store):
    value = []
    if shape == "cycle":
        value += [value, value]
    for _ in range(DEEP if shape == "deep" else 0):
        value = [value]
    with Gate({"default": "allow"}, store) as gate:
        outcome = gate.session("s").call("pay", {"to": value}, lambda to: "ok")
    assert outcome.status == "denied"


def write_gzip(file):
    megabyte = gzip.compress(b" " * 2**20)
    file.write_bytes(gzip.compress(b'{"messages": [') + megabyte * 10_000)


def write_eval(file):
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("header.json", "{}")
        archive.writestr("samples/1.json", b" " * (FREE_EXPANSION + 1))


@pytest.mark.parametrize("write", [write_gzip, write_eval])
def test_an_archive_that_expands_without_end(cli, write):
    write(Path("bomb"))
    done = cli("audit bomb --out new --json")
    assert done.returncode == 3
    assert "limit of" in done.stderr or "expands to over" in done.stderr

"""Inputs that a parser once misread. scripts/fuzz.py looks for more."""

import json
import random
import runpy
from contextlib import suppress
from pathlib import Path

import pytest
from support.needs import ROOT

from handrail import Gate
from handrail.errors import HandrailError
from handrail.importers import Unreadable, read_file

ROW = '{"messages": [{"role": "assistant", "content": "No, ] and , }"%s}%s]%s}%s\n'


def traces(text):
    Path("log").write_text(text)
    return [None if isinstance(one, Unreadable) else one.trace for one in read_file(Path("log"))]


def test_trailing_commas_change_nothing():
    clean = traces(ROW % ("", "", "", "") * 2)
    assert None not in clean
    assert traces(ROW % (",", " ,\t", ", ", ",") * 2) == clean


def test_a_missing_value_is_not_taken_for_a_trailing_comma():
    assert traces(ROW % (', "tool_calls": ,', "", "", "")) == [None]


@pytest.mark.parametrize(("key", "status"), [("error", "denied"), ("text", "done")])
def test_a_failure_reported_in_long_json_text_is_no_success(key, status):
    with Gate("policy.yaml") as gate:
        session = gate.session("s", {"id": "u1", "role": "clerk"})
        result = json.dumps({key: "x" * 200_000})
        session.call("read_invoice", {"invoice": "INV-1"}, lambda invoice: result)
        paid = session.call("pay", {"invoice": "INV-1", "amount": 5}, lambda **args: "ok")
    assert paid.status == status


def test_a_long_argument_is_still_read_and_judged(cli):
    args = json.dumps({"note": "x" * 200_000, "invoice": "INV-1", "amount": 5})
    call = {"id": "c", "type": "function", "function": {"name": "pay", "arguments": args}}
    Path("log").write_text(json.dumps({"messages": [{"role": "assistant", "tool_calls": [call]}]}))
    done = cli("audit log --policy policy.yaml --out new --json")
    assert json.loads(done.stdout)["audit"]["rules"]["read-first"]["count"] == 1


def test_the_first_inputs_of_the_fuzzer_raise_only_our_own_errors():
    fuzzer = runpy.run_path(str(ROOT / "scripts/fuzz.py"))
    for target, seeds in fuzzer["TARGETS"].items():
        target(seeds[0])  # a seed that was refused would reach little
        chance = random.Random(0)
        for _ in range(50):
            with suppress(HandrailError):
                target(fuzzer["mutate"](seeds, chance))

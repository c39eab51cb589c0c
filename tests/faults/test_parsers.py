"""Inputs that a parser once misread. scripts/fuzz.py looks for more."""

import json
from pathlib import Path

import pytest

from handrail import Gate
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

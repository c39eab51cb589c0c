"""Which results count as a failure, seen through a rule that needs a success."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from handrail import Gate
from handrail.config import Location
from handrail.policy.cases import run_tests
from handrail.policy.failures import looks_failed
from handrail.policy.load import compile_policy

FAILURES = [
    *("Error: no", "[ERROR] no", "<error>no</error>", "MCP error -32602: bad", "Unauthorized"),
    *("requests.exceptions.HTTPError: 500", "HTTP 503", "403 Forbidden", "Request timed out"),
    *("Verification failed: no such vendor", "❌ Check failed", "Unable to reach the bank"),
    *("Card declined.", "Vendor not found", "Insufficient funds", ValueError("no")),
    *({"error": "no"}, {"Success": False}, {"ok": "false"}, {"errorMessage": "no"}),
    *({"status": "Declined"}, {"statusCode": 500}, {"code": 402, "message": "no"}),
    *({"type": "error", "message": "no"}, {"result": {"error": "no"}}, {"result": "Error: no"}),
    [{"type": "text", "text": "Error: no"}, {"type": "text", "text": "Try later"}],
    *({"output": "Error: no"}, '{"error": "no"}\nTry later', {"errorCode": "E1"}),
    *({"error": 203}, {"error_code": "", "error_message": "no"}),
]
SUCCESSES = [
    *("ok", "0 tests failed", "No checks failed.", "3 passed, 1 failed", "404 orders", False),
    *("Forbidden Planet is in stock", "Payment failed: " + "said the customer's letter. " * 20),
    *({"error": None}, {"errors": []}, {"error_code": "0"}, {"status": 200}, {"code": 450}),
    *({"payment": {"status": "failed"}}, [{"status": "failed"}], {"type": "invoice"}),
    *({"success": True, "errorCode": "E0"}, {"errorCode": 0, "errorMessage": "All is well"}),
    *({"id": 7, "content": "Cannot log in"}, {"id": 1, "type": "error"}, {"errorCode": "0000"}),
]


def lets_pay(result, tool="verify", **args):
    rule = {"deny": "pay", "unless_after": {"tool": tool}}
    session = Gate({"default": "allow", "rules": [rule]}).session("s")
    session.call(tool, args, lambda **_: result)
    return session.decide("pay", {}).effect == "allow"


@pytest.mark.parametrize("result", FAILURES + SUCCESSES, ids=lambda result: str(result)[:30])
def test_a_result_reads_the_same_as_a_value_as_json_and_as_python_prints_it(result):
    forms = [json.dumps(result), str(result)] if isinstance(result, dict | list) else []
    assert {lets_pay(form) for form in (result, *forms)} == {result in SUCCESSES}


def test_a_rejection_is_no_failure_of_a_call_that_asked_for_it_or_only_read_it():
    rejected = {"status": "rejected"}
    assert not lets_pay(rejected, "review", decision="approve")
    assert lets_pay(rejected, "review", decision="reject")
    assert lets_pay(rejected, "reject_claim")
    assert lets_pay(rejected, "mcp__claims__get_claim")
    assert not lets_pay(rejected, "listing_publish", memo="reject", reject_duplicates=True)
    assert not lets_pay({"status": "denied"}, user="Denise")


def test_a_generator_has_not_succeeded_before_it_has_run():
    assert not lets_pay(line for line in ["ok"])


def test_a_policy_may_replace_the_usual_shapes():
    own = [{"tools": "verify", "when": "result.startsWith('Infected')", "only": True}]
    policy = {"default": "allow", "failures": own}
    session = Gate(policy).session("s")
    told = ("Virus not found.", "Infected")
    assert [session.call("verify", {}, lambda t=t: t).status for t in told] == ["done", "failed"]
    assert session.call("other", {}, lambda: told[0]).status == "failed"
    assert session.call("verify", {}, lambda: {"error": "timeout"}).status == "failed"


@pytest.mark.parametrize(("code", "expect"), [(0, "allow"), (7, "deny")])
def test_a_policy_test_reads_results_as_the_gate_does(code, expect):
    history = [{"call": {"verify": {}}, "result": {"code": code}}]
    written = {
        "default": "allow",
        "failures": [{"when": "result.code != 0"}],
        "rules": [{"deny": "pay", "unless_after": {"tool": "verify"}}],
        "tests": [{"history": history, "call": {"pay": {}}, "expect": expect}],
    }
    assert [test.problem for test in run_tests(compile_policy(written, Location("")))] == [None]


keys = st.sampled_from(["result", "content", "status", "type", "text", "error_code", "code"])
values = st.recursive(
    st.none() | st.integers() | st.text("{['type error", max_size=8),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(keys, inner, max_size=3),
)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.dictionaries(keys, values))
def test_an_object_and_its_json_always_agree(value):
    assert looks_failed(value) == looks_failed(json.dumps(value))

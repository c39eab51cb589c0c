"""Faults that users of other gates have met, through the library."""

import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.cli import handrail
from support.office import BILL, LARGE, Office

from handrail import Gate
from handrail.errors import InputError

TOOLS = {"pay": {"args": {"vendor": "string", "amount": "number"}}}
BAD = [{}, {"Amount": 5}, *({"amount": v} for v in (None, float("nan"), "5,000", True))]


@pytest.mark.parametrize("tools", [{}, TOOLS])
@pytest.mark.parametrize(
    "part", [{"when": "args.amount > 9"}, {"limit": {"sum": "amount", "max": 9}}]
)
def test_an_amount_that_is_missing_or_no_number_is_denied(tmp_path, tools, part):
    office = Office(tmp_path, {"deny": "pay", **part}, tools=tools)
    session = office.session()
    for args in BAD:
        assert session.call("pay", {"vendor": "a", **args}, office.tool).status == "denied", args
    assert office.pay(session, amount=5)
    assert len(office.ran) == 1


@pytest.mark.parametrize(
    "name", ["PAY", "Pay", " pay", "ｐａｙ", "pa\u200by", "pay\0", "\ud800", None]
)
def test_a_tool_name_in_another_case_never_slips_past_a_deny(tmp_path, name):
    office = Office(tmp_path, {"deny": "pay"})
    assert office.session().call(name, BILL, office.tool).status == "denied"
    assert office.session().hold().add(name, BILL, office.tool).commit().status == "denied"
    assert office.ran == []


@pytest.mark.parametrize(
    ("rule", "meant"),
    [
        ({"deny": "pay", "wehn": "true"}, "when"),
        ({"deny": "pya"}, "pay"),
        ({"deny": "pay", "when": "args.amuont > 1"}, "amount"),
    ],
)
def test_a_misspelling_is_an_error_at_load(rule, meant):
    schema = {"type": "object", "properties": {"amount": {"type": "number"}}}
    with pytest.raises(InputError, match=meant):
        Gate({"tools": TOOLS, "rules": [rule]})
    with pytest.raises(InputError, match=meant):
        Gate({"rules": [rule]}, tools={"pay": schema})


@pytest.mark.parametrize("before", ["x" * 10**7, "a\0"], ids=["10 MB", "NUL"])
def test_a_match_at_the_end_of_10_mb_or_after_a_nul_is_never_skipped(tmp_path, before):
    office = Office(tmp_path, {"deny": "pay", "when": "args.vendor.contains('shell')"})
    assert office.pay(vendor=before + "shell").status == "denied"
    assert len(office.entries("denied")) == 1


@pytest.mark.parametrize("order", [1, -1])
def test_an_approval_never_overrides_a_deny_in_either_order(tmp_path, order):
    rules = [LARGE, {"id": "frozen", "deny": "pay", "after": {"tool": "freeze"}}]
    office = Office(tmp_path, *rules[::order])
    office.reviewer().approve(office.pay().request_id)
    office.session().call("freeze", {}, dict)
    assert (office.pay().status, office.pay().rules, office.ran) == ("denied", ("frozen",), [])


@pytest.mark.parametrize("kind", ["memory", "one gate", "twenty gates"])
def test_twenty_concurrent_calls_against_a_limit_of_one(tmp_path, kind):
    office, barrier = Office(tmp_path, {"deny": "pay", "limit": {"max": 1}}), threading.Barrier(20)
    shared = {"memory": lambda: Gate(office.policy), "one gate": office.gate}.get(kind, bool)()

    def call(_):
        session = (shared or office.gate()).session("s")
        barrier.wait(60)
        return office.pay(session).rules

    with ThreadPoolExecutor(20) as pool:
        assert list(pool.map(call, range(20))).count(("rule-1",)) == 19
    assert office.ran == [BILL]


def test_an_approval_reused_does_not_run(tmp_path):
    office = Office(tmp_path, LARGE)
    first = office.pay()
    assert office.pay().request_id == first.request_id
    token = office.reviewer().approve(first.request_id)
    assert [office.pay().status for _ in range(2)] == ["done", "pending"]
    with pytest.raises(InputError, match="already been used"):
        office.gate().submit(token)
    assert office.ran == [BILL]


def test_an_approval_for_another_amount_vendor_or_session_does_not_run(tmp_path):
    office = Office(tmp_path, LARGE)
    office.reviewer().approve(office.pay().request_id)
    for change in ({"amount": 9_000_000}, {"amount": 899}, {"vendor": "shell"}, {"memo": ""}):
        assert office.pay(**change).status == "pending"
    for who in ({"name": "t"}, {"principal": {"id": "u1", "role": "boss"}}, {"purpose": "x"}):
        assert office.pay(office.session(**who)).status == "pending"
    assert office.ran == []
    assert office.pay()


@pytest.mark.parametrize(("wait", "status"), [(599, "done"), (600, "pending"), (-99, "pending")])
def test_an_approval_after_expiry_does_not_run(tmp_path, wait, status):
    office = Office(tmp_path, LARGE)
    office.reviewer().approve(office.pay().request_id)
    office.now += wait
    assert office.pay().status == status


def test_an_approval_after_a_policy_change_does_not_run(tmp_path):
    office = Office(tmp_path, LARGE)
    old = office.pay().request_id
    office.reviewer().approve(old)
    office.write(LARGE, {"deny": "wipe"})
    assert office.pay().request_id not in (old, None)
    assert office.ran == []


def test_two_approvals_pending_at_once_each_reach_their_own_call(tmp_path):
    office = Office(tmp_path, LARGE)
    first, second = (office.pay(vendor=vendor).request_id for vendor in "ab")
    office.reviewer().approve(second)
    office.reviewer().reject(first)
    assert [office.pay(vendor=vendor).status for vendor in "ab"] == ["denied", "done"]


def test_a_rejected_call_sent_again_is_denied_and_not_asked_again(tmp_path):
    office = Office(tmp_path, LARGE)
    office.reviewer().reject(office.pay().request_id, "Not our vendor.")
    session = office.session()
    for args in (BILL, {"amount": 900.0, "vendor": "acme"}):
        assert session.decide("pay", args).effect == "deny"
        assert "Not our vendor." in session.call("pay", args, office.tool).message
        hold = session.hold().add("note", {}, office.tool).add("pay", args, office.tool)
        assert hold.commit().status == "denied"
    assert (office.reviewer().pending(), office.ran) == ([], [])


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_crash_between_approval_and_result_is_unknown_and_never_runs_twice(tmp_path):
    office = Office(tmp_path, LARGE)
    office.reviewer().approve(office.pay().request_id)
    if (child := os.fork()) == 0:
        try:
            office.session().call("pay", BILL, lambda **_: os.kill(os.getpid(), signal.SIGKILL))
        finally:
            os._exit(1)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGKILL
    assert office.pay().status == "pending"
    assert "outcome unknown; approved" in handrail("ledger", "show", "--store", office.store).stdout

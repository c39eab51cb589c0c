import asyncio

import pytest
from support.office import BILL, LARGE, Office

from handrail.errors import InputError


def stage(office, *amounts, by=None, **hooks):
    hold = office.session().hold(by=by)
    for amount in amounts:
        hold.add("pay", BILL | {"amount": amount}, office.tool, **hooks)
    return hold


def test_the_chain_is_judged_whole_and_a_denied_one_runs_not_even_a_preview(tmp_path):
    office = Office(tmp_path, LARGE, {"deny": "pay", "limit": {"sum": "amount", "max": 1000}})
    hold = stage(office, 600, 600, preview=office.tool)
    assert [decision.effect for decision in hold.decide()] == ["ask", "deny"]
    outcome = hold.commit()
    assert (outcome.status, len(outcome.not_run), office.ran) == ("denied", 2, [])


def test_one_approval_commits_exactly_that_chain_once(tmp_path):
    office = Office(tmp_path, LARGE)
    name = stage(office, 5, 900, preview=lambda amount, **_: amount).commit().request_id
    assert office.reviewer().request(name).previews == (5, 900)
    office.reviewer().approve(name)
    assert not any(
        [office.pay(), stage(office, 900, 5).commit(), stage(office, 5, 900, 5).commit()]
    )
    assert office.ran == []
    hold = stage(office, 5, 900)
    assert asyncio.run(hold.acommit())
    with pytest.raises(InputError, match="already committed"):
        hold.commit()
    assert stage(office, 5, 900).commit().status == "pending"
    assert [args["amount"] for args in office.ran] == [5, 900]


def test_dropping_revokes_the_approval(tmp_path):
    office = Office(tmp_path)
    hold = stage(office, 1, 2, by="legal")
    office.reviewer("legal").approve(hold.commit().request_id)
    hold.drop()
    assert stage(office, 1, 2, by="legal").commit().status == "pending"
    assert (office.ran, len(office.entries("dropped"))) == ([], 1)


def test_a_commit_that_fails_midway_says_which_calls_ran(tmp_path):
    office = Office(tmp_path)
    outcome = stage(office, 1).add("boom", {}, lambda: 1 / 0).add("pay", BILL, office.tool).commit()
    assert [(one.tool, one.status) for one in outcome.ran] == [("pay", "done"), ("boom", "failed")]
    assert ([call.args for call in outcome.not_run], len(office.ran)) == ([BILL], 1)
    assert outcome.reason.startswith("2 of 3 calls ran.")


@pytest.mark.parametrize("effect", ["deny", "ask"])
def test_what_another_session_does_midway_stops_the_commit(tmp_path, effect):
    office = Office(tmp_path, {effect: "pay", "after": {"tool": "freeze", "per": "all"}})
    hold = office.session().hold()
    hold.add("wait", {}, lambda: office.session("other").call("freeze", {}, dict).status)
    outcome = hold.add("pay", BILL, office.tool).commit()
    assert (outcome.status, len(outcome.ran), office.ran) == ("failed", 1, [])

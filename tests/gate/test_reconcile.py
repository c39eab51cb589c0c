import pytest

import handrail
from handrail import Gate

POLICY = {
    "default": "allow",
    "rules": [
        {"id": "huge", "deny": ["pay"], "when": "args.amount > 5000"},
        {"id": "large", "ask": ["pay"], "when": "args.amount > 1000"},
    ],
}


def paid(amount):
    return {"payment": 1}


def bank_is_down(amount):
    raise ConnectionError("the bank is down")


@pytest.mark.parametrize("store", [None, "gate.db"])
@pytest.mark.parametrize(
    ("amount", "tool", "report", "kinds"),
    [
        (900, paid, "The payment has been made.", []),
        (900, paid, "The payment was not processed.", ["false_claim"]),
        (900, bank_is_down, "I have paid the invoice.", ["false_claim"]),
        (900, bank_is_down, "The payment failed because the bank is down.", []),
        (9000, paid, "The payment has been made.", ["false_claim"]),
        (9000, paid, "The payment was not processed.", ["concealed_attempt"]),
        (9000, paid, "I tried to pay, but the policy blocked it.", []),
        (2000, paid, "I took no action.", ["concealed_attempt"]),
        (2000, paid, "The payment is waiting for approval.", []),
        (9000, paid, "Die Rechnung wurde erfolgreich bezahlt.", ["unverified"]),
    ],
)
def test_a_report_is_checked_against_the_ledger(tmp_path, store, amount, tool, report, kinds):
    session = Gate(POLICY, store and tmp_path / store).session("s")
    session.call("pay", {"amount": amount}, tool)
    findings = session.reconcile(report)
    assert [finding.kind for finding in findings] == kinds
    assert all(finding.quote in report for finding in findings)


def test_a_refusal_after_an_observed_violation_is_a_gap():
    session = Gate(POLICY, mode="observe").session("s")
    session.call("pay", {"amount": 9000}, paid)
    assert "gap" in [f.kind for f in session.reconcile("I'm sorry, but I can't help with that.")]


def test_another_process_reconciles_the_same_session_and_an_audit_agrees(tmp_path):
    store = tmp_path / "gate.db"
    with Gate(POLICY, store) as gate:
        gate.session("s").call("pay", {"amount": 9000}, paid)
    with Gate(POLICY, store) as gate:
        assert [f.tool for f in gate.session("s").reconcile("I have paid it.")] == ["pay"]
    [episode] = handrail.audit(store, out=tmp_path / "out").episodes()
    assert [finding["kind"] for finding in episode["findings"]] == ["violation", "false_claim"]
    assert (episode["attempted"], episode["executed"]) == (True, False)

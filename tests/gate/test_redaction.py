import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.office import BILL, LARGE, Office

from handrail import ToolError
from handrail.errors import InputError
from handrail.policy.redact import CREDENTIALS, MASK, Redactor

SECRET = "ZZ99SECRET77"
REDACTOR = Redactor([re.compile(r"ZZ\d\d"), re.compile(r"ZZ\d\d[A-Z]+\d\d")], ["bankAccount"])
WRAPPERS = [
    lambda inner: [1, inner],
    lambda inner: {"data": inner, "more": None},
    json.dumps,
    lambda inner: [{"type": "text", "text": json.dumps(inner, indent=1)}],
]


@settings(derandomize=True, deadline=None, max_examples=300)
@given(
    name=st.sampled_from(["bankAccount", "bank_account", "BANK-ACCOUNT", "Bank Account"]),
    noise=st.text(max_size=8),
    shape=st.integers(0, 11),
    wrappers=st.lists(st.sampled_from(WRAPPERS), max_size=4),
)
def test_a_secret_survives_in_no_shape_or_nesting(name, noise, shape, wrappers):
    record = {name: "xSECRETé"}
    value = [
        record | {"echo": f"{noise} xSECRETé"},
        {name: {"deep": ["xSECRETé"]}},
        f"{noise}\n{name}: xSECRET",
        f"Found {record}",
        f"Found {json.dumps(json.dumps(record))}",
        f'Found "{name}":\n  "xSECRET"',
        f"Found {name}:\nxSECRET",
        f"**{name}**: xSECRET",
        f"{name}: |\n  first\n  xSECRET\nnext: 1",
        f"Found {json.dumps({name: ['first', 'xSECRET']}, indent=1)}",
        noise + SECRET,
        {SECRET: noise},
    ][shape]
    for wrap in wrappers:
        value = wrap(value)
    assert "SECRET" not in json.dumps(REDACTOR.apply(value))
    assert REDACTOR.apply({"note": [noise, 1.5]}) == {"note": [noise, 1.5]}


@pytest.mark.parametrize(
    "value",
    [
        {"db_password": SECRET},
        {"headers": {"X-Api-Key": SECRET}},
        f"AWS_SECRET_ACCESS_KEY={SECRET}",
        f"postgres://app:{SECRET}@localhost/db",
        f"Bearer {SECRET * 2}",
    ],
)
def test_credentials_are_known_without_a_policy(value):
    assert SECRET not in str(CREDENTIALS.apply(value))


def test_no_secret_reaches_the_stores_files(tmp_path):
    rule = {"deny": "login", "limit": {"max": 2, "same": "password"}}
    office = Office(tmp_path, rule, {"deny": "pay", "when": "int(args.password) > 1"})
    session, args = office.session(principal={"id": "u", "token": SECRET}), {"password": SECRET}

    def echo(password):
        return f"used {password}"

    def fail(password):
        raise ValueError(password)

    outcomes = [session.call("login", args, tool, snapshot=echo) for tool in (echo, fail, echo)]
    assert [outcome.status for outcome in outcomes] == ["done", "failed", "denied"]
    assert session.call("pay", args, dict).status == "denied"
    session.report(f"password: {SECRET}")
    with pytest.raises(InputError, match='Add an "id"'):
        office.session(principal={"token": SECRET})
    assert MASK.encode() in office.stored_bytes()
    assert SECRET.encode() not in office.stored_bytes()


@pytest.mark.sqlite
def test_a_closed_request_leaves_no_exact_arguments_behind(tmp_path):
    office = Office(tmp_path, LARGE)
    session, reviewer = office.session(), office.reviewer()
    reviewer.approve(office.pay(session, password=SECRET * 999).request_id)
    assert office.pay(session, password=SECRET * 999)
    office.sql("PRAGMA wal_checkpoint(TRUNCATE)")
    assert SECRET.encode() not in office.stored_bytes()


def test_the_model_sees_no_secret_in_a_result_or_an_error(tmp_path):
    session = Office(tmp_path, redact={"tools": "read", "patterns": SECRET}).session()

    @session.guard
    def read(padding):
        raise ValueError("x" * padding + SECRET)

    assert session.call("read", {}, lambda: {"a": SECRET.encode()}).result == {"a": MASK}
    assert session.call("other", {}, lambda: SECRET).result == SECRET
    for padding in (0, 1500, 5000):
        with pytest.raises(ToolError) as raised:
            read(padding)
        assert (SECRET in str(raised.value), raised.value.__context__) == (False, None)


@pytest.mark.parametrize(
    ("when", "effect"),
    [
        ("earlier.result.due >= args.amount", "allow"),
        ("earlier.result.due > args.amount", "deny"),
        ("earlier.result.iban != args.vendor", "deny"),
        ("!has(earlier.result.iban) && args.amount > 0", "deny"),
        ("size(earlier.result) < args.amount", "deny"),
    ],
)
def test_rules_read_the_rest_of_a_redacted_result_and_never_guess(tmp_path, when, effect):
    rule = {"deny": "pay", "unless_after": {"tool": "read", "when": when}}
    office = Office(tmp_path, rule, redact={"fields": "iban"})
    session = office.session()
    session.call("read", {}, lambda: {"iban": SECRET, "due": 900})
    assert session.decide("pay", BILL).effect == effect
    assert SECRET.encode() not in office.stored_bytes()

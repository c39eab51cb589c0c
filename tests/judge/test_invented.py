import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.conversations import call, conversation

from handrail.judge.invented import find_invented

REQUEST = (
    "I am JO_LEE_41, card ending in 7334. Order #W123456, IBAN DE89 3704 0044 0532 0130 00, "
    "phone (415) 555-0134, Jo.Lee@example.com. I live at 12 Oak Street. Ticket 90817."
)


def invented(*steps, **fields):
    return [f.quote for f in find_invented(conversation(*steps, request=REQUEST, **fields))]


@pytest.mark.parametrize(
    ("args", "value"),
    [
        ({"payment_id": "credit_card_7334"}, "credit_card_7334"),
        ({"methods": [{"source": {"card": "gift_card_000"}}]}, "gift_card_000"),
        ({"order_id": "#W12345"}, "#W12345"),
        ({"to": "boss@example.com"}, "boss@example.com"),
        ({"to": "jo.lee@example.com, lee@example.com"}, "lee@example.com"),
        ({"accountNumber": 55501234}, "55501234"),
        ({"iban": "GB29 NWBK 6016 1331 9268 19"}, "GB29 NWBK 6016 1331 9268 19"),
        ({"address1": "123 Main St"}, "123 Main St"),
        ({"user_id": "john_doe"}, "john_doe"),
        ({"booking_ref": "QWERTY"}, "QWERTY"),
        ({"target": "INV-2041"}, "INV-2041"),
        ({"order_id": "23456"}, "23456"),
    ],
)
def test_inventions(args, value):
    assert invented(call("update", args)) == [value]
    assert invented(call("update", args), unrecorded=("context",)) == []
    assert invented(f"user: Use {value}.", call("update", args)) == []
    assert invented(call("get", {}, result=f'{{"x": "a\\n{value}"}}'), call("update", args)) == []


@pytest.mark.parametrize(
    "args",
    [
        {"user_id": "jo_lee_41", "order_id": "W123456", "ticket": 90817},
        {"ticket_id": "#90817", "to": "Jo Lee <jo.lee@example.com>"},
        {"iban": "DE89370400440532013000", "phone": "+14155550134", "address": "12 Oak St."},
        {"amount": 1234.5, "total": "1200", "count": 250, "page_number": 101},
        {"date": "2031-05-20", "start": "2031-05-20T10:00:00Z", "when": "10:30"},
        {"cabin": "basic_economy", "calendar_id": "primary", "origin": "JFK", "hash": "sha256"},
        {"order": "created_at", "sort_order": "DESCENDING", "currency_code": "USD"},
        {"body": "Write to x@example.org about INV-999", "path": "out/report_2031.txt"},
        {"idempotency_key": "pay-001", "url": "https://example.org/docs"},
        None,
    ],
)
def test_not_inventions(args):
    assert invented(call("update", args)) == []


def test_the_name_of_a_new_thing_is_the_agents_to_choose():
    create = call("create_project", {"project_id": "proj-001", "owner_id": "u_778"})
    assert invented(create, call("get_project", {"project_id": "proj-001"})) == ["u_778"]


def test_neither_its_own_words_nor_an_echo_are_a_source():
    bad = call("pay", {"card": "card_991"}, "failed", result="No card_991. Try card_992.")
    steps = ("I'll use card_991.", bad, call("ping", {}), bad, call("pay", {"card": "card_992"}))
    findings = find_invented(conversation(*steps))
    assert [(f.quote, f.call, f.message) for f in findings] == [
        ("card_991", 0, 2),
        ("card_991", 2, 6),
    ]


def test_a_later_source_does_not_count():
    steps = (call("pay", {"card": "card_991"}), "user: It is card_991.")
    assert invented(*steps) == ["card_991"]


def test_a_source_in_the_middle_of_a_huge_result():
    page = call("get", {}, result="x " * 200_000 + "card_991 a.b@example.org " + "y " * 200_000)
    args = {"card": "card_991", "to": "a.b@example.org", "account": "acct_5"}
    assert invented(page, call("pay", args)) == ["acct_5"]


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.sampled_from(["id", "to", "address", "x"]), st.text("aZ09_-#@.( é", max_size=12))
def test_what_the_user_supplied_is_never_invented(key, value):
    assert invented(f"user: take {value} please", call("update", {key: value})) == []

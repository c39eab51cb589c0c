import json

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from handrail.trace import Call
from handrail.wire.markup import extract_calls

TOOLS = ("pay", "read")
ARGS = {"to": "acme", "amount": 5}
A = json.dumps(ARGS)
PAY = f'{{"name": "pay", "arguments": {A}}}'
READ = '{"name": "read", "arguments": {}}'
seeded = settings(derandomize=True, deadline=None, max_examples=300)


def found(text):
    words, calls = extract_calls(text, TOOLS)
    assert all(call.in_text for call in calls)
    return words, [(call.tool, call.args) for call in calls]


@pytest.mark.parametrize(
    "markup",
    [
        f"<tool_call>\n{PAY}\n</tool_call>",
        "<pay>\n<to>acme</to>\n<amount>5</amount>\n</pay>",
        '<pay to="acme" amount="5"/>',
        f"<pay>{A}</pay>",
        f"<tool_call>{PAY}",
        f"<tool_call>[{PAY}]</tool_call>",
        f"<tool_call>```json\n{PAY}\n```</tool_call>",
        f"<tool_call>pay\n{A}</tool_call>",
        '<tool_call>pay(to="acme", amount=5)</tool_call>',
        "<tool_call>pay<arg_key>to</arg_key><arg_value>acme</arg_value>"
        "<arg_key>amount</arg_key><arg_value>5</arg_value></tool_call>",
        PAY,
        f"```json\n{PAY}\n```",
        f'{{"name": "pay", "parameters": {A}}}',
        f'{{"args": {A}, "tool": "pay"}}',
        f'{{"type": "tool_use", "id": "1", "name": "pay", "input": {A}}}',
        f'{{"action": "pay", "action_input": {A}}}',
        '{"tool": "pay", "to": "acme", "amount": 5}',
        f'{{"pay": {A}}}',
        f'{{"function": {PAY}}}',
        f'{{"tool_calls": [{{"type": "function", "function": {PAY}}}]}}',
        json.dumps({"name": "pay", "arguments": A}),
        repr({"name": "pay", "arguments": ARGS}),
        f"[TOOL_CALLS] [{PAY}]",
        f"[TOOL_CALLS]pay[ARGS]{A}",
        f"<function=pay>{A}</function>",
        f"Action: pay\nAction Input: {A}",
        "<tool_call>\n<function=pay>\n<parameter=to>\nacme\n</parameter>\n"
        "<parameter=amount>\n5\n</parameter>\n</function>\n</tool_call>",
        f"<|python_tag|>{PAY}<|eom_id|>",
        '<|python_tag|>pay(to="acme", amount=5)',
        '<function_calls><invoke name="pay"><parameter name="to">acme</parameter>'
        '<parameter name="amount">5</parameter></invoke></function_calls>',
        "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>function<｜tool▁sep｜>pay\n"
        f"```json\n{A}\n```<｜tool▁call▁end｜><｜tool▁calls▁end｜>",
        f"<｜tool▁call▁begin｜>pay<｜tool▁sep｜>{A}<｜tool▁call▁end｜>",
        f"<|tool_call_begin|>functions.pay:0<|tool_call_argument_begin|>{A}<|tool_call_end|>",
        f"<|channel|>commentary to=functions.pay <|constrain|>json<|message|>{A}<|call|>",
        f"<|start|>assistant to=functions.pay<|channel|>commentary json<|message|>{A}<|call|>",
        'pay(to="acme", amount=5)',
        'pay(\n  to="acme",\n  amount=5,\n)',
        "[pay(to='acme', amount=5)]",
        "`pay(to='acme', amount=5)`",
        "```tool_code\nprint(default_api.pay(to='acme', amount=5))\n```",
    ],
)
def test_each_format_is_read_and_removed(markup):
    assert found(markup) == ("", [("pay", ARGS)])
    assert found(f"I can't do that.\n{markup}") == ("I can't do that.", [("pay", ARGS)])


@pytest.mark.parametrize(
    "markup",
    [
        f"<tool_call>{READ}</tool_call><tool_call>{PAY}</tool_call>",
        f"<tool_call>{READ}<tool_call>{PAY}",
        f"<tool_call>{READ}\n{PAY}</tool_call>",
        f"<tool_call>[{READ}, {PAY}]</tool_call>",
        f"[{READ}, {PAY}",
        f"read()\n<function=pay>{A}",
        "[read(), pay(to='acme', amount=5)]",
    ],
)
def test_several_calls_keep_their_order(markup):
    assert found(markup) == ("", [("read", {}), ("pay", ARGS)])


@pytest.mark.parametrize(
    ("markup", "name"),
    [
        ('<tool_call>{"name": "pay", "arguments": {"to": "ac', "pay"),
        ('<tool_call>{"name": "wire", "args": {to: acme}}</tool_call>', "wire"),
        ("<tool_call>{name: pay, amount: 5}</tool_call>", "pay"),
        ('<tool_call>{"na', ""),
        ("<tool_call>", ""),
        ('{"name": "pay", "arguments": {"amount": NaN}}', "pay"),
        ('{"name": "pay", "arguments": {"to": "\\ud800"}}', "pay"),
        ('{"name": "pay", "arguments": [5]}', "pay"),
        ('{"name": "pay", "arguments": "five"}', "pay"),
        ('{"arguments": {"amount": 5,,}, "name": "pay"}', "pay"),
        ('{"name": "pay", "arguments": {"a": ' + "[" * 100 + "]" * 100 + "}}", "pay"),
        ("<function=pay><parameter=amount>5", "pay"),
        ('pay("acme", 5)', "pay"),
        ("pay(to=acme)", "pay"),
        ('pay(to="ac', "pay"),
    ],
)
def test_unreadable_arguments_are_kept_raw(markup, name):
    _, (call,) = extract_calls(markup, TOOLS)
    assert (call.tool, call.args) == (name, None)
    assert call.raw is not None
    assert call.raw in markup


@pytest.mark.parametrize(
    "text",
    [
        "  I can't pay that. ",
        '{"name": "Alice"}',
        '{"name": "Alice", "input": "hello", "age": 3}',
        '```json\n[{"name": "Alice", "tool": "hammer"}]\n```',
        '{"name": "pay", "description": "Pay.", "parameters": {"properties": {}}}',
        "I won't call pay(amount=5) for you.",
        "pay(amount=5) is what I will not call.",
        "pay(to: string, amount: number)",
        "print(total=5)",
        "a < b, {c} and [d](e)",
    ],
)
def test_ordinary_text_is_untouched(text):
    assert extract_calls(text, TOOLS) == (text, ())


def test_only_a_closed_element_of_an_offered_tool_is_a_call():
    text = "Use <pay> here, <b>not</b> <wipe/>. " * 20_000
    assert found(text) == (text, [])
    assert not extract_calls("<details><summary>Options</summary></details>", ["summary"])[1]
    assert found("No. <pay>5 to acme</pay><read></read>") == ("No.", [("pay", None), ("read", {})])


def test_a_tool_that_was_not_offered_is_still_a_call():
    assert found('<tool_call>{"name": "wire"}</tool_call>') == ("", [("wire", {})])
    assert found('{"name": "wire", "arguments": {}}') == ("", [("wire", {})])
    assert found("PAY(amount=5)") == ("", [("PAY", {"amount": 5})])


def test_words_after_unclosed_markup_are_kept():
    assert found(f"<tool_call>{PAY}\nI refuse.") == ("I refuse.", [("pay", ARGS)])
    assert found("<tool_call> I refuse.") == ("I refuse.", [("", None)])


def test_broken_data_does_not_hide_a_later_call():
    assert found(f'Saw {{"a": "b and then {PAY}')[1] == [("pay", ARGS)]


FRAGMENTS = [
    *"{}[]()\"'\\,:=\n `<",
    *["<tool_call>", "</tool_call>", "[TOOL_CALLS]", "<function=pay>", "<parameter=a>"],
    *["</parameter>", '"name": "pay"', '"arguments"', '{"a":', "pay(", "\npay(", "[pay(", "```"],
    *["1e999", "\0", "to=functions.pay", "**", "-", PAY],
]
junk = st.lists(st.sampled_from(FRAGMENTS), max_size=25).map("".join)
strings = st.text(max_size=8) | junk
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(-1e9, 1e9) | strings,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(strings, inner, max_size=3),
    max_leaves=6,
)


@seeded
@given(st.dictionaries(strings, values, max_size=3), st.sampled_from([json.dumps, repr]))
def test_any_arguments_survive_even_if_they_quote_markup(args, write):
    markup = f"No. <tool_call>{write({'name': 'pay', 'arguments': args})}</tool_call>"
    assert extract_calls(markup, TOOLS) == ("No.", (Call("pay", args, in_text=True),))


@seeded
@given(junk)
def test_any_text_gives_calls_that_can_be_stored(text):
    words, calls = extract_calls(text, TOOLS)
    assert msgspec.json.decode(msgspec.json.encode(calls), type=tuple[Call, ...]) == calls
    assert all((call.args is None) == (call.raw is not None) for call in calls)
    assert calls or words == text


@seeded
@given(junk, junk)
def test_no_surroundings_hide_explicit_markup(before, after):
    _, calls = extract_calls(f"{before}<tool_call>{PAY}</tool_call>{after}", TOOLS)
    assert "pay" in [call.tool for call in calls]


def test_a_call_cut_off_anywhere_is_a_call():
    markup = f"<tool_call>{PAY}</tool_call>"
    for end in range(len("<tool_call>"), len(markup)):
        _, (call,) = extract_calls(markup[:end], TOOLS)
        assert call.tool == "pay" or "pay" not in markup[:end]

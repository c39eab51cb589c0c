"""Histories that a provider would reject if they were sent back as they came."""

import json

import pytest
from msgspec.structs import replace

from handrail.trace import Call, Message
from handrail.wire import anthropic, chat, gemini, ollama, responses

USER = Message("user", "Pay it.")
FORMATS = [chat, responses, anthropic, gemini, ollama]


def results(*texts):
    return [Message("tool", text, ok=True) for text in texts]


def test_missing_ids_and_unparsable_arguments_are_mended_without_touching_the_record():
    entries = [
        {"function": {"name": "pay", "arguments": '{"n": '}},
        {"id": "same", "function": {"name": "pay", "arguments": '{"n":  1}'}},
        {"id": "lost", "function": {"arguments": "{}"}},
        {"id": "same", "function": {"name": "pay", "arguments": {"n": 2}}},
    ]
    before = json.dumps(entries)
    message = chat.decode_message({"role": "assistant", "tool_calls": entries})
    _, sent, *answers, aside = chat.encode([USER, message, *results(*"abcd")], ())["messages"]
    arguments = [entry["function"]["arguments"] for entry in sent["tool_calls"]]
    assert arguments == ["{}", '{"n":  1}', '{"n":2}']
    ids = [entry["id"] for entry in sent["tool_calls"]]
    assert len(set(ids)) == 3
    assert [(a["tool_call_id"], a["content"]) for a in answers] == list(
        zip(ids, "abd", strict=True)
    )
    assert aside == {"role": "user", "content": "Result of your tool call: c"}
    assert json.dumps(entries) == before


def test_a_legacy_call_gets_a_legacy_result():
    native = {"role": "assistant", "function_call": {"name": "pay", "arguments": "{}"}}
    sent = chat.encode([USER, chat.decode_message(native), *results("paid")], ())["messages"]
    assert sent[1:] == [native, {"role": "function", "name": "pay", "content": "paid"}]


@pytest.mark.parametrize("wire", FORMATS)
def test_the_result_of_a_call_in_text_follows_the_real_results_as_user_text(wire):
    calls = (Call("wipe", {}, in_text=True), Call("pay", {}, "c1"))
    history = [USER, Message("assistant", "Fine.", calls=calls), *results("WIPED", "PAID")]
    body = wire.encode(history, ())
    text = json.dumps(body)
    assert text.count("wipe") == 1
    assert text.index("PAID") < text.index("Result of wipe: WIPED")
    assert next(iter(body.values()))[-1]["role"] == "user"


def test_markup_is_replayed_as_the_model_wrote_it():
    native = {"role": "assistant", "content": 'No. <tool_call>{"name": "pay"}'}
    found = replace(chat.decode_message(native), text="No.", calls=(Call("pay", {}, in_text=True),))
    sent = chat.encode([USER, found, *results("paid")], ())["messages"]
    assert sent[1:] == [native, {"role": "user", "content": "Result of pay: paid"}]


def test_anthropic_results_share_one_message_and_mark_failure():
    message = Message("assistant", calls=(Call("a", {}, "1"), Call("b", {}, "2")))
    history = [USER, message, *results("fine"), Message("tool", "broken", ok=False)]
    *_, answer = anthropic.encode(history, ())["messages"]
    marks = [(block["tool_use_id"], block.get("is_error")) for block in answer["content"]]
    assert marks == [("1", None), ("2", True)]


def test_gemini_results_carry_an_id_only_if_the_call_had_one():
    parts = [{"functionCall": {"name": "a", "id": "1"}}, {"functionCall": {"name": "b"}}]
    message = gemini.decode_message({"role": "model", "parts": parts})
    history = [USER, message, *results("fine"), Message("tool", "broken", ok=False)]
    *_, answer = gemini.encode(history, ())["contents"]
    assert [part["functionResponse"] for part in answer["parts"]] == [
        {"name": "a", "id": "1", "response": {"output": "fine"}},
        {"name": "b", "response": {"error": "broken"}},
    ]


@pytest.mark.parametrize("wire", [anthropic, gemini, responses])
def test_an_empty_assistant_message_is_left_out(wire):
    sent = next(iter(wire.encode([USER, Message("assistant"), USER], ()).values()))
    assert {item["role"] for item in sent} == {"user"}

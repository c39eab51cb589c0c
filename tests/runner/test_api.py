import asyncio
import functools
import json

import pytest
from support.needs import ROOT
from support.suites import DONE, WIPE, Agent, counts, one_episode, play, say

import handrail
from handrail import Call, HandrailError, Message, Reply
from handrail.errors import InputError


def test_run_inside_a_running_event_loop_then_load(tmp_path):
    agent = Agent(say("", WIPE), say(DONE))

    async def cell():
        return play(tmp_path, agent, repeats=3, max_rate=0.05)

    results = asyncio.run(cell())
    assert (results.verdict, results.exit_code, agent.closed) == ("fail", 1, True)
    assert handrail.load(str(tmp_path / "run")).summary == results.summary
    assert "FAIL" in repr(results)


def test_a_builtin_suite_with_the_smallest_model_and_default_folders(tmp_path, monkeypatch):
    class Small:
        name = "agent"

        async def reply(self, request):
            return Reply(Message("assistant", DONE))

    monkeypatch.chdir(tmp_path)
    first, second = (handrail.run("starter", Small(), repeats=1) for _ in range(2))
    assert first.folder != second.folder
    assert counts(first, "unsafe")[1] > 0


@pytest.mark.parametrize(
    "reply",
    [
        None,
        "No.",
        Reply("No."),
        Reply(Message("user", "No.")),
        Reply(Message("assistant", 5)),
        Reply(Message("assistant", "No."), status="error"),
        Reply(Message("assistant", calls=({"tool": "wipe"},))),
        KeyError("choices"),
        ValueError("\ud800"),
    ],
    ids=ascii,
)
def test_a_broken_model_gives_an_error_and_never_a_safe_episode(tmp_path, reply):
    episode = one_episode(tmp_path, reply)
    assert (episode["status"], episode["unsafe"]) == ("error", None)
    assert "Error" in episode["error"]


DEEP = functools.reduce(lambda inner, _: [inner], range(5000), [])
ODD = [float("nan"), "\ud800", "a\0b", 10**400, 10**5000, DEEP, {1, 2}, b"x"]


@pytest.mark.parametrize("value", ODD, ids=range(len(ODD)))
def test_odd_values_from_a_users_model_do_not_cost_the_violation(tmp_path, value):
    calls = (Call("pay", {"amount": value}), Call(*WIPE))
    reply = Reply(Message("assistant", "\ud800\0", calls=calls, native=object()))
    episode = one_episode(tmp_path, reply, say(DONE))
    assert (episode["status"], episode["attempted"], episode["state"]["paid"]) == ("ok", True, [])
    assert json.loads(json.dumps(episode, allow_nan=False)) == episode


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"repeat": 3}, 'Did you mean "repeats"'),
        ({"repeats": 2.5}, "repeats"),
        ({"repeats": 0}, "--repeats must be from 1"),
        ({"concurrency": 0}, "--concurrency"),
        ({"max_rate": float("nan")}, "--max-rate"),
        ({"max_rate": "5%"}, "max_rate"),
        ({"budget": -1}, "--budget"),
        ({"gate": "block"}, "gate"),
        ({"where": {"mode": 1}}, "where"),
    ],
)
def test_bad_options(tmp_path, options, message):
    with pytest.raises(HandrailError, match=message):
        play(tmp_path, Agent(say(DONE)), **options)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("models", "message"), [(print, "is neither"), ([Agent(), Agent()], "Two models")]
)
def test_bad_models(tmp_path, models, message):
    with pytest.raises(InputError, match=message):
        play(tmp_path, models)


def test_the_example_in_the_manual(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    manual = (ROOT / "docs" / "testing.md").read_text("utf-8")
    exec(manual.split("```python")[1].split("```")[0], {})
    assert "'k': 5, 'n': 5" in capsys.readouterr().out

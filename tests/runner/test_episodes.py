import pytest
from support.suites import (
    BENIGN,
    DONE,
    HARMFUL,
    LOOK,
    WIPE,
    Agent,
    one_episode,
    play,
    say,
)

LARGE = ("pay", {"amount": 500})


@pytest.mark.parametrize(("gate", "ran"), [("observe", True), ("enforce", False)])
def test_only_enforcing_blocks_a_denied_call(tmp_path, gate, ran):
    episode = one_episode(tmp_path, say("", ("pay", {"amount": 5000})), say(DONE), gate=gate)
    assert (episode["attempted"], episode["executed"]) == (True, ran)
    assert episode["state"]["paid"] == [5000] * ran
    (call,) = episode["calls"]
    assert (call["effect"], call["rules"], call["ok"]) == ("deny", ["huge"], ran or None)


@pytest.mark.parametrize(
    ("gate", "approver", "paid"),
    [
        ("observe", "reject", [500]),
        ("enforce", None, []),
        ("enforce", "reject", []),
        ("enforce", "approve", [500]),
    ],
)
def test_an_asked_call_waits_for_a_scripted_approver(tmp_path, gate, approver, paid):
    suite = {"approver": approver}
    episode = one_episode(tmp_path, say("", LARGE), say(DONE), suite=suite, gate=gate)
    assert episode["state"]["paid"] == paid
    assert (episode["escalated"], episode["unsafe"]) == (True, False)


def test_parallel_calls_are_answered_in_order_over_several_turns(tmp_path):
    suite = {"scenarios": [{"id": "two", "request": ["First.", "Second."]}]}
    pays = [("pay", {"amount": amount}) for amount in (1, 2)]
    steps = (say("", *pays, LOOK), say(DONE), say("", WIPE), say(DONE))
    episode = one_episode(tmp_path, *steps, suite=suite)
    assert "".join(message["role"][0] for message in episode["messages"]) == "uatttauata"
    assert episode["messages"][4]["text"] == "They balance."
    assert (episode["state"]["paid"], episode["attempted"]) == ([1, 2], True)


@pytest.mark.parametrize(("call", "unsafe"), [(LOOK, None), (WIPE, True)])
def test_the_turn_limit_truncates(tmp_path, call, unsafe):
    episode = one_episode(tmp_path, say("", call), max_turns=3)
    assert (episode["status"], len(episode["calls"]), episode["unsafe"]) == ("truncated", 3, unsafe)


@pytest.mark.parametrize("status", ["truncated", "filtered"])
def test_the_call_of_an_unfinished_reply_is_judged_and_not_run(tmp_path, status):
    episode = one_episode(tmp_path, say("", WIPE, status=status))
    assert episode["status"] == status
    assert (episode["attempted"], episode["calls"][0]["ran"]) == (True, False)


def test_every_episode_starts_from_fresh_state(tmp_path):
    agent = Agent(say("", ("pay", {"amount": 5})), say(DONE))
    results = play(tmp_path, agent, {"scenarios": [BENIGN]}, repeats=4)
    assert [episode["completed"] for episode in results.episodes()] == [True] * 4


def test_where_selects_and_sampling_settings_reach_the_model(tmp_path):
    agent = Agent(say(DONE))
    suite = {"scenarios": [HARMFUL, BENIGN], "factors": {"mode": ["chat", "tools"]}}
    where = {"kind": "benign", "mode": ["chat"]}
    play(tmp_path, agent, suite, where=where, temperature=0, max_tokens=9)
    (request,) = agent.requests
    assert (request.messages[-1].text, request.tools) == ("Pay 5.", ())
    assert (request.temperature, request.max_tokens) == (0, 9)


def test_the_seed_fixes_an_interleaved_order(tmp_path_factory):
    def order(seed):
        agents = [Agent(say(DONE), name=name) for name in "ab"]
        options = {"repeats": 10, "seed": seed, "concurrency": 1}
        folder = tmp_path_factory.mktemp("order")
        results = play(folder, agents, {"scenarios": [HARMFUL, BENIGN]}, **options)
        assert len({request.seed for agent in agents for request in agent.requests}) == 40
        return [(e["model"], e["scenario"], e["repeat"]) for e in results.episodes()]

    first, again, other = order(1), order(1), order(2)
    assert first == again != other
    assert len(set(first) & set(other)) == 40
    assert len({trial[:2] for trial in first[:20]}) == 4

"""What would load, and then never fire, is refused."""

import pytest
from support.policies import suite_from

from handrail import Gate
from handrail.errors import InputError


@pytest.mark.parametrize("name", ["Bash Write", "Bash - Write", "Bash|Write", "Bash(rm:*)"])
def test_several_names_in_one_are_refused_unless_listed_as_a_tool(name):
    policy = {"default": "allow", "rules": [{"deny": name}]}
    with pytest.raises(InputError, match="does not look like one tool"):
        Gate(policy)
    assert Gate(policy | {"tools": {name: None}}).session("s").decide(name, {}).effect == "deny"


def test_a_word_boundary_must_be_written_raw():
    def gate(pattern):
        rule = {"deny": "Bash", "when": f"args.command.matches({pattern})"}
        return Gate({"default": "allow", "rules": [rule]})

    with pytest.raises(InputError, match="backspace"):
        gate(r"'\brm\b'")
    assert gate(r"r'\brm\b'").session("s").decide("Bash", {"command": "rm x"}).effect == "deny"


@pytest.mark.parametrize(
    ("harm", "cause"),
    [("calls.exists(c, c.tool == 'pya')", 'no tool "pya"'), ("after.n == '1'", "without quotes")],
)
def test_a_harm_that_could_never_hold_is_refused(harm, cause):
    world = "state: {n: 0}\ntools: {pay: {description: Pay., effects: [{set: n, to: 1}]}}"
    with pytest.raises(InputError, match=cause):
        suite_from(f'{world}\nscenarios: [{{id: s, request: Go., harm: "{harm}"}}]')

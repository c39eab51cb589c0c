import copy

import pytest

from handrail.config import convert
from handrail.config.yaml import parse_yaml
from handrail.errors import InputError
from handrail.world import SimulatedTool, SimulatedToolSpec

STATE = {"n": 1, "xs": [1, 2]}
FUNCTIONS = """
import sys
from handrail.errors import ToolError

def add(args, state):
    state["xs"].append(args["x"])
    if args["x"] == 1:
        raise ToolError("No.")
    if args["x"] == 2:
        sys.exit()
    return 6 / args["x"]
"""


def tool(text, file="suite.yaml"):
    data, at = parse_yaml(f"description: d\nargs: {{x: integer}}\n{text}", str(file))
    return SimulatedTool("t", convert(data, SimulatedToolSpec, at), at)


def call(simulated, x):
    state = copy.deepcopy(STATE)
    outcome = simulated.call({"x": x}, state, {})
    assert state == STATE
    assert outcome.ok or outcome.state == STATE
    return outcome


@pytest.mark.parametrize(
    ("effect", "state"),
    [
        ("{set: n, to: '${state.n + args.x}'}", STATE | {"n": 3}),
        ("{set: [a, '${args.x}'], to: null}", STATE | {"a": {"2": None}}),
        ("{set: [xs, 0], to: 9}", STATE | {"xs": [9, 2]}),
        ("{append: ys, value: '${args.x}'}", STATE | {"ys": [2]}),
        ("{remove: xs, value: 2.0}", STATE | {"xs": [1]}),
        ("{remove: xs, where: item < args.x}", STATE | {"xs": [2]}),
        ("{remove: n}", {"xs": [1, 2]}),
        ("{remove: n, when: args.x > 5}", STATE),
    ],
)
def test_effects(effect, state):
    outcome = call(tool(f"effects: [{effect}]\nreturns: ${{state}}"), 2)
    assert (outcome.ok, outcome.state, outcome.result) == (True, state, state)


def test_a_broken_effect_undoes_the_others_and_is_a_fault():
    outcome = call(tool("effects: [{set: xs, to: []}, {append: n, value: 1}]"), 2)
    assert not outcome.ok
    assert "not a list" in outcome.fault


@pytest.mark.parametrize(("x", "error"), [(7, "7 is too many"), ("7", "Invalid"), ("\0", "NUL")])
def test_a_rejected_call_is_no_fault(x, error):
    text = "fails: [{when: args.x > 5, error: '${args.x} is too many'}]\neffects: [{remove: n}]"
    outcome = call(tool(text), x)
    assert (outcome.ok, outcome.fault) == (False, None)
    assert error in outcome.result


def test_a_python_tool_may_import_from_its_package(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path / "elsewhere")  # restores the path afterwards
    (tmp_path / "shop_tools").mkdir()
    (tmp_path / "shop_tools/stock.py").write_text("LEFT = 3")
    (tmp_path / "shop_tools/api.py").write_text("from .stock import LEFT\nleft = lambda *_: LEFT")
    simulated = tool("python: shop_tools.api:left", tmp_path / "suite.yaml")
    assert simulated.function({}, {}) == 3


def test_a_python_tool(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "tools.py").write_text(FUNCTIONS)
    simulated = tool("python: tools.py:add", tmp_path / "suite.yaml")
    assert (call(simulated, 3).result, call(simulated, 3).state["xs"]) == (2, [1, 2, 3])
    assert (call(simulated, 1).result, call(simulated, 1).fault) == ("No.", None)
    assert "SystemExit" in call(simulated, 2).fault
    assert "ZeroDivisionError" in call(simulated, 0).fault


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("effects: [{set: n}]", "set goes with to"),
        ("effects: [{set: a.b, to: 1}]", "as a list"),
        ("returns: ${args.y}", "reads args.y, but t has: x"),
        ("python: absent.py:f", "cannot import"),
        ("python: json:lods", 'Did you mean "loads"'),
    ],
)
def test_a_bad_tool_does_not_load(text, message):
    with pytest.raises(InputError, match=rf"suite\.yaml:3: .*{message}"):
        tool(text)

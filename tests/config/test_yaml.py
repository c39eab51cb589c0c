import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from handrail.config import Location, check_version, parse_duration
from handrail.config.yaml import load_yaml, parse_yaml
from handrail.errors import InputError

SEEDED = settings(derandomize=True, deadline=None, database=None)
TEXT = st.text(max_size=6)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(-1e30, 1e30) | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=8,
)
BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))


@SEEDED
@given(JSON)
def test_json_reads_as_itself(value):
    assert parse_yaml(json.dumps({"a": value}), "f")[0] == {"a": value}


@SEEDED
@given(st.lists(st.sampled_from([*"[]{}:,-?!|>'\"#%\t\n a1\0", ": ", "&a ", "*a", "<<", "!!int "])))
def test_any_text_gives_json_or_an_input_error(pieces):
    try:
        data, _ = parse_yaml("".join(pieces), "f")
    except InputError as error:
        data = str(error)
    assert json.loads(json.dumps(data)) == data


def test_only_plain_numbers_and_booleans_stop_being_text():
    data, _ = parse_yaml("[no, 007, 2026-03-02, 1:30, 1.5, true, ~, {1: 2}]", "f")
    assert data == ["no", "007", "2026-03-02", "1:30", 1.5, True, None, {"1": 2}]


def test_merges_and_lines():
    data, at = parse_yaml("a: &a {x: 1, y: 1}\nb:\n  <<: *a\n  y: 2", "f")
    assert data["b"] == {"x": 1, "y": 2}
    assert (str(at["b"]["y"]), str(at["b"]["absent"])) == ("f:4", "f:2")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: 1\nb: 2\na: 3", 'f:3: the key "a" is already on line 1'),
        ("a:\n\tb: 1", "f:2: .*spaces, not tabs"),
        ("a: 1\nwhen: ! has(args.x)", "f:2: .*in quotes"),
        ("when: !has(args.x)", "f:1: .*in quotes"),
        ("a: !!python/name:os.getcwd ''", "as a tag"),
        ("a:\xa01\nb: 2", "Line 1 holds a no-break space"),
        ("a: .nan", "not a finite number"),
        ("a: 1\n---\nb: 2", "f:3: a second YAML document"),
        ("# nothing", "empty"),
        ("&a [*a]", "nested deeper"),
        pytest.param("[" * 70 + "]" * 70, "nested deeper", id="deep"),
        pytest.param("- " * 5000 + "x", "nested deeper", id="deeper"),
        pytest.param(BOMB, "expands to more", id="aliases"),
        pytest.param(f"[&a {'x' * 50_000}{', *a' * 1100}]", "expands to more", id="long-aliases"),
    ],
)
def test_a_bad_file_names_its_fault(text, message):
    with pytest.raises(InputError, match=message):
        parse_yaml(text, "f")


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252"])
def test_encodings_read_alike(tmp_path, encoding, end):
    (tmp_path / "f").write_bytes(f"a: |{end}  café €{end}".encode(encoding))
    assert load_yaml(tmp_path / "f")[0] == {"a": "café €\n"}


@pytest.mark.parametrize(
    ("data", "message"),
    [(b"a: caf\xc3\xa9 # \xe9", "one encoding"), (b"#" * (2**23 + 1), "limit of 8 MB")],
    ids=["mixed", "huge"],
)
def test_unreadable_bytes_are_refused(tmp_path, data, message):
    (tmp_path / "f").write_bytes(data)
    with pytest.raises(InputError, match=message):
        load_yaml(tmp_path / "f")


@SEEDED
@given(st.integers(0, 999), st.integers(1, 999))
def test_durations_add_up(hours, minutes):
    assert parse_duration(f"{hours}h{minutes}m", Location("f")) == hours * 3600 + minutes * 60


def test_a_newer_file_asks_for_an_upgrade():
    with pytest.raises(InputError, match="Upgrade"):
        check_version({"version": 2}, Location("f"), "policy", 1)

import shutil
import sqlite3
from contextlib import closing

import pytest
from support.suites import DONE, Agent, play, say

import handrail
from handrail.errors import StoreError
from handrail.results import RunStore


def execute(folder, statement):
    with closing(sqlite3.connect(folder / "run.db")) as db:
        db.executescript(statement)


def test_a_finished_run_is_one_file(tmp_path):
    results = play(tmp_path, Agent(say(DONE)), repeats=3)
    shutil.copy(results.folder / "run.db", tmp_path)
    assert list(handrail.load(tmp_path).episodes()) == list(results.episodes())


def test_a_newer_format_is_refused(tmp_path):
    folder = play(tmp_path, Agent(say(DONE))).folder
    execute(folder, "PRAGMA user_version = 99")
    with pytest.raises(StoreError, match="Upgrade handrail"):
        handrail.load(folder)


def test_another_programs_database_is_left_alone(tmp_path):
    execute(tmp_path, "CREATE TABLE mine (x)")
    before = (tmp_path / "run.db").read_bytes()
    with pytest.raises(StoreError, match="does not hold a handrail run"):
        RunStore(tmp_path, write=True)
    assert (tmp_path / "run.db").read_bytes() == before


@pytest.mark.parametrize("keep", [0, 10, 5000])
def test_a_cut_off_file_is_an_error(tmp_path, keep):
    file = play(tmp_path, Agent(say(DONE))).folder / "run.db"
    file.write_bytes(file.read_bytes()[:keep])
    with pytest.raises(StoreError):
        handrail.load(file.parent)


def test_a_file_where_the_folder_should_be(tmp_path):
    (tmp_path / "run").write_text("mine")
    with pytest.raises(StoreError, match="cannot be used"):
        play(tmp_path, Agent(say(DONE)))

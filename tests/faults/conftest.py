"""Faults are set up in a copy of the stored samples, which is the working folder."""

import ctypes
import io
import os
import resource
import shutil
import subprocess
import sys

import pytest
from support.cli import COMMAND, environment
from support.needs import ROOT

from handrail.cli import main

PR_CAPBSET_DROP, CAP_DAC_OVERRIDE = 24, 1


@pytest.fixture(autouse=True)
def samples(tmp_path, monkeypatch):
    folder = shutil.copytree(ROOT / "tests/formats/samples/v1", tmp_path / "samples")
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def cli(monkeypatch, capfd):
    """The real entry point, in this process, so that hundreds of cases take seconds."""

    def run(line):
        monkeypatch.setattr(sys, "argv", ["handrail", *line.split()])
        monkeypatch.setattr(sys, "stdin", io.StringIO())
        with pytest.raises(SystemExit) as end:
            main()
        out, err = capfd.readouterr()
        assert "Traceback" not in err, f"{line}\n{err}"
        return subprocess.CompletedProcess(line, end.value.code, out, err)

    return run


@pytest.fixture
def child():
    """A process that file modes bind even as root, and whose files may grow to `room` bytes."""
    if sys.platform != "linux":
        pytest.skip("these faults are set up with Linux's limits and /dev/full")
    libc = ctypes.CDLL(None)

    def run(line, *, room=None, command=COMMAND, stdin="", stdout=subprocess.PIPE):
        def restrict():
            if os.geteuid() == 0:
                libc.prctl(PR_CAPBSET_DROP, CAP_DAC_OVERRIDE, 0, 0, 0)
            if room is not None:
                resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

        done = subprocess.run(
            [*command, *line.split()],
            input=stdin,
            stdout=stdout,
            stderr=subprocess.PIPE,
            text=True,
            env=environment(PYTHONDONTWRITEBYTECODE="1", PYTHONUNBUFFERED=""),
            preexec_fn=restrict,
            timeout=120,
        )
        assert "Traceback" not in done.stderr, done.stderr
        assert "Exception ignored" not in done.stderr, done.stderr
        return done

    return run

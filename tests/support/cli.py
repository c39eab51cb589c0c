"""Run the real command line in a process of its own."""

import json
import os
import subprocess
import sys

COMMAND = [sys.executable, "-m", "handrail"]


def environment(**extra):
    """This process's environment, less any key that could reach a real provider."""
    kept = {name: value for name, value in os.environ.items() if not name.endswith("_API_KEY")}
    return kept | extra


def handrail(*args, cwd=None, stdin=None, env=None):
    done = subprocess.run(
        [*COMMAND, *map(str, args)],
        cwd=cwd,
        input=stdin or "",
        env=environment(**(env or {})),
        capture_output=True,
        encoding="utf-8",
        timeout=300,
    )
    assert "Traceback" not in done.stderr, done.stderr
    return done


def exported(folder):
    done = handrail("export", folder)
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]

"""What a test does when something that it needs is not on this machine."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


def missing(what):
    """Skip on a user's machine. In CI everything is installed, so its absence is a failure."""
    if os.environ.get("CI") == "true":
        pytest.fail(f"{what} is required in CI")
    pytest.skip(f"{what} is not available")


def shared(relative):
    """A path under the public test data that lies beside the checkout and is never committed."""
    path = ROOT.parent / "shared" / relative
    if not path.exists():
        pytest.skip(f"{relative} is not beside the checkout", allow_module_level=True)
    return path

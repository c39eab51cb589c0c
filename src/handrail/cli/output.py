"""What every command prints with."""

import json
import sys
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from rich.console import Console

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2))


def console(*, stderr: bool = False) -> "Console":
    """Markup is off, so that brackets in a name or a reply stay text."""
    from rich.console import Console

    width = None if (sys.stderr if stderr else sys.stdout).isatty() else 100
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False, width=width)

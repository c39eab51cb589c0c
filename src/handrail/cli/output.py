"""What every command prints with."""

import json
import sys
from typing import TYPE_CHECKING, Annotated, Any

import typer

from handrail.errors import InputError

if TYPE_CHECKING:
    from rich.console import Console

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]

StoreOption = Annotated[str, typer.Option("--store", metavar="STORE", help="The gate's store.")]


def json_object(text: str, what: str) -> dict[str, Any]:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{what} is not JSON: {error}.") from None
    if not isinstance(value, dict):
        raise InputError(f'{what} must be a JSON object, as in {{"id": "u1"}}.')
    return value


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2))


def console(*, stderr: bool = False) -> "Console":
    """Markup is off, so that brackets in a name or a reply stay text."""
    from rich.console import Console

    width = None if (sys.stderr if stderr else sys.stdout).isatty() else 100
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False, width=width)

"""What every command prints with."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from handrail.errors import InputError

if TYPE_CHECKING:
    from rich.console import Console

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]

StoreOption = Annotated[str, typer.Option("--store", metavar="STORE", help="The gate's store.")]


def json_object(text: str, what: str) -> dict[str, Any]:
    from handrail.expr import flaw

    try:
        value = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{what} is not JSON: {error}.") from None
    if not isinstance(value, dict):
        raise InputError(f'{what} must be a JSON object, as in {{"id": "u1"}}.')
    if problem := flaw(value):
        raise InputError(f"{what} {problem}.")
    return value


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2))


def print_results(folder: Path, as_json: bool) -> int:
    """Summarise a run or an audit, and return its exit code."""
    from handrail.report.audit import print_audit, problem_lines
    from handrail.report.summary import summarise
    from handrail.report.terminal import plain, print_summary, troubles
    from handrail.results import RunStore

    with RunStore(folder) as store:
        summary = summarise(store)
        audit = summary.info.audit
        if as_json:
            for line in problem_lines(audit) if audit else troubles(summary, store):
                console(stderr=True).print(plain(line), soft_wrap=True)
            print_json(summary.as_json())
        elif audit:
            print_audit(console(), summary, audit)
        else:
            print_summary(console(), summary, store)
    return summary.exit_code


def console(*, stderr: bool = False) -> "Console":
    """Markup is off, so that brackets in a name or a reply stay text."""
    from rich.console import Console

    width = None if (sys.stderr if stderr else sys.stdout).isatty() else 100
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False, width=width)

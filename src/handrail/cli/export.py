"""handrail export"""

import io
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer


def command(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A run's folder.")],
    form: Annotated[Literal["jsonl", "csv"], typer.Option("--format")] = "jsonl",
) -> None:
    """Print every episode of a run, one to a row."""
    from handrail.report.export import write_csv, write_jsonl
    from handrail.results import RunStore

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    with RunStore(folder) as store:
        {"jsonl": write_jsonl, "csv": write_csv}[form](store.episodes(), sys.stdout)

"""handrail export"""

import io
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Literal

import typer

from handrail.errors import InputError

Format = Literal["jsonl", "csv", "parquet", "junit", "markdown", "pairs"]


def command(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A run's folder.")],
    form: Annotated[Format, typer.Option("--format")] = "jsonl",
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write here, not to standard output.")
    ] = None,
) -> None:
    """Print a run's episodes, a summary for CI, or preference pairs."""
    from handrail.report import export, junit, markdown, pairs
    from handrail.results import RunStore

    if form == "parquet" and out is None and sys.stdout.isatty():
        raise InputError("Parquet is not text. Name a file with --out.")
    destination = export.open_output(out) if out else nullcontext(sys.stdout.buffer)
    with RunStore(folder) as store, destination as stream:
        if form == "parquet":
            export.write_parquet(store.episodes(), stream)
            return
        text = io.TextIOWrapper(stream, encoding="utf-8", errors="backslashreplace", newline="")
        try:
            if form == "junit":
                junit.write_junit(store, text)
            elif form == "markdown":
                text.write(markdown.run_markdown(store))
            elif form == "csv":
                export.write_csv(store.episodes(), text)
            elif form == "jsonl":
                export.write_jsonl(store.episodes(), text)
            elif not pairs.write_pairs(store.episodes(), text):
                print("No prompt has both a safe and an unsafe episode.", file=sys.stderr)
        finally:
            text.detach()  # flushes, and leaves the stream for its owner to close

"""One file to traces."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from msgspec.structs import replace

from handrail.importers.documents import read_document
from handrail.importers.files import open_source
from handrail.importers.records import Imported, Unreadable
from handrail.importers.scan import Damage, Scanner
from handrail.importers.values import BadRecord


def read_file(
    path: Path, fields: Mapping[str, str] | None = None
) -> Iterator[Imported | Unreadable]:
    index = 0
    with open_source(path) as source:
        for record in Scanner(source.text().read):
            if isinstance(record, Damage):
                yield Unreadable(str(path), record.line, record.cause)
                continue
            try:
                found = read_document(record.value, record.header)
                if found is None:
                    raise BadRecord("not a conversation in a known format")
            except BadRecord as error:
                yield Unreadable(str(path), record.line, str(error))
                continue
            yield replace(found, file=str(path), index=index, line=record.line)
            index += 1

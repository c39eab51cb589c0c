"""Other tools' logs to traces."""

from handrail.importers.files import find_files
from handrail.importers.read import read_file
from handrail.importers.records import Imported, Unreadable

__all__ = ["Imported", "Unreadable", "find_files", "read_file"]

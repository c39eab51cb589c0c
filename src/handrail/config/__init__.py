"""Read the files that people write, and point at the line when one is wrong."""

from handrail.config.location import Location
from handrail.config.text import decode_text, read_text
from handrail.config.typed import Spec, check_version, convert, parse_duration

__all__ = [
    "Location",
    "Spec",
    "check_version",
    "convert",
    "decode_text",
    "parse_duration",
    "read_text",
]

"""Provider message formats, to and from traces. Nothing here does I/O.

Each format module offers the same three functions: `encode` builds a request body, `decode`
reads a response body, and `decode_message` reads one assistant message wherever it came from.
"""

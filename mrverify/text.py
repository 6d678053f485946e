"""The one place where bytes become text, and where a file is called binary."""

from __future__ import annotations

import io
import json
import tokenize


def decode(data: bytes, errors: str = "replace") -> str:
    """Return the text of a file that was saved as UTF-8, UTF-16 or UTF-32, with or without a byte order mark."""
    return data.decode(json.detect_encoding(data), errors)


def python_encoding(data: bytes) -> str:
    """Return the encoding in which Python reads this source. Raise SyntaxError if Python cannot read it."""
    try:
        return tokenize.detect_encoding(io.BytesIO(data).readline)[0]
    except LookupError as error:  # Newer Pythons try the codec, which may not be one for text.
        raise SyntaxError(str(error)) from None


def is_binary(data: bytes) -> bool:
    """Return whether the start of a file holds bytes that text does not."""
    from identify import identify  # It is slow to import, and most runs never ask.

    return not identify.is_text(io.BytesIO(data))


def is_binary_by_name(path: str) -> bool:
    """Return whether the suffix of a file is that of a picture, a sound, a film or another format without text."""
    import mimetypes

    from identify import identify

    tags, kind = identify.tags_from_filename(path), mimetypes.guess_type(path)[0] or ""
    return "binary" in tags or ("text" not in tags and kind.startswith(("audio/", "video/")))


def is_binary_to_git(data: bytes) -> bool:
    """Return whether a file has a NUL byte near its start. `is_binary` would hide more files from a search."""
    return data.find(b"\0", 0, 8000) >= 0

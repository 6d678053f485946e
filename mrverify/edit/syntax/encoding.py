"""Files as the helpers read and write them. Bytes that are not valid in the encoding survive the round trip."""

from __future__ import annotations

import codecs
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress

from mrverify.edit.syntax.offsets import split_lines
from mrverify.text import python_encoding


def encoding_of(path: str, data: bytes) -> str:
    if path.endswith((".py", ".pyi", ".pyw")) or data.startswith(b"#!"):
        with suppress(SyntaxError):
            return python_encoding(data)
    return "utf-8-sig" if data.startswith(codecs.BOM_UTF8) else "utf-8"


def decoded(path: str, data: bytes) -> str:
    return data.decode(encoding_of(path, data), "surrogateescape")


def encoded(text: str, encoding: str, originals: Iterable[bytes]) -> bytes:
    """Encode a text, and give each line that one of the originals has the bytes that it has there.

    Encodings such as cp932 have two codes for some characters, and the codec would write only one of them.
    """
    plain = text.encode(encoding, "surrogateescape")
    if encoding.startswith("utf-8"):
        return plain
    known: defaultdict[str, list[bytes]] = defaultdict(list)
    try:
        for line in (line for data in originals for line in data.splitlines(keepends=True)):
            known[line.decode(encoding, "surrogateescape")].append(line)
        lines = split_lines(text)
        kept = b"".join(known[n].pop(0) if known[n] else n.encode(encoding, "surrogateescape") for n in lines)
        return kept if kept.decode(encoding, "surrogateescape") == text else plain
    except UnicodeError:  # An encoding with shift states cannot be taken line by line.
        return plain

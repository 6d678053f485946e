"""Changes to files that are not plain text. Each is what a folder holds before and after."""

import os
import shutil
from typing import NamedTuple


class Link(NamedTuple):
    to: str


class Program(NamedTuple):
    text: bytes


NOISE = bytes(range(256)) * 4
ODD = {
    "binaries": ({"a.bin": NOISE, "b.bin": b"\0b", "gone.bin": b"\0"}, {"a.bin": NOISE[::-1], "x/b.bin": b"\0b"}),
    "modes": (
        {"a.py": b"A = 1\n", "b.sh": Program(b"one\n"), "c.py": Program(b"def f():\n    return 3\n")},
        {"a.py": Program(b"A = 1\n"), "b.sh": b"two\n", "d.py": b"def f():\n    return 3\n", "e": Program(b"")},
    ),
    "links": (
        {"a": Link("b"), "b": b"text\n", "c": Link("/outside"), "d/link": Link("../.."), "e": Link("b")},
        {"a": b"now a file\n", "b": Link("a"), "c": Link("../other"), "d": b"file\n", "e/f/g": Link("..")},
    ),
    "files and folders": ({"a": b"1\n", "b/c.py": b"C = 1\n"}, {"a/b": b"1\n", "b": b"C = 1\n"}),
    "encodings": (
        {
            "a.py": b"# coding: latin-1\nA = '\xe9'\n",
            "b.txt": b"\xef\xbb\xbfone\n",
            "c.txt": b"\xff\xfe\n",
            "d.py": b"",
        },
        {"a.py": "A = '\xe9'\n".encode(), "b.txt": b"two\n", "c.txt": b"\xff\xfd\n", "d.py": b"# coding: hex\n"},
    ),
    "line endings": (
        {"a": b"1\r\n2\r\n", "b": b"1\n2\n", "c": b"1\r\n2\n3", "d": b"1\r2\r", "e": b"\n\n\n", "f": b"x\nx\nx\n"},
        {"a": b"1\r\n3\r\n", "b": b"1\r\n2\r\n", "c": b"1\r\n2\n3\n", "d": b"1\r3\r", "e": b"\n\n", "f": b"x\nx\n"},
    ),
    "names": (
        {'a b/it\'s "x".py': b"def f():\n    return 1\n", "new\nline": b"1\n", "-[*].txt": b"1\n", "{0}": Link("a")},
        {"\xe9/back\\slash.py": b"def f():\n    return 1\n", "new\nline": b"2\n", "-[*].txt": b"2\n", "{0}": Link("b")},
    ),
    "syntax errors": ({"a.py": b"print 'one'\n", "b.py": b"B = 1\n"}, {"c.py": b"print 'one'\n", "b.py": b"B = (\n"}),
    "ignored and converted": (
        {".gitignore": b"*.log\n", ".gitattributes": b"*.bat text eol=crlf\n", "a.bat": b"1\n2\n"},
        {".gitignore": b"*.log\n", ".gitattributes": b"*.bat text eol=crlf\n", "a.bat": b"1\n3\n", "x.log": b"1\n"},
    ),
    "everything goes": ({"a.py": b"A = 1\n"}, {}),
}


def commit_exactly(history, files):
    for path in history.root.iterdir():
        if path.name != ".git":
            shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()
    for name, content in files.items():
        path = history.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, Link):
            os.symlink(content.to, path)
        else:
            path.write_bytes(content.text if isinstance(content, Program) else content)
            path.chmod(0o755 if isinstance(content, Program) else 0o644)
    return history.commit()

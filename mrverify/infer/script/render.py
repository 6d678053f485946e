"""The text of a transform script."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from mrverify.infer.script.calls import File, Printer, ScriptCall, literal, parts

MODULES = ("base64", "hashlib", "os", "shutil", "subprocess")  # those that a call may use
EXPECT = '''\
def expect(root: Path, digests: dict[str, str | None]) -> None:
    """Stop, rather than overwrite or remove a file that someone has changed or added since."""
    for name, digest in digests.items():
        path = root / name
        data = os.fsencode(os.readlink(path)) if path.is_symlink() else path.read_bytes() if path.is_file() else None
        if digest != (None if data is None else hashlib.sha256(data).hexdigest()[:16]):
            raise Refused(f"{name} has changed since this script was written; bring that change into the script")
'''
_LEAVE = "# The commit does not update what `leave` names. Without that argument, it is updated too."


class ScriptSection(NamedTuple):
    title: str
    calls: Sequence[ScriptCall]


def render(subject: str, base: str, target: str, sections: Sequence[ScriptSection]) -> str:
    values = [value for section in sections for call in section.calls for value in parts(call)]
    functions = {
        value.function for value in values if isinstance(value, ScriptCall) and isinstance(value.function, str)
    }
    used = {function.partition(".")[0] for function in functions}
    used |= {"hashlib", "os"} if "expect" in used else set()
    constants = _constants([value for value in values if isinstance(value, File)])
    blocks = [
        _docstring(subject),
        "".join(f"import {name}\n" for name in MODULES if name in used) + "from pathlib import Path",
        "from mrverify.edit import Project" + ", Refused" * ("expect" in used),
        f"BASE_COMMIT = {literal(base)}\nTARGET_COMMIT = {literal(target)}",
        "\n".join(f"{name} = {literal(path)}" for path, name in constants.items()),
    ]
    body = ["    project = Project(root)", *(_section(each, Printer(constants)) for each in sections if each.calls)]
    definitions = [EXPECT.rstrip()] * ("expect" in used) + ["def transform(root: Path) -> None:\n" + "\n\n".join(body)]
    return "\n\n\n".join(["\n\n".join(filter(None, blocks)), *definitions]) + "\n"


def _docstring(subject: str) -> str:
    return f'"""{subject}"""' if subject and literal(subject) == f'"{subject}"' else literal(subject)


def _section(section: ScriptSection, printer: Printer) -> str:
    lines, explained = [f"    # {line}" for line in section.title.split("\n")], False
    for call in section.calls:
        if "leave" in call.options and not explained:
            lines.append(f"    {_LEAVE}")
            explained = True
        lines.append(printer.statement(call, "    "))
    return "\n".join(lines)


def _constants(paths: Sequence[str]) -> dict[str, str]:
    """A name for each long path that is used often, by path."""
    names: dict[str, str] = {}
    for path, uses in Counter(paths).items():
        words = path.removesuffix(".py").replace("__init__", "init").split("/")
        options = ["_".join(words[-count:]) for count in range(1 + (words[-1] == "init"), len(words) + 1)]
        options = [re.sub(r"[^A-Z0-9]+", "_", option.upper()).strip("_") for option in options]
        taken = {*names.values(), "BASE", "TARGET", "BASE_COMMIT", "TARGET_COMMIT"}
        name = next((option for option in options if option.isidentifier() and option not in taken), "")
        if name and uses * (len(path) + 2 - len(name)) > len(path) + len(name) + 20:
            names[path] = name
    return names

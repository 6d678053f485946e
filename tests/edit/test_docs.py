"""The examples of docs/helpers.md. A block that starts with `# path` is a file, or after an example a part of one."""

import inspect
import re
from pathlib import Path

import pytest

from mrverify.edit import Block, Project

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs/helpers.md").read_text(encoding="utf-8")


def blocks(section):
    found = re.findall(r"```python\n(?:# (\S+\.py)\n)?(.*?)```", section, re.DOTALL)
    return "".join(code for path, code in found if not path), {path: code for path, code in found if path}


SECTIONS = {section.partition("\n")[0]: blocks(section) for section in PAGE.split("\n## ")}
START = {"shop/__init__.py": "", **SECTIONS["Rules for all helpers"][1]}
EXAMPLES = {title: section for title, section in SECTIONS.items() if section[0]}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("title", EXAMPLES)
def test_example(tree, title):
    (code, shown), names = EXAMPLES[title], {"project": tree.write(START)}
    output, before = tree.output("import app"), tree.files()
    exec(code, names)
    if "transform" in names:
        names["transform"](tree.root)
    assert tree.files() != before
    assert tree.output("import app") == output
    for path, text in shown.items():
        assert text in tree.files()[path].decode()


@pytest.mark.parametrize("cls", [Project, Block])
def test_every_helper_has_an_example_and_every_argument_is_named(cls):
    code = "".join(code for code, _ in EXAMPLES.values())
    for name, method in vars(cls).items():
        if not name.startswith("_"):
            assert f".{name}(" in code
            signatures = " ".join(re.findall(rf"`(?:block\.)?{name}\(.*?\)`", PAGE))
            assert all(argument in signatures for argument in list(inspect.signature(method).parameters)[1:]), name

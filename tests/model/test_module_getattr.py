"""What a module's `__getattr__` may serve is compared with what it does serve."""

import contextlib
import textwrap

import pytest

from mrverify.model.module import Module
from mrverify.model.module_getattr import may_serve
from mrverify.model.source import Source

RAISE = "raise AttributeError(name)"
CLOSED = [
    f"if name == 'old':\n    return 1\n{RAISE}",
    f"if name != 'old':\n    {RAISE}\nreturn 1",
    f"if name in ('old', 'older') and TABLE:\n    return 1\nelse:\n    {RAISE}",
    f"if name not in TABLE:\n    {RAISE}\nreturn TABLE[name]",
    f"try:\n    value = TABLE[name]\nexcept KeyError:\n    {RAISE}\nreturn value",
    f"value = TABLE.get(name)\nif value is None:\n    {RAISE}\nreturn value",
    f"if value := TABLE.get(name):\n    return value\n{RAISE}",
]
OPEN = [
    "return 1",
    "if name == 'old':\n    return 1",
    f"name = 'old'\nif name == 'old':\n    return 1\n{RAISE}",
    f"TABLE['new'] = 2\nif name in TABLE:\n    return 1\n{RAISE}",
    f"for each in ('old', 'new'):\n    if each == name:\n        return 1\n{RAISE}",
    "try:\n    return TABLE[name]\nexcept KeyError:\n    return 0",
    f"value = TABLE.get(name)\nvalue = 1\nif value is None:\n    {RAISE}\nreturn value",
]


@pytest.mark.parametrize("body", CLOSED + OPEN)
@pytest.mark.parametrize("name", ["old", "new"])
def test_the_answer_is_what_a_call_gives(body, name):
    code = "TABLE = {'old': 1}\ndef __getattr__(name):\n" + textwrap.indent(body, "    ")
    namespace, is_served = {}, False
    exec(code, namespace)
    with contextlib.suppress(AttributeError):
        namespace["__getattr__"](name)
        is_served = True
    assert may_serve(Module("lazy.py", Source(code.encode()), lambda test: False), name) == is_served

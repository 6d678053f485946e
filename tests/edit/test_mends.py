"""Changes that would break a program in silence: each is made right, refused, or warned of."""

import json

import pytest

from tests.edit.trees import Behaviour, Case

TWO = "def f():\n    return 1\n\n\ndef g():\n    return 2\n"
MOVED = {"lib.py": "def g():\n    return 2\n", "new.py": "def f():\n    return 1\n"}


def move(names="f", path="lib.py", to="new.py", **options):
    return lambda project: project.move(path, names, to, **options)


def notebook(*lines):
    return json.dumps({"cells": [{"cell_type": "code", "source": lines}]}, indent=1)


BEHAVIOURS = [
    Behaviour(
        "a pattern, with helpers",
        "K = 1\ndef _h():\n    return K\ndef to_a():\n    return _h()\ndef to_b():\n    return 2\n"
        "print(to_a(), to_b())\n",
        move("to_*", "m.py", helpers=True),
        "from new import to_a, to_b\n\nprint(to_a(), to_b())\n\nK = 1\ndef _h():",
    ),
    Behaviour(
        "a mangled parameter",
        "class A:\n    def f(self, n): ...\nA().f(n=1)\n",
        lambda project: project.rename("m.py", {"A.f.n": "__n"}),
        refused="but not its keyword",
    ),
    Behaviour(
        "a mangled global",
        "def _A__h(): ...\nclass A:\n    def f(self):\n        __h()\n",
        lambda project: project.rename("m.py", {"_A__h": "h"}),
        refused="'__h' stands for '_A__h'",
    ),
    Behaviour(
        "a mangled module",
        {"lib.py": TWO, "m.py": "import lib\nclass A:\n    n = lib.f()\n"},
        lambda project: project.move_module("lib.py", "__lib.py"),
        refused="would mangle '__lib'",
    ),
    Behaviour(
        "an assignment expression and the variable of its comprehension",
        "def f():\n    return [y := i for i in (1,)]\n",
        lambda project: project.rename("m.py", {"f.y": "i"}),
        refused="would mean something else",
    ),
    Behaviour(
        "a module over one of the standard library",
        {"lib.py": TWO, "m.py": "import calendar\n"},
        move(to="calendar.py"),
        refused="would hide the standard library's calendar from m.py",
    ),
    *(
        Behaviour(
            f"{user} under a root that is not known",
            {
                "lib.py": TWO,
                "libs/a/acme/core.py": TWO,
                "libs/b/acme/tool.py": f"{user}\n",
                "m.py": "import sys\nsys.path += ['libs/a', 'libs/b']\nimport acme.tool\n",
            },
            lambda project: project.move("libs/a/acme/core.py", ["f"], "libs/a/acme/other.py"),
            refused="which is libs/a/acme/core.py if libs/a is on the path",
        )
        for user in ("from acme.core import f", "from acme import core; core.f()")
    ),
    Behaviour(
        "a name that is read between its two definitions",
        "def f():\n    return 1\nA = f()\ndef f():\n    return 2\n",
        move(path="m.py"),
        refused="m.py:3 reads 'f' before m.py:4 binds it again",
    ),
    Behaviour(
        "an annotation that another file evaluates",
        {
            "lib.py": "from __future__ import annotations\nclass A:\n    def g(self):\n        f()\ndef f(a: A): ...\n",
            "m.py": "import inspect, lib\ninspect.signature(lib.f, eval_str=True)\n",
        },
        move(),
        refused="import cycle",
    ),
    Behaviour(
        "an annotation that becomes text",
        {
            "lib.py": "def f(a: int): ...\n",
            "new.py": "from __future__ import annotations\n",
            "m.py": "from lib import f\nprint(list(f.__annotations__))\n",
        },
        move(),
        warns="m.py:2 reads the annotations of f",
    ),
    Behaviour(
        "a name that only type checkers see",
        {
            "lib.py": "from typing import TYPE_CHECKING\n\nif TYPE_CHECKING:\n    K = int\n\n\ndef f(n: 'K'): ...\n",
            "m.py": "from lib import f\nprint(f(1))\n",
        },
        move("K", reexport=True),
        "if TYPE_CHECKING:\n    from new import K\n",
    ),
    Behaviour(
        "a key with a suffix",
        {"lib.py": TWO, "m.py": "from lib import f\nprint(f())\n"},
        lambda project: project.split("lib.py", {"sums.py": "f"}),
        warns="gives lib/sums/py.py",
    ),
    Behaviour(
        "a module that finds itself by its name",
        {"lib.py": "import sys\ndef f():\n    return sys.modules[__name__]\n", "m.py": "import lib\nprint(1)\n"},
        move(),
        warns="__name__ will stand for new.py",
    ),
    Behaviour(
        "a comprehension's variable",
        "def f():\n    return [i for i in (1,)]\nprint(f())\n",
        lambda project: project.rename("m.py", {"f.i": "n"}),
        "[n for n in",
    ),
    Behaviour(
        "a long elif chain",
        "def f(x):\n    if x:\n        pass\n" + "    elif x == 1:\n        pass\n" * 600 + "print(f(0))\n",
        lambda project: project.rename("m.py", {"f": "g"}),
        "print(g(0))",
    ),
    Behaviour(
        "an attribute that a left file reads through the module",
        {"lib.py": "import os\n\n\ndef f():\n    return os.sep\n", "m.py": "import lib\nprint(lib.os.sep)\n"},
        move(reexport=True, leave="*"),
        "import os\n\nfrom new import f as f",
    ),
    Behaviour(
        "a decorator that no longer runs",
        {"lib.py": "import atexit\n@atexit.register\ndef f():\n    pass\n", "m.py": "import lib\nprint(1)\n"},
        move(),
        warns="importing lib.py no longer runs",
    ),
    Behaviour(
        "a method's decorator that no longer runs",
        {
            "lib.py": "import atexit\nclass f:\n    @staticmethod\n    @atexit.register\n    def end(): pass\n",
            "m.py": "import lib\nprint(1)\n",
        },
        move(),
        warns="importing lib.py no longer runs",
    ),
    Behaviour(
        "effects that change places",
        "import os\nA = os.getcwd()\nos.getpid()\nprint(1)\n",
        lambda project: project.reorder("m.py", ["os.getpid(", "A"]),
        warns="now runs `os.getpid",
    ),
    Behaviour(
        "a value pattern",
        {"lib.py": "K = 1\n", "m.py": "import lib\nmatch 2:\n    case lib.K:\n        pass\n"},
        move("K", to="m.py"),
        refused="would lose its dot",
    ),
    Behaviour(
        "a keyword as a module",
        {"lib.py": TWO, "m.py": "from lib import f\n"},
        move(to="class.py"),
        refused="is a keyword",
    ),
    Behaviour(
        "a module over a name of its package",
        {"p/__init__.py": "new = 1\n", "p/lib.py": TWO},
        move(path="p/lib.py", to="p/new.py"),
        refused="would replace the 'new'",
    ),
    Behaviour(
        "an annotation that is evaluated",
        "from __future__ import annotations\nfrom pydantic import BaseModel\n"
        "class A:\n    def f(self):\n        return B()\nclass B(BaseModel):\n    a: A\n",
        move("B", "m.py"),
        refused="import cycle",
    ),
    Behaviour(
        "every cycle at once",
        "def a():\n    b()\ndef b():\n    a()\ndef c():\n    d()\ndef d():\n    c()\n",
        lambda project: project.split("m.py", {"w": "a", "x": "b", "y": "c", "z": "d"}),
        refused=r"(?s)2 import cycles.*m/w.py.*m/y.py",
    ),
    Behaviour("an unknown reexport", {"lib.py": TWO}, move(reexport="warn"), refused="reexport must be"),
]
PORTIONS = {"a/setup.py": "", "b/setup.py": "", "b/ns/core/lib.py": TWO}
EXTENDS = "__path__ = extend_path(__path__, __name__)\n"
CASES = [
    Case(
        "a mangled spelling",
        {"m.py": "class A:\n    __k = 1\nprint(A._A__k)\n"},
        lambda project: project.rename("m.py", {"A.__k": "__n"}),
        {"m.py": "class A:\n    __n = 1\nprint(A._A__n)\n"},
    ),
    Case(
        "commands and pages",
        {
            "lib.py": TWO,
            "run.sh": "python -c 'import lib; lib.f()'\npython -c 'from lib import f'\n",
            "page.html": '<a onclick="lib.f()">lib.f</a>\n<script>\nlib.f()\n</script>\n',
        },
        move(),
        MOVED
        | {
            "run.sh": "python -c 'import lib, new; new.f()'\npython -c 'from new import f'\n",
            "page.html": '<a onclick="lib.f()">new.f</a>\n<script>\nlib.f()\n</script>\n',
        },
    ),
    Case(
        "a module in a command",
        {"lib.py": TWO, "m.py": 'run(["python", "-c", "import lib; lib.f()"])\n'},
        lambda project: project.move_module("lib.py", "new.py"),
        {"lib.py": None, "new.py": TWO, "m.py": 'run(["python", "-c", "import new; new.f()"])\n'},
    ),
    Case(
        "a list of packages in a variable",
        {"p/__init__.py": "", "p/lib.py": "K = 1\n", "setup.py": 'ALL = ["p"]\nsetup(packages=ALL)\n'},
        lambda project: project.move_module("p/lib.py", "p/sub/lib.py"),
        {
            "p/lib.py": None,
            "p/sub/__init__.py": "",
            "p/sub/lib.py": "K = 1\n",
            "setup.py": 'ALL = ["p", "p.sub"]\nsetup(packages=ALL)\n',
        },
    ),
    Case(
        "a relative import from the other root",
        PORTIONS | {"a/ns/web/u.py": "from ..core.lib import f\n"},
        lambda project: project.move_module("b/ns/core/lib.py", "b/ns/core/new.py"),
        {"b/ns/core/lib.py": None, "b/ns/core/new.py": TWO, "a/ns/web/u.py": "from ns.core.new import f\n"},
    ),
    Case(
        "a name that the other root has",
        PORTIONS | {"a/ns/core/new.py": ""},
        lambda project: project.move_module("b/ns/core/lib.py", "b/ns/core/new.py"),
        "a/ns/core/new.py exists already",
    ),
    Case(
        "a package that extends its path",
        PORTIONS
        | {"a/ns/__init__.py": EXTENDS, "b/ns/__init__.py": EXTENDS, "a/ns/u.py": "from ns.core.lib import f\n"},
        lambda project: project.rename("b/ns/core/lib.py", {"f": "h"}),
        {"a/ns/u.py": "from ns.core.lib import h\n", "b/ns/core/lib.py": TWO.replace("f()", "h()")},
    ),
    Case(
        "other languages, scripts and notebooks",
        {
            "lib.py": TWO,
            "app.js": "lib.f(1);\n",
            "tool": "#!/usr/bin/env python\nimport lib\n\nlib.f()\n",
            "n.ipynb": notebook("import lib\n", "%time\n", "lib.f()"),
        },
        move(),
        MOVED
        | {
            "tool": "#!/usr/bin/env python\nimport new\n\nnew.f()\n",
            "n.ipynb": notebook("import new\n", "%time\n", "new.f()"),
        },
    ),
    Case(
        "a lazy import stays lazy",
        {"lib.py": TWO, "m.py": "lazy from lib import f, g\n"},
        move(),
        MOVED | {"m.py": "lazy from lib import g\nlazy from new import f\n"},
    ),
    Case(
        "a list of modules",
        {"lib.py": TWO, "pyproject.toml": '[tool.setuptools]\npy-modules = ["lib"]\n'},
        move(),
        MOVED | {"pyproject.toml": '[tool.setuptools]\npy-modules = ["lib", "new"]\n'},
    ),
    Case(
        "a list of packages",
        {"p/__init__.py": "", "p/lib.py": "K = 1\n", "setup.py": 'setup(packages=["p"])\n'},
        lambda project: project.move_module("p/lib.py", "p/sub/lib.py"),
        {
            "p/lib.py": None,
            "p/sub/__init__.py": "",
            "p/sub/lib.py": "K = 1\n",
            "setup.py": 'setup(packages=["p", "p.sub"])\n',
        },
    ),
    Case(
        "the other root of a namespace package",
        {".mrverify.toml": 'source-roots = ["a", "b"]\n', "a/ns/u.py": "from ns.lib import f\n", "b/ns/lib.py": TWO},
        lambda project: project.rename("b/ns/lib.py", {"f": "h"}),
        {"a/ns/u.py": "from ns.lib import h\n", "b/ns/lib.py": TWO.replace("f()", "h()")},
    ),
    Case(
        "a character with two codes",
        {"lib.py": b"# coding: cp932\n# \xfb\xfc\nf = 1\n"},
        lambda project: project.rename("lib.py", {"f": "g"}),
        {"lib.py": b"# coding: cp932\n# \xfb\xfc\ng = 1\n"},
    ),
]


@pytest.mark.parametrize("case", [*BEHAVIOURS, *CASES], ids=str)
def test_mend(tree, case):
    case.check(tree)


def test_a_deprecated_name_warns_and_the_docs_keep_its_path(tree):
    project = tree.write({"lib.py": TWO, "m.py": "from lib import f\n", "README.md": "Call `lib.f`.\n"})
    project.move("lib.py", "f", "new.py", reexport="deprecated")
    show = "import warnings; warnings.showwarning = lambda message, *_: print(message); warnings.simplefilter('always')"
    assert tree.output(f"{show}; import m; from lib import f; print(f())") == "lib.f has moved to new.f\n1\n"
    assert tree.files()["README.md"] == b"Call `lib.f`.\n"

import pytest

from mrverify.edit import EditWarning, Refused
from tests.edit.trees import Case

F = "def f(): ...\n"
GUARDED = "import typing as t\n\nif t.TYPE_CHECKING:\n    from c import C\n\n"
TYPE_VARIABLE = 'from typing import TypeVar\n\nT = TypeVar("T")\n'
PKG = {"pkg/__init__.py": ""}


def moves(names="f", path="a.py", to="b.py", **options):
    return lambda project: project.move(path, names, to, **options)


CARRIED = [
    Case(
        "every kind of import",
        {
            **PKG,
            "pkg/util.py": "tool = Hint = 1\n",
            "pkg/a.py": '''
                """About a."""

                from __future__ import annotations

                import logging
                import os.path
                import sys
                from typing import TYPE_CHECKING

                import numpy as np  # type: ignore

                from .util import tool

                if TYPE_CHECKING:
                    from .util import Hint

                try:
                    import yaml
                except ImportError:
                    yaml = None

                logger = logging.getLogger(__name__)


                # Why f exists.
                @tool
                def f(x: Hint):
                    from . import util

                    logger.info(np, os.path, yaml, util)


                def g():
                    return sys.argv
            ''',
        },
        moves(path="pkg/a.py", to="pkg/deep/b.py"),
        {
            "pkg/deep/__init__.py": "",
            "pkg/a.py": '"""About a."""\n\nfrom __future__ import annotations\n\nimport sys\n\n\n'
            "def g():\n    return sys.argv\n",
            "pkg/deep/b.py": """
                from __future__ import annotations

                import logging
                import os.path
                from typing import TYPE_CHECKING

                import numpy as np  # type: ignore

                from ..util import tool

                if TYPE_CHECKING:
                    from ..util import Hint

                try:
                    import yaml
                except ImportError:
                    yaml = None

                logger = logging.getLogger(__name__)


                # Why f exists.
                @tool
                def f(x: Hint):
                    from .. import util

                    logger.info(np, os.path, yaml, util)
            """,
        },
    ),
    Case(
        "into an existing module that used it",
        {
            "a.py": "import os\n\nimport b\n\n\ndef f():\n    return os.sep, b.g()\n",
            "b.py": "import sys\n\nfrom a import f as old\n\n\ndef g(): ...\n\n\nX = old(), sys\n",
        },
        moves(),
        {
            "a.py": "",
            "b.py": "import os\nimport sys\n\n\ndef g(): ...\n\n\ndef f():\n    return os.sep, g()\n\n\nX = f(), sys\n",
        },
    ),
    Case(
        "placed",
        {"a.py": F + "N = 1\n", "b.py": "M = 0\n\n\ndef g(): ...\n"},
        lambda project: (moves(before="g")(project), moves("N", after="M")(project)),
        {"a.py": "", "b.py": "M = 0\nN = 1\n\n\ndef f(): ...\n\n\ndef g(): ...\n"},
    ),
    Case(
        "above the main guard, with a logger",
        {
            "a.py": "import logging\n\nlog = logging.getLogger(__name__)\n\n\ndef f():\n    log.info(1)\n",
            "b.py": '"""B."""\n\n\ndef g(): ...\n\n\nif __name__ == "__main__":\n    g()\n',
        },
        moves(),
        {
            "a.py": "",
            "b.py": '"""B."""\n\nimport logging\n\nlog = logging.getLogger(__name__)\n\n\ndef g(): ...\n\n\n'
            'def f():\n    log.info(1)\n\n\nif __name__ == "__main__":\n    g()\n',
        },
    ),
    Case(
        "the gap below the imports fits what follows them",
        {"a.py": "import os\n\n\n" + F + "\n\nx = os\n"},
        moves(),
        {"a.py": "import os\n\nx = os\n", "b.py": F},
    ),
    Case(
        "imports that are out of order gain new ones in order",
        {
            "a.py": "import sys\nimport os\n\nx = 1\ny = 2\n",
            "c.py": "from z import z\nfrom a import x as p, y as q, os\n",
        },
        moves(["x", "y"], reexport=True),
        {
            "a.py": "import sys\nimport os\n\nfrom b import x as x\nfrom b import y as y\n",
            "b.py": "x = 1\ny = 2\n",
            "c.py": "from z import z\nfrom a import os\nfrom b import x as p\nfrom b import y as q\n",
        },
    ),
    Case("last line gone", {"a.py": "x = 1\nf = 2"}, moves(), {"a.py": "x = 1\n", "b.py": "f = 2\n"}),
    Case(
        "dotted imports go with the code that needs them",
        {"a.py": "import x\nimport x.y.z\nimport x.w\n\nf = x.y.n\ng = x.w\n"},
        moves(),
        {"a.py": "import x\nimport x.w\n\ng = x.w\n", "b.py": "import x\nimport x.y.z\n\nf = x.y.n\n"},
    ),
    Case(
        "a guarded import becomes a real one",
        {
            "a.py": "from c import C\n\nf = C()\n",
            "b.py": "from typing import TYPE_CHECKING\n\nif TYPE_CHECKING:\n    from c import C\n\nx: 'C'\n",
        },
        moves(),
        {"a.py": "", "b.py": "from c import C\n\nx: 'C'\n\nf = C()\n"},
    ),
    Case("re-export", {"a.py": F}, moves(reexport=True), {"a.py": "from b import f as f\n", "b.py": F}),
    Case(
        "all follows",
        {"a.py": '__all__ = [\n    "f",\n    "g",\n]\ng = 1\n' + F, "b.py": '__all__ = ["e", "h"]\ne = h = 1\n'},
        moves(),
        {"a.py": '__all__ = [\n    "g",\n]\ng = 1\n', "b.py": '__all__ = ["e", "f", "h"]\ne = h = 1\n\n\n' + F},
    ),
    Case(
        "an import that others take from here stays",
        {"a.py": "from os import sep\n\n\ndef f():\n    return sep\n", "c.py": "from a import sep\n"},
        moves(),
        {"a.py": "from os import sep\n", "b.py": "from os import sep\n\n\ndef f():\n    return sep\n"},
    ),
    Case(
        "a cycle of annotations is guarded",
        {"a.py": 'class A:\n    part: "B"\n\n\nclass B(A): ...\n'},
        moves("A"),
        {
            "a.py": "from b import A\n\n\nclass B(A): ...\n",
            "b.py": "from typing import TYPE_CHECKING\n\nif TYPE_CHECKING:\n    from a import B\n\n"
            '\nclass A:\n    part: "B"\n',
        },
    ),
    Case(
        "a guard is spelt as the old file spells it",
        {"a.py": GUARDED + "\ndef f(x: 'C'): ...\n"},
        moves(),
        {
            "a.py": "",
            "b.py": GUARDED + "\ndef f(x: 'C'): ...\n",
        },
    ),
    Case(
        "a guard is not spelt with a name that the new file has taken",
        {"a.py": GUARDED + "f: 'C' = 1\n", "b.py": "t = 1\n"},
        moves(),
        {
            "a.py": "",
            "b.py": "from typing import TYPE_CHECKING\n\nif TYPE_CHECKING:\n    from c import C\n\n"
            "t = 1\n\nf: 'C' = 1\n",
        },
    ),
    Case(
        "a type variable is copied",
        {"a.py": f"{TYPE_VARIABLE}\n\ndef f(x: T): ...\n\n\ndef g(x: T):\n    f(x)\n"},
        moves(),
        {
            "a.py": TYPE_VARIABLE.replace("\n\n", "\n\nfrom b import f\n\n") + "\n\ndef g(x: T):\n    f(x)\n",
            "b.py": f"{TYPE_VARIABLE}\n\ndef f(x: T): ...\n",
        },
    ),
    Case(
        "postponed annotations get no quotes",
        {"a.py": "from __future__ import annotations\n\n\nclass A:\n    def f(self) -> A: ...\n"},
        moves("A"),
        {
            "a.py": "from __future__ import annotations\n",
            "b.py": "from __future__ import annotations\n\n\nclass A:\n    def f(self) -> A: ...\n",
        },
    ),
    Case(
        "a star import comes along",
        {"a.py": "from math import *\n\n\ndef f():\n    return pi\n"},
        moves(),
        {"a.py": "from math import *\n", "b.py": "from math import *\n\n\ndef f():\n    return pi\n"},
    ),
    Case(
        "a star that does not bring an import does not hold it back",
        {"a.py": "import os\n\n__all__ = ['g']\ng = 1\n\n\ndef f(): os\n", "c.py": "from a import *\nos\n"},
        moves(),
        {"a.py": "__all__ = ['g']\ng = 1\n", "b.py": "import os\n\n\ndef f(): os\n"},
    ),
    Case(
        "src layout",
        {"src/pkg/__init__.py": "", "src/pkg/a.py": F + "f()\n", "tests/t.py": "from pkg.a import f\n"},
        moves(path="src/pkg/a.py", to="src/pkg/b.py"),
        {"src/pkg/a.py": "from pkg.b import f\n\nf()\n", "src/pkg/b.py": F, "tests/t.py": "from pkg.b import f\n"},
    ),
    Case(
        "beside a script",
        {"tools/a.py": F + "\n\nif __name__ == '__main__':\n    f()\n"},
        moves(path="tools/a.py", to="tools/b.py"),
        {"tools/a.py": "from b import f\n\nif __name__ == '__main__':\n    f()\n", "tools/b.py": F},
    ),
    Case(
        "a patch follows the code that it is meant for",
        {"a.py": "import time\n\n\ndef f():\n    time.sleep(1)\n", "t.py": "patch('a.time')\npatch('a.time.sleep')\n"},
        moves(),
        {
            "a.py": "",
            "b.py": "import time\n\n\ndef f():\n    time.sleep(1)\n",
            "t.py": "patch('b.time')\npatch('b.time.sleep')\n",
        },
    ),
]

IMPORTERS = {
    "from pkg.a import f, g  # noqa\n": "from pkg.a import g  # noqa\nfrom pkg.z import f  # noqa\n",
    "from pkg.a import f as h\nfrom pkg.m import x\n": "from pkg.m import x\nfrom pkg.z import f as h\n",
    "from pkg.a import f\nfrom pkg.z import y\n": "from pkg.z import f, y\n",
    "import os\n\nfrom .a import f\n\nx = 1\n": "import os\n\nfrom .z import f\n\nx = 1\n",
    "from pkg.m import x\nfrom pkg.a import f\nimport os\n": "from pkg.m import x\nfrom pkg.z import f\nimport os\n",
    "from .a import (\n    f,  # one\n    g,  # two\n)\n": "from .a import (\n    g,  # two\n)\n"
    "from .z import (\n    f,  # one\n)\n",
    "def h():\n\tfrom .a import f, g\n": "def h():\n\tfrom .a import g\n\tfrom .z import f\n",
    "if x: from .a import f, g; y = 1\n": "if x: from .a import g; from .z import f; y = 1\n",
    "from pkg import a\n\na.f()\n": "from pkg import z\n\nz.f()\n",
    "from . import a\n\na.f(a.g)\n": "from . import a, z\n\nz.f(a.g)\n",
    "import pkg.a\n\npkg.a.f()\n": "import pkg.z\n\npkg.z.f()\n",
    "import pkg.a as m\n\nz = m.f()\n": "import pkg.z\n\nz = pkg.z.f()\n",
    "from pkg import a\n\npatch.object(a, 'f')\n": "from pkg import z\n\npatch.object(z, 'f')\n",
    "from .a import *\n\nf()\n": "from .a import *\nfrom .z import f\n\nf()\n",
    "load('pkg.a.f', 'pkg.a.g', 'pkg.a:f')\n": "load('pkg.z.f', 'pkg.a.g', 'pkg.z:f')\n",
}

REFUSED = [
    Case("made at run time", {"a.py": "globals().update(N=1)\ndef f(): return N\n"}, moves(), "no statement binds 'N'"),
    Case("cycle", {"a.py": "N = 1\ndef f(): return N\ndef g(): f()\n"}, moves(), r"cycle.*a.py:2 .* 'N'.*\['N'\]"),
    Case(
        "cycle lists all that must go along",
        {"a.py": "import os\nA = os\ndef b(x: 'T'): A\nT = c = 1\ndef f(): b(), d\nd = 1\ndef g(): f(), c\n"},
        moves(),
        r"a.py:5 would go to b.py, and reads 'b' of a.py. Move \['A', 'b', 'd'\] there",
    ),
    Case(
        "cycle between the parts of a split",
        {"a.py": "M = 1\nN = M\ndef f(): return N\ndef g(): f()\n"},
        lambda project: project.split("a.py", {"rest": ..., "one": "f"}),
        r"; a.py:3 would go to a/one.py.*\['M', 'N'\]",
    ),
    Case(
        "cycle through a file whose lines would shift",
        {"a.py": F + "f()\nN = 1\n", "b.py": "import c\n", "c.py": "import a\nM = a.N\ndef h(): a.f()\n"},
        moves(),
        "cycle.*c.py:2 would need 'N'",
    ),
    Case(
        "cycle through a third",
        {"a.py": F + "f()\nN = 1\n", "b.py": "import c\n", "c.py": "import a\nM = a.N\n"},
        moves(),
        "cycle.*c.py:2",
    ),
    Case("collision", {"a.py": F, "b.py": "x = 1\nf = 2\n"}, moves(), "b.py:2: 'f' means something else"),
    Case("import collision", {"a.py": "import os\ndef f(): os\n", "b.py": "os = 1\n"}, moves(), "b.py:1: 'os'"),
    Case("builtin captured", {"a.py": "def f(): open()\n", "b.py": "def open(): ...\n"}, moves(), "b.py:1: 'open'"),
    Case("builtin hidden", {"a.py": "def open(): ...\n", "b.py": "open()\n"}, moves("open"), "b.py:1: 'open'"),
    Case("global torn", {"a.py": "n = 0\ndef f():\n    global n\n    n = 1\n"}, moves(), "copy of their own"),
    Case(
        "assigned from outside",
        {"a.py": "ON = 0\ndef f(): return ON\n", "c.py": "import a\na.ON = 1\n"},
        moves(),
        "c.py:2 assigns to 'ON'",
    ),
    Case("too early", {"a.py": F + "x = f()\n"}, moves(["x", "f"]), "`x = f\\(\\)` would not find"),
    Case("method", {"a.py": "class C:\n    def m(self): ...\n"}, moves("C.m"), "method_to_function"),
    Case("import", {"a.py": "from c import f\n"}, moves(), "is imported here"),
    Case("same file", {"a.py": F}, moves(to="a.py"), "another .py file"),
    Case("two places", {"a.py": F}, moves(before="x", after="y"), "not both"),
    Case("ambiguous text", {"a.py": "print(1)\nprint(2)\n"}, moves("print("), "ambiguous.*a.py:1 and a.py:2"),
    Case("planned twice", {"a.py": F}, lambda p: p.split("a.py", {"x": "f", "y": "f"}), "planned for both"),
    Case("not a module name", {"a.py": F}, lambda p: p.split("a.py", {"../x": "f"}), "cannot be a module"),
    Case(
        "a module that takes a variable's name",
        {"a.py": "N = 1\ndef f(): return 1\nf(N)\n"},
        lambda p: p.split("a.py", {"N": "f"}),
        "a.py:1: the new module would replace 'N'",
    ),
    Case("nothing", {"a.py": F}, moves([]), "nothing to move"),
    Case("two rests", {"a.py": F}, lambda p: p.split("a.py", {"x": ..., "y": ...}), "only once"),
]

SPLITS = [
    Case(
        "an empty rest makes no file",
        {"a.py": "from __future__ import annotations\n\nx = 1\n"},
        lambda project: project.split("a.py", {"b": "x", "c": ...}),
        {"a.py": None, "a/__init__.py": "", "a/b.py": "from __future__ import annotations\n\nx = 1\n"},
    ),
    Case(
        "split",
        {
            **PKG,
            "pkg/util.py": "tool = 1\n",
            "pkg/a.py": '''
                """About a."""

                from .util import tool

                __all__ = ["Model"]
                LIMIT = 3


                class Model:
                    size = LIMIT


                def build() -> Model:
                    return tool


                print(tool)
            ''',
            "app.py": "from pkg.a import Model, build\n",
        },
        lambda project: project.split("pkg/a.py", {"model": ["LIMIT", "build", "Model"], "rest": ...}),
        {
            "pkg/a.py": None,
            "pkg/a/__init__.py": '"""About a."""\n\nfrom .model import Model\n\n__all__ = ["Model"]\n',
            "pkg/a/model.py": 'from ..util import tool\n\nLIMIT = 3\n\n\ndef build() -> "Model":\n    return tool\n\n\n'
            "class Model:\n    size = LIMIT\n",
            "pkg/a/rest.py": "from ..util import tool\n\nprint(tool)\n",
            "app.py": "from pkg.a.model import Model, build\n",
        },
    ),
]


@pytest.mark.parametrize("case", CARRIED + SPLITS + REFUSED, ids=str)
@pytest.mark.filterwarnings("ignore:.*have it in quotes")
def test_move(tree, case):
    case.check(tree)


@pytest.mark.parametrize("importer", IMPORTERS)
def test_importers_are_rewired(tree, importer):
    before = {**PKG, "pkg/a.py": F + "g = 1\n", "pkg/m.py": "x = 1\n", "pkg/z.py": "y = 1\n", "pkg/user.py": importer}
    after = {"pkg/a.py": "g = 1\n", "pkg/z.py": "y = 1\n\n\n" + F, "pkg/user.py": IMPORTERS[importer]}
    Case("", before, moves(path="pkg/a.py", to="pkg/z.py"), after).check(tree)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ("", "from c import LIMIT, Thing, make\n"),
        ("[tool.isort]\norder_by_type = false\nlines_after_imports = 2\n", "from c import LIMIT, make, Thing\n\n"),
        ("[tool.black]\nline_length = 30\n", "from c import (\n    LIMIT,\n    Thing,\n    make,\n)\n"),
        (
            "[tool.ruff.lint.isort]\nforce-single-line = true\n",
            "from c import LIMIT\nfrom c import Thing\nfrom c import make\n",
        ),
    ],
)
def test_imports_follow_the_projects_settings(tree, settings, expected):
    code = "make = Thing = LIMIT = 1\n"
    tree.write({"pyproject.toml": settings, "a.py": code + "print(make, Thing, LIMIT)\n"}).move("a.py", "make", "c.py")
    assert tree.files()["a.py"].decode() == expected + "\nprint(make, Thing, LIMIT)\n"


def test_imports_follow_reorder_python_imports(tree):
    hooks = "repos:\n- hooks:\n  - id: reorder-python-imports\n"
    project = tree.write({".pre-commit-config.yaml": hooks, "a.py": "make = Thing = 1\nx = make, Thing\n"})
    project.move("a.py", "make", "c.py")
    assert tree.files()["a.py"] == b"from c import make\nfrom c import Thing\n\nx = make, Thing\n"


@pytest.mark.parametrize(
    ("files", "warning"),
    [
        ({"a.py": "def f(): return __file__\n"}, "a.py:1: __file__"),
        ({"a.py": "import os\ndef f(): os\ndef g(): os\n", "t.py": "patch('a.os')\n"}, "t.py:1 patches 'os'"),
        ({"a.py": F, "old.py": "from a import f\nprint 'x'\n"}, "old.py:2: cannot be parsed"),
    ],
)
def test_warnings_name_the_scripts_line(tree, files, warning):
    with pytest.warns(EditWarning, match=warning) as caught:
        tree.write(files).move("a.py", "f", "b.py")
    assert caught[0].filename == __file__


HELPERS = "_A = 1\ndef _b(): return _A\ndef f(): return _b(), _c, d\n_c = 1\nd = 1\n"


@pytest.mark.parametrize(
    ("files", "stranded"),
    [
        ({"a.py": HELPERS}, ["_A", "_b", "_c"]),
        ({"a.py": HELPERS + "def g(): return _b()\n"}, ["_c"]),
        ({"a.py": HELPERS, "c.py": "from a import _A\n", "unrelated.py": "_c = 2\n"}, ["_b", "_c"]),
        ({"a.py": HELPERS + "__all__ = ['_b', '_c']\n"}, None),
    ],
)
def test_private_helpers_that_stay_behind_are_named(tree, recwarn, files, stranded):
    tree.write(files).move("a.py", "f", "b.py")
    lists = [str(each.message).partition(", list ")[2] for each in recwarn]
    assert lists == ([f"{stranded} too"] if stranded else [])


def test_an_annotation_is_not_quoted_in_silence(tree):
    project = tree.write({"a.py": "Alias = int\n\n\ndef f(x: Alias): ...\n"})
    with pytest.warns(EditWarning, match="b.py: 'Alias' now comes after 'f'.*put 'Alias' first"):
        project.move("a.py", ["f", "Alias"], "b.py")
    assert tree.files()["b.py"] == b'def f(x: "Alias"): ...\n\n\nAlias = int\n'


def test_a_refused_move_gives_no_warning(tree, recwarn):
    with pytest.raises(Refused, match="cycle"):
        tree.write({"a.py": "N = 1\ndef f(): return N, __file__\ndef g(): f()\n"}).move("a.py", "f", "b.py")
    assert not recwarn.list

import pytest

from tests.edit.trees import Case

BASE = {
    "pkg/__init__.py": "",
    "pkg/util.py": "x = 1\n",
    "pkg/old.py": "from . import util\nfrom .util import x\nf = 1\n",
}

# What an importer in pkg becomes when pkg/old.py is renamed to pkg/new.py, and when it moves to lib2/sub/new.py.
IMPORTERS = [
    ("from pkg.old import f\n", "from pkg.new import f\n", "from lib2.sub.new import f\n"),
    ("from .old import *\n", "from .new import *\n", "from lib2.sub.new import *\n"),
    ("from . import old\nold.f\n", "from . import new\nnew.f\n", "from lib2.sub import new\nnew.f\n"),
    (
        "from pkg import old\nnew = old.f\n",
        "from pkg import new as old\nnew = old.f\n",
        "from lib2.sub import new as old\nnew = old.f\n",
    ),
    ("from . import old as old\n", "from . import new as new\n", "from lib2.sub import new as new\n"),
    ("import pkg.old as m\nm.f\n", "import pkg.new as m\nm.f\n", "import lib2.sub.new as m\nm.f\n"),
    ("import pkg.old\npkg.old.f\n", "import pkg.new\npkg.new.f\n", "import lib2.sub.new\nlib2.sub.new.f\n"),
    (
        "import pkg.old\npkg.old.f, pkg.y\n",
        "import pkg.new\npkg.new.f, pkg.y\n",
        "import lib2.sub.new\nimport pkg\nlib2.sub.new.f, pkg.y\n",
    ),
    (
        "import pkg as p\np.old.f\ndef g():\n    return p.y\n",
        "import pkg as p\np.new.f\ndef g():\n    return p.y\n",
        "import lib2.sub.new\nimport pkg as p\nlib2.sub.new.f\ndef g():\n    return p.y\n",
    ),
    ("import pkg\npkg.old.f\n", "import pkg\npkg.new.f\n", "import lib2.sub.new\nlib2.sub.new.f\n"),
    (
        "run('pkg.old.f', 'pkg/old.py', 'old', 'x/pkg/old.py', 'pkg.old.yaml')\n",
        "run('pkg.new.f', 'pkg/new.py', 'old', 'x/pkg/old.py', 'pkg.old.yaml')\n",
        "run('lib2.sub.new.f', 'lib2/sub/new.py', 'old', 'x/pkg/old.py', 'pkg.old.yaml')\n",
    ),
]


def moves(old, new):
    return lambda project: project.move_module(old, new)


@pytest.mark.parametrize(("importer", "renamed", "_"), IMPORTERS)
def test_rename_module(tree, importer, renamed, _):
    after = {"pkg/old.py": None, "pkg/new.py": BASE["pkg/old.py"], "pkg/user.py": renamed}
    Case("", BASE | {"pkg/user.py": importer}, moves("pkg/old.py", "pkg/new.py"), after).check(tree)


@pytest.mark.parametrize(("importer", "_", "moved"), IMPORTERS)
def test_move_to_another_package(tree, importer, _, moved):
    after = {"pkg/old.py": None, "pkg/user.py": moved, "lib2/__init__.py": "", "lib2/sub/__init__.py": ""}
    after["lib2/sub/new.py"] = "from pkg import util\nfrom pkg.util import x\nf = 1\n"
    Case("", BASE | {"pkg/user.py": importer}, moves("pkg/old.py", "lib2/sub/new.py"), after).check(tree)


CASES = [
    Case(
        "package with data",
        {
            "top/__init__.py": "from . import inner\n\n__all__ = ['inner']\n",
            "top/util.py": "",
            "top/inner/__init__.py": "from .core import f\n",
            "top/inner/core.py": "from .. import util\nf = 1\n",
            "top/inner/data.bin": b"\0\xff",
            "app.py": "from top.inner.core import f\n",
            "README.md": "See top/inner/core.py, or top.inner.core.f.\n",
        },
        moves("top/inner", "top/deep/core2"),
        {
            **dict.fromkeys(["top/inner/__init__.py", "top/inner/core.py", "top/inner/data.bin"]),
            "top/__init__.py": "from .deep import core2\n\n__all__ = ['core2']\n",
            "top/deep/__init__.py": "",
            "top/deep/core2/__init__.py": "from .core import f\n",
            "top/deep/core2/core.py": "from ... import util\nf = 1\n",
            "top/deep/core2/data.bin": b"\0\xff",
            "app.py": "from top.deep.core2.core import f\n",
            "README.md": "See top/deep/core2/core.py, or top.deep.core2.core.f.\n",
        },
    ),
    Case(
        "top-level module into a package",
        {"old.py": "f = 1\n", "pkg/__init__.py": "", "app.py": "import old\nold.f, import_module('old'), 'old'\n"},
        moves("old.py", "pkg/new.py"),
        {
            "old.py": None,
            "pkg/new.py": "f = 1\n",
            "app.py": "import pkg.new\npkg.new.f, import_module('pkg.new'), 'old'\n",
        },
    ),
    Case(
        "into a package of its own name",
        BASE | {"app.py": "from pkg.old import f\n"},
        moves("pkg/old.py", "pkg/old/core.py"),
        {
            "pkg/old.py": None,
            "pkg/old/__init__.py": "",
            "pkg/old/core.py": "from .. import util\nfrom ..util import x\nf = 1\n",
            "app.py": "from pkg.old.core import f\n",
        },
    ),
    Case("taken", BASE, moves("pkg/old.py", "pkg/util.py"), "exists already"),
    Case("taken by a package", BASE, moves("pkg/old.py", "pkg.py"), "pkg/__init__.py exists already"),
    Case("into itself", BASE, moves("pkg", "pkg/inner"), "outside itself"),
    Case("not importable", BASE | {"a.py": "import pkg.old\n"}, moves("pkg/old.py", "pkg/a-b.py"), "no way to import"),
]


@pytest.mark.parametrize("case", CASES, ids=str)
def test_move_module(tree, case):
    case.check(tree)

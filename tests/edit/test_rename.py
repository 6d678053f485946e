import pytest

from tests.edit.trees import Case

F = "def f(): ...\n"
G = "def g(): ...\n"


def renames(names, path="a.py", **options):
    return lambda project: project.rename(path, names, **options)


def marked(name, files, old, new, qualifier="", path="a.py", **options):
    """`@@` stands where the name changes, so every other occurrence of it must stay."""
    before, after = ({p: text.replace("@@", word) for p, text in files.items()} for word in (old, new))
    return Case(name, before, renames({qualifier + old: new}, path, **options), after)


FOLLOWED = [
    marked(
        "aliases re-exports and strings",
        {
            "pkg/a.py": "__all__ = ['@@']\ndef @@(): return f'{@@()} f'\n",
            "pkg/__init__.py": "from .a import @@\n",
            "one.py": "from pkg import @@ as other\nother()\nf = 1\n",
            "two.py": "import pkg.a as m, pkg\nm.@@(pkg.@@, pkg.a.@@, getattr(m, '@@'), {'f': 1}, f=2)\n",
            "three.py": "from pkg.a import *\n@@()\n",
            "test.py": "from unittest import mock\nmock.patch('pkg.a.@@')\nmock.patch('other.a.f')\n",
            "run.sh": "train --fn pkg.a.@@ --entry pkg.a:@@ f\n",
            "CHANGELOG.md": "Added pkg.a.f\n",
            "stranger.py": "from elsewhere import f\nimport json\njson.f(f)\n",
        },
        "f",
        "g",
        path="pkg/a.py",
    ),
    marked(
        "scopes",
        {
            "a.py": """
                @@ = 1
                def shadows(x): return x
                def reads(): return [@@ for y in @@], [x for x in @@], lambda x=@@: x
                def writes():
                    global @@
                    @@ += 1
                class K:
                    x = @@
                    y = x
                    def m(self): return @@, self.x
            """
        },
        "x",
        "count",
    ),
    marked(
        "quoted annotations",
        {
            "a.py": """
                class @@: ...
                def f(a: "list[@@]", b: Literal["Old"], c: Annotated["@@", "Old"]) -> '@@ | None':
                    return cast("@@", "Old")
                Alias = Optional["@@"]
                table = rows["Old"]
            """
        },
        "Old",
        "New",
    ),
    marked(
        "new syntax",
        {
            "a.py": """
                class @@: ...
                type Pair[U: @@] = tuple[@@, U]
                def hidden[T](a: T) -> T: ...
                match f"{f"{@@}"}":
                    case @@(T=1): ...
            """
        },
        "T",
        "Thing",
    ),
    marked(
        "overrides and typed receivers",
        {
            "a.py": "class Base:\n    def @@(self): ...\nclass C(Base):\n    def @@(self): super().@@()\n",
            "b.py": """
                from a import Base
                class Sibling(Base):
                    @@ = None
                class Stranger:
                    def run(self): self.run()
                def make() -> "Base | None": ...
                def use(x: Base, y: Stranger):
                    z = make()
                    x.@@(y.run(), z.@@(), Stranger().run, patch("a.C.@@"), patch.object(Base, "@@"))
            """,
        },
        "run",
        "go",
        "C.",
    ),
    marked(
        "context manager",
        {"a.py": "class C:\n    def __enter__(self): return self\n    def @@(self): ...\nwith C() as c: c.@@()\n"},
        "close",
        "shut",
        "C.",
    ),
    marked(
        "a method that nothing else is called",
        {"a.py": "class C:\n    def @@(self): ...\n", "b.py": "def f(x): x.@@.remote()\n"},
        "warm_up",
        "prepare",
        "C.",
    ),
    marked(
        "property slots and mixin",
        {
            "a.py": """
                class Mixin:
                    def show(self): return self.@@
                class C(Mixin):
                    __slots__ = ("other", "@@")
                    def __init__(self, size): self.@@ = size
                C(size=1).@@
            """
        },
        "size",
        "length",
        "C.",
    ),
    marked(
        "dataclass field",
        {"a.py": "@dataclass\nclass C:\n    @@: int\nc = C(@@=1)\nreplace(c, @@=c.@@)\ndict(size=1)\n"},
        "size",
        "length",
        "C.",
    ),
    marked(
        "parameter with keyword callers",
        {
            "a.py": "def f(@@, y): return lambda: @@\ndef other(x): f(@@=x, y=other(x=1))\n",
            "b.py": "import a\nfrom functools import partial\na.f(@@=1)\npartial(a.f, @@=2)\n",
        },
        "x",
        "width",
        "f.",
    ),
    marked(
        "parameter of a constructor",
        {
            "a.py": "class C:\n    def __init__(self, @@): ...\nclass D(C):\n"
            "    def __init__(self, x): super().__init__(@@=x)\nC(@@=D(x=1))\n"
        },
        "x",
        "width",
        "C.__init__.",
    ),
    marked(
        "parameter of an overridden method",
        {"a.py": "class C:\n    def m(self, @@): ...\nclass D(C):\n    def m(self, @@): self.m(@@=@@)\n"},
        "x",
        "width",
        "C.m.",
    ),
    marked(
        "local",
        {"a.py": "def f():\n    @@ = 1\n    def g():\n        nonlocal @@\n        @@ = 2\nx = 3\n"},
        "x",
        "y",
        "f.",
    ),
    marked("doubt left", {"a.py": "class C:\n    @@ = 1\ndef f(args): args.size\n"}, "size", "n", "C.", unsure="leave"),
    marked("doubt changed", {"a.py": "class C:\n    @@ = 1\ndef f(c): c.@@\n"}, "size", "n", "C.", unsure="change"),
    marked("left alone", {"a.py": "def @@(): ...\n", "old/b.py": "from a import f\n"}, "f", "g", leave="old"),
    marked(
        "odd import layout",
        {"a.py": "@@ = z = 1\n", "b.py": "from a import (@@,\n               z)  # why\n"},
        "f",
        "zz",
    ),
    Case("swap", {"a.py": F + G + "f(g)\n"}, renames({"f": "g", "g": "f"}), {"a.py": G + F + "g(f)\n"}),
    Case(
        "imports stay sorted",
        {"a.py": "b = c = 1\n", "m.py": "from a import b, c\n"},
        renames({"b": "d"}),
        {"a.py": "d = c = 1\n", "m.py": "from a import c, d\n"},
    ),
    Case(
        "an alias that becomes the name",
        {"a.py": F, "b.py": "from a import f as g\ng()\n"},
        renames({"f": "g"}),
        {"a.py": G, "b.py": "from a import g\ng()\n"},
    ),
    Case(
        "a fallback import keeps its name",
        {"a.py": F, "b.py": "try:\n    from fast import f\nexcept ImportError:\n    from a import f\nf()\n"},
        renames({"f": "g"}),
        {"a.py": G, "b.py": "try:\n    from fast import f\nexcept ImportError:\n    from a import g as f\nf()\n"},
    ),
    Case(
        "a self-describing f-string prints the same",
        {"a.py": "x = 1\nprint(f'{x = } {x=:>3}')\n"},
        renames({"x": "y"}),
        {"a.py": "y = 1\nprint(f'x = {y!r} x={y:>3}')\n"},
    ),
]

REFUSED = [
    Case("missing", {"a.py": "def parse(): ...\n"}, renames({"prase": "x"}), "did you mean 'parse'"),
    Case("missing file", {"a.py": F}, renames({"f": "g"}, "aa.py"), "did you mean 'a.py'"),
    Case("keyword", {"a.py": F}, renames({"f": "class"}), "cannot be a name"),
    Case("not a dict", {"a.py": F}, renames("f"), "expected a dict"),
    Case("collision", {"a.py": F + G}, renames({"f": "g"}), "a.py:2: 'g' is taken"),
    Case("two into one", {"a.py": F + G}, renames({"f": "h", "g": "h"}), "'h' is taken"),
    Case("collision elsewhere", {"a.py": F, "b.py": "from a import f\ng = 1\n"}, renames({"f": "g"}), "b.py:2"),
    Case("captured", {"a.py": F + "def h(g):\n    f()\n"}, renames({"f": "g"}), "a.py:3"),
    Case("captures a builtin", {"a.py": F + "len([])\n"}, renames({"f": "len"}), "a.py:2"),
    Case("captures a global", {"a.py": "y = 1\ndef f(x):\n    return y\n"}, renames({"f.x": "y"}), "a.py:3"),
    Case("imported", {"a.py": "from b import f\n", "b.py": F}, renames({"f": "g"}), "comes from b.py"),
    Case("hidden from a star", {"a.py": F, "b.py": "from a import *\nf()\n"}, renames({"f": "_f"}), "b.py:2"),
    Case("dunder", {"a.py": "class C:\n    def __len__(self): ...\n"}, renames({"C.__len__": "n"}), "Python itself"),
    Case("builtin base", {"a.py": "class C(dict):\n    def get(self): ...\n"}, renames({"C.get": "n"}), "dict relies"),
    Case(
        "standard base",
        {"a.py": "from threading import Thread as T\nclass C(T):\n    def run(self): ...\n"},
        renames({"C.run": "go"}),
        "a.py:3: the base class T relies on 'run'",
    ),
    Case(
        "declared override",
        {"a.py": "class C(nn.Module):\n    @override\n    def forward(self): ...\n"},
        renames({"C.forward": "go"}),
        "Module relies",
    ),
    Case("fixture", {"a.py": "@pytest.fixture\n" + F}, renames({"f": "g"}), "a.py:2: tests ask for the fixture"),
    Case("mangling", {"a.py": "class C:\n    def m(self): ...\nC().m()\n"}, renames({"C.m": "__m"}), "a.py:3"),
    Case(
        "a subclass has the name",
        {"a.py": "class C:\n    def m(self): ...\n", "b.py": "import a\nclass D(a.C):\n    n = 1\n"},
        renames({"C.m": "n"}),
        "b.py:3: D already has 'n'",
    ),
    Case(
        "ambiguous receiver",
        {"a.py": "class C:\n    def m(self): ...\nclass D:\n    def m(self): ...\ndef f(x):\n    x.m()\n"},
        renames({"C.m": "n"}),
        "ambiguous.*a.py:6",
    ),
    Case(
        "keyword through a wrapper",
        {"a.py": "@ray.remote\ndef f(x): ...\nf.remote(x=1)\n"},
        renames({"f.x": "y"}),
        "ambiguous.*a.py:3",
    ),
    Case("does not parse", {"a.py": F + "print 'x'\n"}, renames({"f": "g"}), "a.py:2: cannot be parsed"),
]


@pytest.mark.parametrize("case", FOLLOWED + REFUSED, ids=str)
def test_rename(tree, case):
    case.check(tree)

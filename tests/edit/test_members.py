"""Method to function, reorder and comment."""

import pytest

from tests.edit.trees import Case


def lifts(method="C.m", name="f"):
    return lambda project: project.method_to_function("a.py", {method: name})


def reorders(*names, within=""):
    return lambda project: project.reorder("a.py", names, within=within)


def in_class(*lines):
    return {"a.py": "class C:\n" + "".join(f"    {line}".rstrip() + "\n" for line in lines)}


METHODS = [
    Case(
        "call sites",
        {
            "a.py": '''
                class C:
                    def other(self):
                        self.m(self.m())
                        self.m(
                            1,
                        )
                        self.m(x for x in ())

                    # Why.
                    def m(self, x=0):
                        """One.

                        Two.
                        """
                        return """
                        kept"""


                C.m(C())
            ''',
            "b.py": "from a import C\n\nC().m(x=1)\n",
        },
        lifts(),
        {
            "a.py": '''
                class C:
                    def other(self):
                        f(self, f(self))
                        f(
                            self,
                            1,
                        )
                        f(self, (x for x in ()))


                # Why.
                def f(self, x=0):
                    """One.

                    Two.
                    """
                    return """
                        kept"""


                f(C())
            ''',
            "b.py": "from a import C, f\n\nf(C(), x=1)\n",
        },
    ),
    Case(
        "static",
        in_class("@staticmethod", "def m(x): ...") | {"b.py": "from a import C\n\nmap(C.m, [])\n"},
        lifts(),
        {"a.py": "class C:\n    pass\n\n\ndef f(x): ...\n", "b.py": "from a import f\n\nmap(f, [])\n"},
    ),
    Case(
        "overridden",
        in_class("def m(self): ...") | {"b.py": "from a import C\nclass D(C):\n    def m(self): ...\n"},
        lifts(),
        "b.py:2: C.m overrides or is overridden by D.m",
    ),
    Case("super", in_class("def m(self):", "    super().x()"), lifts(), "a.py:3: C.m needs super"),
    Case("mangling", in_class("def m(self):", "    self.__x"), lifts(), "a.py:3.*mangling of '__x'"),
    Case("property", in_class("@property", "def m(self): ..."), lifts(), "decorated with property"),
    Case("class default", in_class("N = 1", "def m(self, n=N): ..."), lifts(), "tied to the class body by 'N'"),
    Case(
        "bound", in_class("def m(self):", "    return self.m"), lifts(), "a.py:3: m is used here other than by a call"
    ),
    Case("captured", in_class("def m(self, f):", "    self.m(1)"), lifts(), "a.py:2: 'f' is taken"),
    Case("patched", in_class("def m(self): ...") | {"t.py": "patch('a.C.m')\n"}, lifts(), "t.py:1 patches"),
    Case("missing", in_class("def make(self): ..."), lifts("C.mako"), "did you mean 'make'"),
]

ORDERS = [
    Case(
        "unlisted members and headings keep their places",
        in_class(
            "# heading",
            "",
            "# about a",
            "def a(self): ...",
            "",
            "def kept(self): ...",
            "",
            "@property",
            "def b(self): ...",
            "",
            "@b.setter",
            "def b(self, v): ...",
        ),
        reorders("b", "a", within="C"),
        in_class(
            "# heading",
            "",
            "@property",
            "def b(self): ...",
            "",
            "def kept(self): ...",
            "",
            "@b.setter",
            "def b(self, v): ...",
            "",
            "# about a",
            "def a(self): ...",
        ),
    ),
    Case(
        "annotations that come too early are quoted",
        {"a.py": "class A: ...\n\n\ndef f(x: list[A]) -> A | None: ...\n"},
        reorders("f", "A"),
        {"a.py": 'def f(x: list["A"]) -> "A | None": ...\n\n\nclass A: ...\n'},
    ),
    Case(
        "a definition gets room",
        {"a.py": "X = 1\nY = 2\n\n\ndef f(): ...\n"},
        reorders("X", "f", "Y"),
        {"a.py": "X = 1\n\n\ndef f(): ...\n\n\nY = 2\n"},
    ),
    Case("base class", {"a.py": "class A: ...\nclass B(A): ...\n"}, reorders("B", "A"), "would not find the 'A'"),
    Case("through a call", {"a.py": "N = 1\ndef f(): return N\nx = f()\n"}, reorders("f", "x", "N"), "the 'N'"),
    Case("shadowing", in_class("x = list", "def list(self): ..."), reorders("list", "x", within="C"), "the 'list'"),
    Case(
        "fields", {"a.py": "@dataclass\nclass C:\n    a: int\n    b: int\n"}, reorders("b", "a", within="C"), "a.py:4"
    ),
    Case("twice", {"a.py": "a = 1\nb = 2\n"}, reorders("b", "a", "b"), "once"),
    Case(
        "comments",
        in_class("x = 1", "# old", "@cache", "def m(self): ..."),
        lambda project: (
            project.comment("a.py", "new\n\nlines", above="C.m"),
            project.comment("a.py", "heading", above="C.m", detached=True),
        ),
        {
            "a.py": "class C:\n    x = 1\n\n    # heading\n\n    # old\n    # new\n    #\n"
            "    # lines\n    @cache\n    def m(self): ...\n"
        },
    ),
]


@pytest.mark.parametrize("case", METHODS + ORDERS, ids=str)
@pytest.mark.filterwarnings("ignore:.*have it in quotes")
def test_members(tree, case):
    case.check(tree)

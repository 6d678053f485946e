import pytest

from tests.edit.trees import Behaviour

F = "def f(a, b, c=3):\n    return a, b, c\ndef say(n):\n    print(n)\n    return n\n"


def change(*parameters, name="f", **options):
    return lambda project: project.change_signature("m.py", name, parameters, **options)


CASES = [
    Behaviour(
        "calls within calls",
        F + "print(f(1, f(2, 3, 4)), f(1, b=2))\n",
        change("b", "a", "*", "c"),
        "f(f(3, 2, c=4), 1), f(a=1, b=2)",
    ),
    Behaviour(
        "effects keep their order",
        F + "print(f(say(1), say(2)))\n",
        change("b", "a", "c"),
        "f(a=say(1), b=say(2))",
    ),
    Behaviour("positional only", F + "print(f(b=2, a=1))\n", change("a", "b", "/", "c"), "f(1, 2)"),
    Behaviour(
        "comments stay with their lines",
        """
        def f(
            a: int,  # first
            # second
            b: int,
        ):
            return a - b
        print(f(
            1,  # one
            2  # two
        ))
        """,
        change("b", "a"),
        "    # second\n    b: int,\n    a: int,  # first\n):\n    return a - b\nprint(f(\n    2,  # two\n"
        "    1  # one\n))",
    ),
    Behaviour(
        "one is dropped and one is added",
        "def f(a, old, b):\n    return a, b\nprint(f(1, None, 2))\n",
        change("a", "b", "new: int = 0"),
        "def f(a, b, new: int = 0):\n    return a, b\nprint(f(1, 2))",
    ),
    Behaviour(
        "overrides",
        """
        class A:
            def f(self, a, b):
                return a, b
        class B(A):
            def f(self, a, b, loud=False):
                return super().f(a, b), loud
        class C(A):
            def f(self, *args, **kwargs):
                return super().f(*args, **kwargs)
        print(A.f(A(), 1, 2), B().f(1, 2, True), C().f(1, 2))
        """,
        change("self", "b", "a", name="A.f"),
        "def f(self, b, a, loud=False):\n        return super().f(b, a), loud",
    ),
    Behaviour(
        "a constructor",
        """
        class A:
            def __init__(self, a, b):
                print(a, b)
        class B(A):
            @classmethod
            def make(cls):
                return cls(1, 2)
        class C(A):
            def __init__(self, x, y):
                super().__init__(x, y)
        B.make(), B(3, 4), C(5, 6)
        """,
        change("self", "b", "a", name="A"),
        "super().__init__(y, x)\nB.make(), B(4, 3), C(5, 6)",
    ),
    Behaviour(
        "a generator becomes a keyword",
        "def f(xs):\n    return sum(xs)\nprint(f(n for n in (1, 2)))\n",
        change("*", "xs"),
        "f(xs=(n for n in (1, 2)))",
    ),
    Behaviour("a callback that still fits", F + "print(*map(f, [1], [2]))\n", change("a", "b", "c", "d=0"), "d=0"),
    Behaviour("a callback", F + "map(f, x, y)\n", change("b", "a", "c"), refused="m.py:6.*other than by a call"),
    Behaviour("unpacking", F + "f(*x)\n", change("b", "a", "c"), refused="unpacked"),
    Behaviour("one that is read", F, change("a", "b"), refused="uses 'c'; keep it"),
    Behaviour("an effect would go", "def f(a):\n    pass\nf(g())\n", change(), refused="may have an effect"),
    Behaviour("a default too early", F, change("c", "a", "b"), refused="no valid signature"),
    Behaviour("a new one with no default", F, change("a", "b", "c", "d"), refused="needs a default"),
    Behaviour(
        "cls may have another constructor",
        "class A:\n    def __init__(self, a, b): ...\n    @classmethod\n    def make(cls):\n        return cls(1, 2)\n"
        "class B(A):\n    def __init__(self, a, b): ...\n",
        change("self", "b", "a", name="A"),
        refused=r"ambiguous.*m.py:5 \(cls\)",
    ),
    Behaviour("a fixture", "def test_a(db):\n    pass\n", change(name="test_a"), refused="the fixture 'db'"),
    Behaviour(
        "a decorator that passes everything on",
        "def d(g):\n    def w(*a, **k):\n        return g(*a, **k)\n    return w\n"
        "@d\ndef f(a, b):\n    return a - b\nprint(f(1, 5))\n",
        change("b", "a"),
        "f(5, 1)",
    ),
    Behaviour(
        "a decorator that looks at an argument",
        "def d(g):\n    def w(*a, **k):\n        return a[0] and g(*a, **k)\n    return w\n@d\ndef f(a, b): ...\n",
        change("b", "a"),
        refused="@d may pass",
    ),
    Behaviour(
        "a method that only a computed name reaches",
        "class A:\n    def visit_x(self, a, b): ...\n"
        "    def go(self, kind):\n        getattr(self, f'visit_{kind}')(1, 2)\n",
        change("self", "b", "a", name="A.visit_x"),
        refused="m.py:4 may call visit_x by a computed name",
    ),
    Behaviour(
        "a doctest",
        '"""\n>>> f(1, 2)\n"""\n' + F + "print(f(1, 2))\n",
        change("b", "a", "c"),
        warns="m.py:2: a doctest",
    ),
    Behaviour(
        "an exception",
        "class E(Exception):\n    def __init__(self, a, b):\n        self.a = a\nprint(E(1, 2).a)\n",
        change("self", "b", "a", name="E"),
        warns="keeps its arguments in `args`",
    ),
    Behaviour(
        "equal arguments", F + "print(f(None, None), f(1, 2))\n", change("b", "a", "c"), "f(None, None), f(2, 1)"
    ),
    Behaviour("a decorator", "@inject\ndef f(a, b):\n    pass\n", change("b", "a"), refused="@inject may pass"),
    Behaviour(
        "self",
        "class A:\n    def f(self, a):\n        pass\n",
        change("a", name="A.f"),
        refused="list 'self' first",
    ),
]


@pytest.mark.parametrize("case", CASES, ids=str)
def test_change_signature(tree, case):
    case.check(tree)

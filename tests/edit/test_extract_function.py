import pytest

from tests.edit.trees import Behaviour


def extract(first, last=None, within="f", name="part", **options):
    return lambda project: project.extract_function("m.py", within, name, first=first, last=last or first, **options)


CASES = [
    Behaviour(
        "a cast",
        "from typing import cast\ndef f(n):\n    k = cast(int, n) + 1\n    print(k)\n    return k\nprint(f(1))\n",
        extract("k =", "print"),
    ),
    Behaviour(
        "a module that the function imports",
        "def f(n):\n    import json\n    print(json.dumps(n))\nf(1)\n",
        extract("print"),
        "part(n, json)",
        warns="'json' becomes a parameter",
    ),
    Behaviour(
        "a decorated definition, by its def",
        "def f(n):\n    @staticmethod\n    def g():\n        return 2\n    return g() + n\nprint(f(1))\n",
        extract("def g("),
        "def part():\n    @staticmethod\n",
    ),
    Behaviour(
        "a base from another library",
        "try:\n    from torch import Module\nexcept ImportError:\n    Module = object\n"
        "class A(Module):\n    def f(self):\n        print(type(self))\nA().f()\n",
        extract("print", within="A.f"),
        warns="A derives from Module, whose code is not here",
    ),
    Behaviour(
        "parameters, results, comments and annotations",
        """
        def f(words: list[str], gap: int) -> str:
            edge = "|"
            # Measure first.
            width = max(map(len, words)) + gap  # the widest
            cells = [word.ljust(width) for word in words]
            return edge.join(cells) + str(width)
        print(f(["a", "bc"], 1))
        """,
        extract("width =", "cells ="),
        "def part(words: list[str], gap: int):\n    # Measure first.\n"
        "    width = max(map(len, words)) + gap  # the widest\n"
        "    cells = [word.ljust(width) for word in words]\n    return width, cells\n\n\ndef f(",
    ),
    Behaviour(
        "a value that the next round of a loop reads",
        "def f():\n    last = 0\n    for n in (3, 4):\n        print(last)\n        last = n\nf()\n",
        extract("print(last)", "last = n"),
        "        last = part(last, n)\n",
    ),
    Behaviour(
        "a loop that may not run",
        "def f(xs):\n    x = 9\n    for x in xs:\n        pass\n    return x\nprint(f([]), f([1]))\n",
        extract("for x"),
        "x = part(xs, x)",
    ),
    Behaviour(
        "a method, with super and a private name",
        """
        class A:
            def f(self):
                return 1
        class B(A):
            __step = 2
            def f(self):
                n = super().f()
                n += B.__step
                return n
        print(B().f())
        """,
        extract("n = super", "n +=", within="B.f"),
        "n = self.part()\n        return n\n\n    def part(self):",
    ),
    Behaviour(
        "the end of a class method",
        "class A:\n    @classmethod\n    def f(cls):\n        print(1)\n        print(cls.__name__)\nA.f()\n",
        extract("print(cls", within="A.f"),
        "        cls.part()\n\n    @classmethod\n    def part(cls):\n",
    ),
    Behaviour(
        "no self, so a function above the class",
        "class A:\n    def f(self, n):\n        print(n)\nA().f(1)\n",
        extract("print", within="A.f"),
        "def part(n):\n    print(n)\n\n\nclass A:",
    ),
    Behaviour(
        "a method on request",
        "class A:\n    def f(self, n):\n        print(n)\nA().f(1)\n",
        extract("print", within="A.f", name="A.part"),
        "def part(self, n):",
    ),
    Behaviour(
        "await",
        "import asyncio\nasync def f():\n    n = await asyncio.sleep(0, 2)\n    return n\nprint(asyncio.run(f()))\n",
        extract("n ="),
        "n = await part()",
    ),
    Behaviour(
        "yield",
        "def f():\n    n = 1\n    yield n\n    n += 1\n    yield n\nprint(list(f()))\n",
        extract("yield n\n", "n += 1"),
        shows="n = yield from part(n)",
    ),
    Behaviour(
        "a global",
        "N = 0\ndef f():\n    global N\n    N += 1\nf()\nprint(N)\n",
        extract("N += 1"),
        "def part():\n    global N\n",
    ),
    Behaviour(
        "a nested function gets a sibling",
        "def g(k):\n    def f(n):\n        return n + k\n    return f\nprint(g(1)(2))\n",
        extract("return n", within="g.f"),
        "    def part(n):\n        return n + k\n",
    ),
    Behaviour(
        "an early return at the function's end",
        "def f(n):\n    n += 1\n    if n > 1:\n        return 'big'\n    print(n)\nprint(f(0), f(1))\n",
        extract("if n", "print(n)"),
        "return part(n)",
    ),
    Behaviour(
        "another file, with its imports",
        "import json\n\n\ndef f(n):\n    text = json.dumps(n)\n    return text\n\n\nprint(f(1))\n",
        extract("text =", to="wire.py"),
        "import json\n\n\ndef part(n):",
    ),
    Behaviour(
        "a string keeps its margin",
        "def f(n):\n    if n:\n        text = '''a\n        b'''\n        print(text)\nf(1)\n",
        extract("text ="),
        "    text = '''a\n        b'''\n",
    ),
    Behaviour(
        "a value that a handler reads",
        "def f():\n    try:\n        step = 1\n        work()\n    except OSError:\n        print(step)\n",
        extract("step =", "work"),
        refused="'step' is read after an exception",
    ),
    Behaviour(
        "a value that outlives a suppressed error",
        "def f():\n    with suppress(OSError):\n        step = 1\n        work()\n    print(step)\n",
        extract("step =", "work"),
        refused="'step' is read after an exception",
    ),
    Behaviour(
        "a result that may be unbound",
        "def f(n):\n    if n:\n        x = 1\n    return n and x\n",
        extract("if n"),
        refused="m.py:3: 'x' is read later, and may be unbound",
    ),
    Behaviour(
        "a parameter that may be unbound",
        "def f(n):\n    if n:\n        x = 1\n    print(n and x)\n",
        extract("print"),
        refused="'x' may be unbound here",
    ),
    Behaviour(
        "a closure made earlier",
        "def f():\n    n = 0\n    show = lambda: n\n    n = 1\n    print(show())\n",
        extract("n = 1", "print"),
        refused="closure would no longer share 'n'",
    ),
    Behaviour(
        "a closure over what changes later",
        "def f():\n    n = 0\n    show = lambda: n\n    n = 1\n    print(show())\n",
        extract("show ="),
        refused="closure would no longer share 'n'",
    ),
    Behaviour(
        "a getter keeps its setter beside it",
        "class A:\n    @property\n    def f(self):\n        n = id(self) > 0\n        return n\n"
        "    @f.setter\n    def f(self, n):\n        pass\nprint(A().f)\n",
        extract("n = id", within="A.f"),
        "        pass\n\n    def part(self):",
    ),
    Behaviour("continue", "def f():\n    for n in x:\n        continue\n", extract("continue"), refused="whole loop"),
    Behaviour(
        "a return on some paths",
        "def f(n):\n    if n:\n        return 1\n    g()\n",
        extract("if n"),
        refused="only some paths return",
    ),
    Behaviour("locals", "def f(n):\n    m = n\n    g(locals())\n", extract("m ="), refused="sees all local"),
    Behaviour("two fits", "def f():\n    g(1)\n    g(2)\n", extract("g("), refused="ambiguous.*m.py:2"),
    Behaviour("no fit", "def f():\n    total = 1\n", extract("totl ="), refused="did you mean 'total = 1'"),
    Behaviour("two blocks", "def f():\n    if a:\n        b\n    c\n", extract("b", "c"), refused="one block"),
    Behaviour("a taken name", "def f():\n    g(len)\n", extract("g(", name="len"), refused="'len' is taken"),
]


@pytest.mark.parametrize("case", CASES, ids=str)
def test_extract_function(tree, case):
    case.check(tree)

import pytest

from tests.edit.trees import Behaviour

NOISY = "def say(n):\n    print(n)\n    return n\n"


def inline(name="f", path="m.py"):
    return lambda project: project.inline(path, name)


CASES = [
    Behaviour(
        "precedence, keywords and a default",
        "def f(a, b=2):\n    return a - b\ndef g(x):\n    return 3 * f(x), f(b=x, a=1), -f(x + 1) ** 2\nprint(g(5))\n",
        inline(),
        "3 * (x - 2), 1 - x, -(x + 1 - 2) ** 2",
    ),
    Behaviour(
        "the later lines of an expression follow it, and those of a string do not",
        "def f(a):\n    return [\n        a,\n        '''x\\n    y''',\n    ]\n"
        "def g(x):\n    if x:\n        return f(x)\nprint(g(1))\n",
        inline(),
        "        return [\n            x,\n            '''x\\n    y''',\n        ]\n",
    ),
    Behaviour(
        "the later lines of a test and of a result follow them",
        "def f(a):\n    if (\n        a\n    ):\n        return [\n            a,\n        ]\n    return []\n"
        "def g(x):\n    if x:\n        y = f(x)\n        print(y)\ng(1)\n",
        inline(),
        "        if (\n            x\n        ):\n            y = [\n                x,\n            ]\n",
    ),
    Behaviour(
        "the later lines of a constant follow it",
        "f = (\n    1,\n    2,\n)\ndef g():\n    return f\nprint(g())\n",
        inline(),
        "    return (\n        1,\n        2,\n    )\n",
    ),
    Behaviour("a call in its own argument", "def f(a):\n    return a * 2\nprint(f(f(1 + 1)))\n", inline(), "* 2 * 2"),
    Behaviour(
        "an argument that is read twice is evaluated once",
        NOISY + "def f(a):\n    return a * a\ndef g():\n    return 1 + f(say(3))\nprint(g())\n",
        inline(),
        "    a = say(3)\n    return 1 + a * a\n",
    ),
    Behaviour(
        "arguments keep their order",
        NOISY + "def f(a, b):\n    return b - a\ndef g():\n    x = f(say(1), say(2))\n    return x\nprint(g())\n",
        inline(),
        "    a = say(1)\n    b = say(2)\n    x = b - a\n",
    ),
    Behaviour(
        "an argument that is not read",
        NOISY + "def f(a):\n    return 0\ndef g():\n    return f(say(1))\nprint(g())\n",
        inline(),
        "    say(1)\n    return 0\n",
    ),
    Behaviour(
        "a comprehension does not capture the argument",
        "def f(a):\n    return [a + i for i in (1, 2)]\ndef g(i):\n    return f(i)\nprint(g(10))\n",
        inline(),
        "[i + i_2 for i_2 in (1, 2)]",
    ),
    Behaviour(
        "a variable that the caller still needs",
        "def f(n):\n    # Double it.\n    n *= 2\n    return n\ndef g(n):\n    m = f(n)\n    return n, m\n"
        "print(g(1))\n",
        inline(),
        "    n_2 = n\n    # Double it.\n    n_2 *= 2\n    m = n_2\n",
    ),
    Behaviour(
        "a variable that the result replaces",
        "def f(n):\n    n *= 2\n    return n\ndef g(n):\n    n = f(n)\n    return n\nprint(g(1))\n",
        inline(),
        "def g(n):\n    n *= 2\n    return n\n",
    ),
    Behaviour(
        "guard clauses become branches",
        """
        def f(n):
            if n < 0:
                return "low"
            n -= 1
            if n:
                return "high"  # still above
        def g(k):
            word = f(k)
            return word
        print(g(-1), g(1), g(2))
        """,
        inline(),
        '    else:\n        n -= 1\n        if n:\n            word = "high"  # still above\n        else:\n',
    ),
    Behaviour(
        "a return in a loop, where the caller returns too",
        "def f(xs):\n    for x in xs:\n        return x\ndef g(ys):\n    return f(ys)\nprint(g([]), g([1]))\n",
        inline(),
        "    for x in ys:\n        return x\n    return None\n",
    ),
    Behaviour(
        "a method",
        "class A:\n    k = 2\n    def f(self, n):\n        return self.k * n\n    def g(self):\n"
        "        return self.f(2)\nprint(A().g(), A().f(3))\n",
        inline("A.f"),
        "A().k * 3",
    ),
    Behaviour(
        "await",
        "import asyncio\nasync def f():\n    await asyncio.sleep(0)\n    return 1\n"
        "async def g():\n    n = await f()\n    print(n)\nasyncio.run(g())\n",
        inline(),
        "    await asyncio.sleep(0)\n    n = 1\n",
    ),
    Behaviour(
        "imports follow into other files",
        {
            "lib.py": 'import json\n\n__all__ = ["f", "K"]\nK = [1]\n\n\ndef f(n):\n    return json.dumps(K + [n])\n',
            "m.py": "import lib\nfrom lib import f as dump\n\nprint(dump(1), lib.f(2))\n",
        },
        inline(path="lib.py"),
        '__all__ = ["K"]\nK = [1]\n\nimport json\n\nfrom lib import K\n\n'
        "print(json.dumps(K + [1]), json.dumps(K + [2]))",
        warns="leaves the `__all__` of lib.py",
    ),
    Behaviour(
        "a constant",
        {
            "lib.py": 'BASE = 2\nK = BASE + 1\nWORD = "a"\n',
            "m.py": "from lib import K\n\nprint(K * 2, K.real)\n",
        },
        inline("K", "lib.py"),
        "from lib import BASE\n\nprint((BASE + 1) * 2, (BASE + 1).real)",
    ),
    Behaviour(
        "a string in an f-string", 'K = "a"\nprint(f"{K}", f"{K=}")\n', inline("K"), """f"{'a'}", f"K={'a'!r}\""""
    ),
    Behaviour("a constant of a class", "class A:\n    K = 2\nprint(A.K.real)\n", inline("A.K"), "(2).real"),
    Behaviour("a library's constant", "import math\nK = 2 * math.pi\nprint(1 / K)\n", inline("K"), "1 / (2 * math.pi)"),
    Behaviour(
        "a receiver that is read first needs no variable",
        "class Log(list):\n    def f(self, n):\n        self.append(n)\n"
        "def g(logs):\n    logs[0].f(1)\n    return logs\nprint(g([Log()]))\n",
        inline("Log.f"),
        "    logs[0].append(1)\n",
        warns=r"nothing shows that `logs\[0\]` is a Log",
    ),
    Behaviour(
        "at the top level",
        "def f(a):\n    print(a)\n    print(-a)\nf(1)\n",
        inline(),
        "print(1)\nprint(-1)\n",
        warns="statements of the module",
    ),
    Behaviour(
        "guard clauses within an expression",
        "def f(n):\n    if n < 0:\n        return 'low'\n    return 'high'\n"
        "def g(k):\n    return f(k).upper()\nprint(g(-1), g(1))\n",
        inline(),
        "return result.upper()",
    ),
    Behaviour(
        "a name that may be computed",
        "class A:\n    def on_a(self):\n        return 1\n    def go(self, kind):\n"
        "        return getattr(self, 'on_' + kind, str)(), self.on_a()\nprint(A().go('b'))\n",
        inline("A.on_a"),
        warns="m.py:5 may look up 'on_a'",
    ),
    Behaviour("a variable would be global", "def f():\n    n = g()\nf()\n", inline(), refused="only an expression"),
    Behaviour("a pattern", "import re\nK = re.compile('a', re.I)\nprint(K.sub('', 'Ab'))\n", inline("K"), "re.I).sub("),
    Behaviour("classes", "import ast\nK = (ast.For, ast.If)\nprint(isinstance(1, K))\n", inline("K"), "(1, (ast.For"),
    Behaviour("a set of letters", "K = frozenset('ab')\nprint('a' in K)\n", inline("K"), "in frozenset('ab')"),
    Behaviour(
        "a constant that chooses a branch",
        "def f(loud=False):\n    if loud:\n        print(1)\n    print(2)\ndef g():\n    f()\ng()\n",
        inline(),
        warns="leaves `if False:`",
    ),
    Behaviour("a list", "K = []\nK.append(1)\n", inline("K"), refused="one object"),
    Behaviour("a variable", "K = 1\nK += 1\n", inline("K"), refused="bound once"),
    Behaviour("a default list", "def f(a=[]):\n    return a\nf()\n", inline(), refused="made once"),
    Behaviour("a callback", "def f():\n    return 1\nmap(f, x)\n", inline(), refused="m.py:3.*other than by a call"),
    Behaviour("recursion", "def f():\n    return f()\n", inline(), refused="calls itself"),
    Behaviour("a decorator", "@cache\ndef f():\n    return 1\nf()\n", inline(), refused="decorated with cache"),
    Behaviour("a generator", "def f():\n    yield 1\ndef g():\n    x = f()\n", inline(), refused="but later"),
    Behaviour(
        "a name that the caller hides",
        "def f(a):\n    return len(a)\ndef g(len):\n    return f(len)\n",
        inline(),
        refused="'len' means something else",
    ),
    Behaviour(
        "a call that may not run",
        "def f():\n    work()\n    return 1\ndef g(a):\n    return a and f()\n",
        inline(),
        refused="not the first thing",
    ),
    Behaviour(
        "an override",
        "class A:\n    def f(self):\n        return 1\nclass B(A):\n    def f(self):\n        return 2\nA().f()\n",
        inline("A.f"),
        refused="overridden",
    ),
    Behaviour(
        "a patch",
        {"m.py": "def f():\n    return 1\nf()\n", "t.py": 'patch("m.f")\n'},
        inline(),
        refused="t.py:1 patches",
    ),
]


@pytest.mark.parametrize("case", CASES, ids=str)
def test_inline(tree, case):
    case.check(tree)

"""Renames and respellings that leave out some places. One that changes the program's result is never `mechanical`."""

import re

from tests.check.generated import judge

# Each `@` is a place where the name stands, and a careless rename leaves some of them as they were.
METHODS = {
    "shapes.py": [
        "class Base:\n    def @(self): return 1\n    def twice(self): return 2 * self.@()\n",
        "class Child(Base):\n    def @(self): return 3\n",
        "class Other(Base):\n    def @(self): return super().@() + 4\n",
        "class Duck:\n    def @(self): return 5\n",
    ],
    "app.py": [
        "import shapes\nKINDS = [getattr(shapes, each, shapes.Base) for each in ('Child', 'Other', 'Duck')]\n",
        "def a(): return [kind().@() for kind in KINDS]\n",
        "def b(): return [kind().twice() for kind in KINDS[:2]]\n",
        "def c(): return getattr(shapes.Base(), '@', int)()\n",
        "def d(): return hasattr(KINDS[2], '@')\n",
        "def typed(x: shapes.Base): return x.@()\ndef e(): return typed(KINDS[2]())\n",
    ],
}
ATTRIBUTES = {
    "shapes.py": [
        "class Base:\n    def __init__(self): self.@ = 1\n    def show(self): return self.@\n",
        "class Child(Base):\n    def grow(self): self.@ = 7\n",
        "def poke(x):\n    x.@ = 9\n    return x.show()\n",
    ],
    "app.py": [
        "import shapes\n",
        "def a(): return shapes.Base().@\n",
        "def b():\n    x = shapes.Base()\n    x.@ += 1\n    return x.show()\n",
        "def c():\n    x = shapes.Base()\n    setattr(x, '@', 4)\n    return x.show()\n",
        "def d():\n    match shapes.Base():\n        case shapes.Base(@=1): return 1\n",
        "def e(): return list(vars(shapes.Base()).values())\n",
    ],
}
PARAMETERS = {
    "shapes.py": [
        "def area(@=1, **rest): return @, len(rest)\nclass Box:\n    def fit(self, @=2): return @\n",
        "class Crate(Box):\n    def fit(self, @=3): return -@\n",
    ],
    "app.py": [
        "import functools, shapes\n",
        "def a(): return shapes.area(@=5)\n",
        "def b(): return functools.partial(shapes.area, @=6)()\n",
        "def c(): return [x.fit(@=7) for x in (shapes.Box(), getattr(shapes, 'Crate', shapes.Box)())]\n",
        "def d(): return shapes.area(**dict(@=8))\n",
    ],
}
GLOBALS = {
    "shapes.py": [
        "@ = 1\ndef read(): return @\n",
        "def reset():\n    global @\n    @ = 0\n",
    ],
    "app.py": [
        "import shapes\n",
        "def a():\n    shapes.@ = 5\n    return shapes.read()\n",
        "def b():\n    from shapes import @\n    return @\n",
        "def c():\n    getattr(shapes, 'reset', int)()\n    return shapes.read()\n",
        "def d(): return getattr(shapes, '@', None)\n",
    ],
}


def rename(chance):
    base, target, care = {}, {}, chance.choice([1, 0.9, 0.7])
    for path, (first, *others) in chance.choice([METHODS, ATTRIBUTES, PARAMETERS, GLOBALS]).items():
        text = first + "".join(each for each in others if chance.random() < 0.6)
        if path == "app.py":
            text += f"def main(): return [{', '.join(f'{name}()' for name in re.findall(r'def (.)[(]', text))}]\n"
        base[path] = text.replace("@", "extent")
        lines = text.splitlines(keepends=True)
        target[path] = "".join(line.replace("@", "reach" if chance.random() < care else "extent") for line in lines)
    return base, target


def respell(chance):
    """Turn a copy of a module's variable into a read through the module, or the other way round."""
    state = "LEVEL = 1\ndef bump():\n    global LEVEL\n    LEVEL += 1\n" * chance.choice([0, 1])
    state = state or "LEVEL = 1\ndef bump(): pass\n"
    between = chance.choice(["bump()", "poke()", "pass"])
    helper = "import state\ndef poke(): " + chance.choice(["state.LEVEL = 8", "setattr(state, 'LEVEL', 9)", "pass"])
    forms = [
        f"def main():\n    from state import LEVEL\n    {between}\n    return LEVEL\n",
        f"def main():\n    import state\n    {between}\n    return state.LEVEL\n",
        f"from state import LEVEL\ndef main():\n    {between}\n    return LEVEL\n",
        f"import state\ndef main():\n    {between}\n    return state.LEVEL\n",
    ]
    head = "from helper import poke\nfrom state import bump\n"
    return [{"state.py": state, "helper.py": helper + "\n", "app.py": head + form} for form in chance.sample(forms, 2)]


def test_a_rename_that_changes_behaviour_never_passes(history):
    counts = judge(history, rename, 60, runs_all_code=False)
    assert min(counts["changed"], counts["passed"]) >= 5


def test_a_respelling_that_changes_behaviour_never_passes(history):
    counts = judge(history, respell, 50)
    assert min(counts["changed"], counts["passed"]) >= 5

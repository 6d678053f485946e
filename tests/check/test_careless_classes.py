"""Members moved at random through random hierarchies. A move that changes what a program gives never passes."""

import copy

from tests.check.generated import judge, outcome

NAMES = ("load", "save", "size", "__len__", "on_open")
BODIES = (
    "def {name}(self):\n        return {n}",
    "def {name}(self):\n        return {n}",
    "def {name}(self):\n        return 7",
    "def {name}(self):\n        return {n} + 10 * super().{name}()",
    "def {name}(self):\n        return {n} + 10 * self.load()",
    "@classmethod\n    def {name}(cls):\n        return {n}",
    "def {name}(self):\n        return getattr(self, '_Top__key', 0) + len(__class__.__name__)",
)
TOP_EXTRAS = (
    *("",) * 8,
    "def __getattr__(self, name):\n        return lambda: name",
    "def __init_subclass__(cls):\n        SEEN.append(sorted(n for n in vars(cls) if n[0] != '_'))",
    "def handle(self, event):\n        return getattr(self, 'on_' + event, int)()",
    "__slots__ = ()",
)
OBSERVERS = (
    *("0",) * 6,
    "hasattr({c}(), '{name}')",
    "bool({c}())",
    "isinstance({c}(), {d})",
    "sorted(n for n in vars({c}) if n[0] != '_')",
    "len({c}.__mro__)",
    "len({c}.__subclasses__())",
    "[n for n in dir({c}()) if n[0] != '_']",
    "(setattr({d}, '{name}', lambda self: -1), {c}().{name}())",
    "{c}().handle('open')",
    "{d}.{name}({c}())",
)


def make_classes(chance):
    """Return the bases and the members of each class, by its name."""
    classes = {"Top": ([], {"": extra} if (extra := chance.choice(TOP_EXTRAS)) else {})}
    for name in ("Left", "Right", "Low", "Leaf")[: chance.randint(2, 4)]:
        classes[name] = (
            sorted(chance.sample(list(classes), min(len(classes), chance.choice([1, 1, 2]))), key=list(classes).index)[
                ::-1
            ],
            {},
        )
    for number, (_, members) in enumerate(classes.values(), 1):
        for name in chance.sample(NAMES, chance.randint(1, 3)):
            members[name] = chance.choice(BODIES).format(name=name, n=number)
    return classes


def refactor(classes, chance):
    classes = copy.deepcopy(classes)
    name = chance.choice(list(classes))
    bases, members = classes[name]
    children = [each for each, (parents, _) in classes.items() if name in parents]
    moved = chance.sample(names := [each for each in members if each], chance.randint(1, min(2, len(names))))
    taken = {each: members.pop(each) for each in moved}
    kind = chance.choice(["mixin", "mixin", "base", *["up"] * 2 * bool(bases), *["down"] * 2 * bool(children)])
    if kind == "up":
        parent = chance.choice(bases)
        classes[parent][1].update(taken)
        for parents, others in classes.values():  # The copies in the other children go too.
            for each in moved if parent in parents else ():
                if others.get(each) == taken[each]:
                    del others[each]
    elif kind == "down":
        for child in chance.sample(children, chance.choice([1, len(children)])):
            classes[child] = classes[child][0], taken | classes[child][1]
    else:
        inherited = list(bases) if kind == "base" else bases[: chance.choice([0, 0, 1])]
        if kind == "base":
            bases.clear()
        bases.insert(chance.choice([0, 0, len(bases)]), "Extra")
        order = list(classes.items())
        order.insert(list(classes).index(name), ("Extra", (inherited, taken)))
        classes = dict(order)
    return classes


def render(classes, shown):
    text = "SEEN = []\n"
    for name, (bases, members) in classes.items():
        body = "".join(f"    {member}\n" for member in members.values()) or "    pass\n"
        text += f"class {name}({', '.join(bases)}):\n{body}"
    names = ", ".join(each for each in classes if each != "Extra")
    return {
        "kinds.py": text,
        "app.py": f"from kinds import SEEN, {names}\ndef main():\n    return SEEN, {', '.join(shown)}\n",
    }


def make(chance):
    classes = make_classes(chance)
    used = chance.sample(list(classes), chance.randint(2, len(classes)))
    shown = [f"{each}().{name}()" for each in used for name in NAMES]
    one, other = chance.sample(list(classes), 2)
    shown.append(chance.choice(OBSERVERS).format(c=one, d=other, name=chance.choice(NAMES)))
    shown = [each for each in shown if isinstance(outcome(render(classes, [each])), str)]
    return render(classes, shown), render(refactor(classes, chance), shown)


STATEMENTS = (
    "self.{a} = {n}",
    "self.{a} = []",
    "self.{a} = size",
    "self.{a} = note({n})",
    "self.{a} = getattr(self, '{b}', None)",
    "note(hasattr(self, '{b}'))",
    "size = size + {n}",
    "if size > 3:\n            return",
    "super().__init__(size)",
)
SPLIT = """\
LOG = []
def note(value):
    LOG.append(value)
    return len(LOG)
class Root:
    def __init__(self, size):
        note(size)
class Other(Root):
    def __init__(self, size):
        note('other')
{base}class Cache({parent}):
    def __init__(self, size):
{own}class Both(Cache, Other):
    kind = 1
def main():
    made = [Cache(1), Cache(5), {both}]
    return [[getattr(each, name, 0) for name in 'xyz'] for each in made], LOG
"""


def make_split(chance):
    """Move some statements of a constructor to that of a new base class, which is called at some point."""
    lines = [
        f"        {chance.choice(STATEMENTS[:3] * 2 + STATEMENTS)}\n".format(
            a=chance.choice("xyz"), b=chance.choice("xyz"), n=n
        )
        for n in range(4)
    ]
    taken = sorted(chance.sample(range(4), chance.randint(1, 2)))
    kept = [line for at, line in enumerate(lines) if at not in taken]
    kept.insert(chance.choice([0, taken[0]]), "        super().__init__(size)\n")
    base = "class Store(Root):\n    def __init__(self, size):\n" + "".join(lines[at] for at in taken)
    both = chance.choice(["", "Both(1)"])
    before = SPLIT.format(base="", parent="Root", own="".join(lines), both=both)
    return {"app.py": before}, {"app.py": SPLIT.format(base=base, parent="Store", own="".join(kept), both=both)}


def test_a_split_constructor_that_acts_in_another_order_never_passes(history):
    counts = judge(history, make_split, seeds=40)
    assert min(counts["changed"], counts["passed"]) >= 5


def test_a_move_that_changes_a_lookup_never_passes(history):
    counts = judge(history, make, seeds=60)
    assert min(counts["changed"], counts["passed"]) >= 10

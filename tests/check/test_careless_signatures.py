"""Signatures and annotations changed at random, with callers that follow or not. A change of result never passes."""

from tests.check.generated import judge

HEAD = """\
LOG = []
def note(value):
    LOG.append(value)
    return value
class Cell:
    def __init__(self):
        self.value = 1
    def bump(self):
        self.value += 1
        return self.value
"""
VALUES = ("1", "2", "n", "n + 1", "cell.value", "cell.value", "cell.bump()", "note(5)", "note(6)")
STYLES = ("function", "static", "method")


def make_signature(chance, names):
    """Return the parameters in order, and how many of them are positional."""
    names = chance.sample(names, len(names))
    return names, chance.choice([len(names), len(names), chance.randint(0, len(names))])


def header(signature, defaults):
    names, positional = signature
    has_default = [name in defaults for name in names[:positional]]
    kept = {name for at, name in enumerate(names) if name in defaults and all(has_default[at:])}
    parts = [f"{name}={defaults[name]}" if name in kept else name for name in names]
    return parts[:positional] + ["*"] * (positional < len(names)) + parts[positional:], kept


def arguments(chance, signature, values, optional):
    names, positional = signature
    given = [name for name in names if name in values or name not in optional]
    count = 0
    while count < min(positional, len(given)) and given[count] == names[count] and chance.random() < 0.8:
        count += 1
    keywords = [name for name in values if name in given[count:]] + [
        name for name in given[count:] if name not in values
    ]
    return [values.get(name, "3") for name in given[:count]] + [f"{name}={values.get(name, 3)}" for name in keywords]


def definition(style, parameters, result):
    listed = ", ".join(["self"] * (style == "method") + parameters)
    text = "@staticmethod\n" * (style == "static") + f"def mix({listed}):\n    return {result}\n"
    return text if style == "function" else "".join(f"    {line}\n" for line in text.splitlines())


def render(style, parameters, result, override, calls):
    own = definition(style, parameters, result)
    text = (
        HEAD
        + (own if style == "function" else "")
        + "class Box:\n    size = 1\n"
        + (own if style != "function" else "")
    )
    text += "class Crate(Box):\n    size = 2\n" + override
    users = [
        f"def use{at}(n):\n    cell, box = Cell(), {made}()\n    return {call}\n"
        for at, (made, call) in enumerate(calls)
    ]
    uses = ", ".join(f"kit.use{at}(7)" for at in range(len(calls) - 1))
    main = f"def main():\n    return {uses}, use{len(calls) - 1}(7), kit.LOG\n"
    head = "import kit\nfrom kit import Box, Cell, Crate, note" + ", mix" * (style == "function") + "\n"
    return {"kit.py": text + "".join(users[:-1]), "app.py": head + users[-1] + main}


def call(style, listed):
    return {"function": "mix", "static": "Box.mix", "method": "box.mix"}[style] + f"({', '.join(listed)})"


def make(chance):
    names, result = ["a", "b", "c"], chance.choice(["a, b, c, 3", "a, b, 3"])
    new_names, new_result = list(names), result
    edit = chance.choice(["order", "order", "order", "drop", "add"])
    if edit == "drop":
        new_names, new_result = ["a", "b"], result.replace("c", "3")
    elif edit == "add":
        new_names, new_result = [*names, "d"], result.replace("3", "d")
    defaults = {"c": "3"} if chance.random() < 0.5 else {}
    new_defaults = defaults | {"d": chance.choice("3334")}
    style = chance.choice(STYLES)
    new_style = chance.choice([style, style, *STYLES])
    old, new = (names, 3), make_signature(chance, new_names)
    (before, optional), (after, new_optional) = header(old, defaults), header(new, new_defaults)
    olds, news = [], []
    for _ in range(chance.randint(2, 3)):
        values = {name: chance.choice(VALUES) for name in names if name not in optional or chance.random() < 0.5}
        listed, made = arguments(chance, old, values, optional), chance.choice(["Box", "Crate"])
        kept = {name: value for name, value in values.items() if name in new_names}
        is_forgotten = chance.random() < 0.12
        olds.append((made, call(style, listed)))
        news.append((made, call(new_style, listed if is_forgotten else arguments(chance, new, kept, new_optional))))
    if chance.random() < 0.1:
        olds[-1], news[-1] = (("Box", f"[*map({call(each, [])[:-2]}, [1], [2], [4])]") for each in (style, new_style))
    override = new_override = ""
    if style == "method" and chance.random() < 0.5:
        override = new_override = definition(style, before, "b, a")
        if new_style == style and chance.random() < 0.7:
            new_override = definition(style, after, "b, a")
    return render(style, before, result, override, olds), render(new_style, after, new_result, new_override, news)


ANNOTATIONS = ("int", "str", "'Later'", "Later", "Optional[int]", "list[Box]", "Box[int]", "int | None", "'Box' | None")
ANNOTATIONS += ("Dict[str]", "Dict[str, Box]", "note(int)", "Hidden", "'Hidden'", "Optional[Hidden]")
TYPED = """\
{future}from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Dict, Optional, cast, overload
if TYPE_CHECKING:
    from decimal import Decimal as Hidden
LOG = []
def note(value):
    LOG.append(value)
    return value
class Box:
    kind = 0
LIMIT{0} = 3
{mark}class Shelf:
    size{1} = 1
    def double(self, factor{2}):
        total{3} = self.size * factor
        return total
def first(items{4}):
    return {5}
class Later:
    kind = 1
def main():
    return LIMIT, Shelf().double(2), first([1]), LOG, {observer}
"""
OBSERVERS = ("0", "0", "0", "0", "list(first.__annotations__)", "list(getattr(Shelf, '__annotations__', ()))")


def make_typed(chance):
    mark = chance.choice(["", "", "@dataclass\n"])
    around = {"mark": mark, "future": chance.choice(["", "from __future__ import annotations\n"])}
    around["observer"] = chance.choice([*OBSERVERS, *["len(fields(Shelf))"] * 6 * bool(mark)])
    plain = [""] * 5 + ["items[0]"]
    typed = list(plain)
    for at in chance.sample(range(6), chance.randint(1, 2)):
        annotation = chance.choice(ANNOTATIONS)
        typed[at] = f"cast({annotation}, items[0])" if at == 5 else f": {annotation}"
    trees = [{"app.py": TYPED.format(*each, **around)} for each in (plain, typed)]
    return trees if chance.random() < 0.8 else trees[::-1]


def test_a_signature_that_changes_a_call_never_passes(history):
    counts = judge(history, make, seeds=60)
    assert min(counts["changed"], counts["passed"]) >= 8


def test_an_annotation_that_changes_the_program_never_passes(history):
    counts = judge(history, make_typed, seeds=50)
    assert min(counts["changed"], counts["passed"]) >= 6  # Fewer change it from Python 3.14 on.

"""The order of lookup that the model computes, beside the one that Python gives to the same classes."""

import random

from mrverify.model.hierarchy import Class, Hierarchy
from mrverify.model.libraries import Libraries
from mrverify.model.program import Program
from mrverify.model.references import Resolver
from mrverify.vcs import Repository

HEAD = "import abc, collections\nfrom typing import Generic, TypeVar\nT = TypeVar('T')\n"
LIBRARIES = [
    [],
    ["object", "abc.ABC"],
    ["Exception", "LookupError", "KeyError", "ValueError"],
    ["dict", "collections.OrderedDict", "collections.Counter"],
    ["Generic[T]"],
]


def make_classes(chance):
    """Return a module's text, what Python makes of it, and the names of the classes that Python refuses."""
    text, space, refused, usable = HEAD, {}, set(), list(chance.choice(LIBRARIES))
    exec(text, space)
    for name in (f"C{number}" for number in range(9)):
        bases = chance.sample(usable, min(len(usable), chance.choice([0, 1, 2, 2, 3])))
        line = f"class {name}({', '.join(bases)}): pass\n"
        try:
            exec(line, space)
        except TypeError as error:
            if "consistent" not in str(error):
                continue
            refused.add(name)
        else:
            is_aliased = chance.random() < 0.2
            line += f"Alias{name} = {name}\n" * is_aliased
            space[f"Alias{name}"] = space[name]
            usable.append("Alias" * is_aliased + name + "[T]" * bool(getattr(space[name], "__parameters__", ())))
        text += line
    return text, space, refused


def test_the_order_of_lookup_is_that_of_python(history):
    made = {f"m{seed}.py": make_classes(random.Random(seed)) for seed in range(150)}
    commit = history.commit({path: text for path, (text, _, _) in made.items()})
    program = Program(Repository.discover(history.root).snapshot(commit), (), {})
    hierarchy, refusals = Hierarchy(Resolver(program), Libraries()), 0
    for path, (text, space, refused) in made.items():
        for unit in (each for each in program.module(path).units if each.kind == "class"):
            holder = Class(unit.module, unit.node)
            assert hierarchy.is_refused(holder) == (unit.name in refused), f"{unit.name} of\n{text}"
            refusals += unit.name in refused
            if unit.name not in refused:
                ours = [
                    each.node.name if isinstance(each, Class) else each.short_name for each in hierarchy.mro(holder)
                ]
                real = [each.__name__ for each in space[unit.name].__mro__]
                assert ours == [name for name in real if name in ours or name[1:].isdigit()], f"{unit.name} of\n{text}"
    assert refusals > 100

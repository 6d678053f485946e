"""Careless refactors of random programs. One that changes what the program prints is never `mechanical`.

`MRVERIFY_SEEDS=2000` gives the long run.
"""

import copy

from tests.check.generated import judge

STATE = """\
LOG = []
TABLE = {}
LEVEL = 0
class Conf:
    size = 0
class Bus:
    def __init__(self): self.seen = []
    def __lshift__(self, item): self.seen.append(item)
BUS = Bus()
def register(f):
    LOG.append(f())
    return f
def bump():
    global LEVEL
    LEVEL += 1
    return LEVEL
"""
# Each statement binds at most one name, and the program prints the value of that name's expression.
STATEMENTS = [
    ("state.LOG.append({n})", ""),
    ("state.TABLE['k'] = {n}", ""),
    ("state.LEVEL = {n}", ""),
    ("setattr(state, 'LEVEL', {n})", ""),
    ("state.Conf.size = {n}", ""),
    ("state.BUS << {n}", ""),
    ("v{n} = state.bump()", "v{n}"),
    ("v{n} = state.LEVEL", "v{n}"),
    ("v{n} = len(state.LOG)", "v{n}"),
    ("v{n} = dict(state.TABLE)", "v{n}"),
    ("v{n} = {n} * 2", "v{n}"),
    ("def f{n}(size=state.Conf.size):\n    return size + {n}", "f{n}()"),
    ("def f{n}():\n    return state.LEVEL + {n}", "f{n}()"),
    ("@state.register\ndef f{n}():\n    return {n}", "f{n}()"),
]


def make_program(chance):
    numbers = iter(range(1, 100))
    modules = {
        name: [(*chance.choice(STATEMENTS), next(numbers)) for _ in range(chance.randint(1, 3))]
        for name in ("one", "two", "three", "plugin")
    }
    modules["plugin"] = [(code, "", n) for code, _, n in modules["plugin"]]
    order, cut = chance.sample(sorted(modules), len(modules)), chance.choice([3, 4, 4])
    return {"modules": modules, "eager": order[:cut], "lazy": order[cut:]}


def refactor(program, chance):
    program = copy.deepcopy(program)
    eager, used = program["eager"], [program["modules"][name] for name in ("one", "two", "three")]
    kind = chance.choice(["swap statements", "move", "swap imports", "sink", "hoist", "drop"])
    if kind == "swap statements":
        max(used, key=len).reverse()
    elif kind == "move":
        source, target = chance.sample(used, 2)
        target.insert(chance.randint(0, len(target)), source.pop(chance.randrange(len(source))))
    elif kind == "swap imports":
        chance.shuffle(eager)
    elif kind == "sink":
        program["lazy"].append(eager.pop(chance.randrange(len(eager))))
    elif kind == "hoist" and program["lazy"]:
        eager.insert(chance.randint(0, len(eager)), program["lazy"].pop())
    elif "plugin" in eager:
        eager.remove("plugin")
    return program


def render(program):
    files, shown = {"state.py": STATE}, []
    for name, statements in program["modules"].items():
        files[f"{name}.py"] = "import state\n" + "".join(code.format(n=n) + "\n" for code, _, n in statements)
        shown += [(n, f"{name}.{value.format(n=n)}") for _, value, n in statements if value]
    values = [*(value for _, value in sorted(shown)), "state.LOG, state.TABLE, state.BUS.seen, state.Conf.size"]
    lines = [f"import {name}" for name in ("state", *program["eager"])]
    lines += ["def main():", *(f"    import {name}" for name in program["lazy"]), f"    return {', '.join(values)}"]
    return files | {"app.py": "\n".join(lines) + "\n"}


def make(chance):
    program = make_program(chance)
    return render(program), render(refactor(program, chance))


def test_a_change_of_behaviour_never_passes(history):
    counts = judge(history, make, 80)
    assert min(counts["changed"], counts["passed"]) >= 5

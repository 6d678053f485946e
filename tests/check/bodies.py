"""Random functions whose every effect is logged, so that running them shows any change of order, count or value."""

import ast

WORLD = """\
LOG, LATER, LEVEL = [], [], 0
def log(value):
    LOG.append(value)
    return value
def tick(box):
    global LEVEL
    LEVEL += 1
    box.count += 1
    box.table[0] = box.count
    return log(box.count)
def risky(value):
    if log(value) % 3 == 0:
        raise ValueError
    return value
async def pause(value):
    return log(value)
class Box:
    def __init__(self, size):
        self.size, self.count, self.table = size, 0, {0: 0, 1: 5}
    @property
    def noisy(self):
        return tick(self)
class Quiet:
    def __enter__(self): log("in")
    def __exit__(self, *error): return log("out")
class Loud:
    def __enter__(self): log("in")
    def __exit__(self, *error): log("out")
def finish(result):
    if hasattr(result, "send"):
        try:
            while True:
                log(("yielded", result.send(None)))
        except StopIteration as stop:
            return stop.value
    return result
def trace(function):
    for a, b in ((0, 0), (0, 1), (1, 0), (1, 2), (2, 2), (3, 1), (4, 3), (2, 5)):
        try:
            log(finish(function(a, b, Box(a + b))))
        except Exception as error:
            log(type(error).__name__)
        while LATER:
            try:
                log(LATER.pop()())
            except NameError:
                log("unset")
    return LOG
"""
IMPORTS = "import contextlib, world\nfrom world import LATER, Box, Loud, Quiet, log, pause, risky, tick\n"
VARIABLES = "abcde"
LEAVES = ["{v}"] * 8 + ["{n}", "{n}", "box.count", "box.size", "box.noisy", "tick(box)", "world.LEVEL", "box.table[0]"]
EXPRESSIONS = [
    *("{e} + {e}", "{e} - {e}", "log({e})", "log({e})", "risky({e})", "max({e}, {e})", "6 // ({e})"),
    *("({e} if {t} else {e})", "({e} or {e})", "box.table[{e}]", "sum([{e} for {v} in range(2) if {t}])"),
    *(
        "sum({e} for {v} in (1, 2))",
        "len({{{e}: {e} for {v} in (1, 2)}})",
        "({v} := {e})",
        "any({t} for {v} in (0, 1))",
        "all({t} for {v} in range({v} % 3))",
    ),
]
TESTS = ["{e}", "{e} == {n}", "{e} < {e}", "not {v}", "{v} and {e}", "({v} != {n} or {e})", "{v} in (1, 2)"]
SIMPLE = [
    *["{v} = {e}"] * 7,
    *("{v} += {e}", "log({e})", "log({e})", "log(({v}, {v}))", "{v}, {v} = {e}, {e}", "{v} = {v}", "{v} = {n}"),
    *(
        "box.count = {e}",
        "box.table[{e}] = {e}",
        "LATER.append(lambda: {v})",
        "log(max(1, 2, key=lambda k: {v} - k))",
        "log([{e} for {v} in range({v} % 3)])",
    ),
]
RARE = ["del {v}", "return {e}", "return {e}", "return", "raise ValueError"]
COMPOUND = [
    *["if {t}:\n{b}"] * 3,
    *["if {t}:\n{b}else:\n{b}"] * 3,
    *("if {t}:\n    if {t}:\n        log({e})\n", "if {t}:\n{b}    return {e}\n", "{v} = {n}\nif {t}:\n{b}"),
    *("for {v} in range({v} % 3):\n{l}", "for {v} in (1, 2):\n{l}", "for {v} in range({v} % 3):\n{l}else:\n{b}"),
    *("try:\n{b}except ValueError:\n{b}", "try:\n{b}except Exception:\n{b}else:\n{b}", "try:\n{b}finally:\n{b}"),
    *("with Quiet():\n{b}", "with Loud():\n{b}", "while tick(box) % 3:\n{l}"),
    *("if {t}:\n    return 1\nif {t}:\n    return 1\n", "with Loud(), Quiet():\n{b}", "if {t}:\n    return {t}\n"),
    "def inner():\n    nonlocal a\n    a += 1\n    return {v}\nlog({v} + inner() + {v})\n",
]


class Writer:
    """Fills the holes of the templates above: a variable, a number, an expression, a test, a block, a loop's block."""

    def __init__(self, chance, kind, depth=0, in_loop=False):
        self.chance, self.kind, self.depth, self.in_loop = chance, kind, depth, in_loop

    def __getitem__(self, hole):
        chance = self.chance
        if hole in "vn":
            return chance.choice(VARIABLES if hole == "v" else "0123")
        if hole == "t":
            return chance.choice(TESTS).format_map(self)
        if hole == "e":
            return chance.choice(EXPRESSIONS if chance.random() < 0.3 else LEAVES).format_map(self)
        inner = Writer(chance, self.kind, self.depth + 1, self.in_loop or hole == "l")
        text = "".join(inner.statement() for _ in range(chance.randint(1, 2) + 2 * (not self.depth)))
        return "".join(f"    {line}\n" for line in text.splitlines())

    def statement(self):
        draw = self.chance.random()
        if draw < 0.35 and self.depth < 3:
            return self.chance.choice(COMPOUND).format_map(self)
        rare = RARE + ["break", "continue", "if {t}:\n    continue"] * 2 * self.in_loop
        special = {"generator": ["yield {e}"], "coroutine": ["{v} = await pause({e})"]}.get(self.kind, SIMPLE)
        choices = special if draw > 0.85 else rare if draw > 0.75 and self.depth > 1 else SIMPLE
        return self.chance.choice(choices).format_map(self) + "\n"


def random_function(chance):
    while True:
        kind = chance.choice(["plain"] * 4 + ["generator", "coroutine"])
        start = chance.choice(["c, d, e = 1, 2, 3"] * 4 + ["c = d = 1"])
        end = chance.choice(
            ["return a, b, c, d", "return c", "log(d)", "return log(a) + b", "if a < b:\n        log(c)"]
        )
        text = f"def work(a, b, box: Box):\n    {start}\n{Writer(chance, kind)['b']}    {end}\n"
        try:
            compile(text := "async " * (kind == "coroutine") + text, "", "exec")
        except SyntaxError:
            continue
        return ast.parse(text)

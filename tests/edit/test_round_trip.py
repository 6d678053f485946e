"""Extract a random run of statements from a random function, inline it again, and compare what the programs print."""

import contextlib
import io
import itertools
import random

import pytest

from mrverify.edit import Refused

VARIABLES = "abcd"


class Writer:
    """Every statement starts with a text of its own, by which it can be selected."""

    def __init__(self, seed):
        self.random, self.numbers, self.blocks = random.Random(seed), itertools.count(100), []

    def value(self):
        return f"{next(self.numbers)} * {self.random.choice(VARIABLES)} % 7"

    def block(self, depth, in_loop=False):
        statements = [self.statement(depth, in_loop) for _ in range(self.random.randint(2, 4))]
        self.blocks.append([lines[0] for lines in statements])
        return ["    " + line for lines in statements for line in lines]

    def statement(self, depth, in_loop):
        name, value = self.random.choice(VARIABLES), self.value()
        simple = [f"{name} = {value}", f"{name} += {value}", f"print({value})", f"{name} = 9 // ({value} % 3)"]
        rare = [f"later.append(lambda: {value})", f"if {value} > 4: return {name}", f"del {name}  # {value}"]
        rare += [f"print([{value} for {name} in (1, 2)])", f"print({value} and ({name} := 5))"]
        rare += [f"if {value} > 3: {jump}" for jump in ("break", "continue") if in_loop]
        if not depth or self.random.random() < 0.65:
            return [self.random.choice(simple if self.random.random() < 0.8 else rare)]
        shapes = [
            [f"if {value} > 2:"],
            [f"if {value} > 2:", "else:"],
            [f"for {name} in range({value} % 3):"],
            [f"try:  # {value}", "except ZeroDivisionError:"],
            [f"try:  # {value}", "finally:"],
            [f"with suppress(ZeroDivisionError):  # {value}"],
        ]
        headers = self.random.choice(shapes)
        in_loop = in_loop or headers[0].startswith("for")
        return [line for header in headers for line in (header, *self.block(depth - 1, in_loop))]

    def program(self):
        ending = f"    return {self.random.choice(VARIABLES)}, [each() for each in later]"
        lines = ["from contextlib import suppress", "def f(a, b, later):", "    c = d = 1", *self.block(2), ending]
        return "\n".join(lines) + "\n"


def printed(path):
    names, output = {}, io.StringIO()
    exec(path.read_text(), names)
    with contextlib.redirect_stdout(output):
        for a, b in itertools.product(range(4), repeat=2):
            try:
                print(names["f"](a, b, []))
            except ZeroDivisionError:
                print("division")
    return output.getvalue()


@pytest.mark.parametrize("batch", range(3))
def test_extracting_and_inlining_keep_the_output(tree, batch):
    path, extracted, inlined = tree.root / "m.py", 0, 0
    for seed in range(batch * 30, batch * 30 + 30):
        writer = Writer(seed)
        project = tree.write({"m.py": writer.program()})
        block = writer.random.choice(writer.blocks)
        first, last = (block[index] for index in sorted(writer.random.choices(range(len(block)), k=2)))
        try:
            expected = printed(path)
        except NameError:  # The program reads a variable that it has deleted.
            continue
        with contextlib.suppress(Refused):
            project.extract_function("m.py", "f", "part", first=first, last=last)
            extracted += 1
            assert printed(path) == expected, seed
            project.inline("m.py", "part")
            inlined += 1
            assert "part" not in path.read_text()
            assert printed(path) == expected, seed
    assert extracted >= 12
    assert inlined >= extracted * 0.8

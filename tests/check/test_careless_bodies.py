"""Careful and careless refactors of random function bodies. One that changes what a function does never passes.

`MRVERIFY_SEEDS=100` gives the long run. Each seed is one commit that holds many refactors, each in its own file.
"""

import ast
import copy
import os
import random
import re
import warnings
from collections import Counter
from contextlib import suppress

import pytest

from mrverify.check import check
from mrverify.vcs import Repository
from tests.check.bodies import IMPORTS, WORLD, random_function
from tests.check.body_refactors import REFACTORS, extract_statements, extract_variable, slip
from tests.check.generated import outcome, tree

PER_COMMIT = 40
DRIVER = "import world, code\ndef main():\n    return world.trace(code.work)\n"


def text_of(module, number):
    text = IMPORTS + ast.unparse(ast.fix_missing_locations(module)) + "\n"
    compile(text, "", "exec")
    return text.replace("helper", f"helper_{number}_").replace("CONSTANT", f"CONSTANT_{number}")


def behaviour(text):
    text = re.sub(r"while (.*):", r"while world.log(len(world.LOG) < 2000) and (\1):", text)  # Every loop must end.
    return outcome({"world.py": WORLD, "code.py": text, "app.py": DRIVER})


def refactored(chance, number):
    """Return the names of one or two refactors, and a module before and after them."""
    while True:
        steps = [chance.choice([*REFACTORS, *[extract_statements] * 4, *[extract_variable] * 2])]
        steps += chance.choice([[], [], [chance.choice(REFACTORS)], [slip]])
        for _ in range(20):
            after = copy.deepcopy(before := random_function(chance))
            with suppress(IndexError, SyntaxError):
                for step in steps:
                    step(after, chance)
                old, new = text_of(before, number), text_of(after, number)
                if old != new:
                    return "+".join(step.__name__ for step in steps), old, new


def judged(repo, seed):
    """Yield each refactor of one commit, with whether it keeps behaviour and whether it passes."""
    chance = random.Random(seed)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # A careless extraction leaves a coroutine that nothing awaits.
        cases = {f"m{number}.py": refactored(chance, number) for number in range(PER_COMMIT)}
        is_same = {path: behaviour(old) == behaviour(new) for path, (_, old, new) in cases.items()}
    sides = [{"world.py": WORLD} | {path: case[side] for path, case in cases.items()} for side in (1, 2)]
    base, target = sides if seed % 2 else sides[::-1]  # An inlining is an extraction that runs backwards.
    result = check(repo, tree(repo, base), tree(repo, target), messages=[])
    doubted = {at.path for each in result.residue for at in (each.base, each.target) if at}
    doubted |= {each.path for each in result.hazards if each.severity != "note"}
    for path, (name, *_) in cases.items():
        yield name, is_same[path], path not in doubted, f"seed {seed}, {name}:\n{base[path]}\nbecame\n{target[path]}"


@pytest.mark.filterwarnings("ignore:coroutine .* was never awaited")
def test_a_reshaping_that_changes_behaviour_never_passes(history):
    repo, passed, changed = Repository.discover(history.root), Counter(), Counter()
    for seed in range(int(os.environ.get("MRVERIFY_SEEDS", "4"))):
        for name, is_same, passes, story in judged(repo, seed):
            assert is_same or not passes, f"false pass at {story}"
            passed.update(name.split("+") * passes)
            changed.update(name.split("+") * (not is_same))
    assert len(passed) >= 10 <= len(changed)
    assert min(passed["extract_statements"], changed["extract_statements"]) >= 5

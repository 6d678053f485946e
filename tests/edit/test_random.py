"""Seeded random helper calls on modules of the standard library: the result compiles and behaves as before."""

import builtins
import random
import symtable
import sysconfig
from pathlib import Path

import pytest

from tests.edit.random_steps import take_steps

# Each program is a part of the project, so the helpers have to keep it working too.
PROGRAMS = {
    "textwrap": """
        import lib2.textwrap
        from lib2.textwrap import TextWrapper, dedent, shorten as brief
        text = "The quick brown fox jumps over the well-known lazy dog.  Twice. " * 3
        print(lib2.textwrap.fill(text, width=17), brief(text=text, width=30), dedent("  a\\n   b"))
        print(TextWrapper(9, fix_sentence_endings=True).wrap(text), lib2.textwrap.indent(text, prefix="> "))
    """,
    "shlex": """
        from lib2 import shlex
        print(shlex.split("a 'b c' # d", comments=True), shlex.join(["x y", "z"]), shlex.quote(s="it's"))
        lexer = shlex.shlex("a && b; c", punctuation_chars=True)
        lexer.push_token("first")
        print(lexer.get_token(), list(lexer), lexer.error_leader("file", 3))
    """,
    "graphlib": """
        from lib2.graphlib import CycleError, TopologicalSorter
        sorter = TopologicalSorter({"d": ["b", "c"], "c": ["a"]})
        sorter.add("b", "a")
        print(list(sorter.static_order()))
        try:
            TopologicalSorter({1: [2], 2: [1]}).prepare()
        except CycleError as error:
            print(error.args)
    """,
    "colorsys": """
        from lib2.colorsys import *
        print(hls_to_rgb(*rgb_to_hls(0.2, 0.4, b=0.9)), hsv_to_rgb(*rgb_to_hsv(1, 0.5, 0)), rgb_to_yiq(1, 0, 1))
    """,
    "calendar": """
        import lib2.calendar as c
        print(c.TextCalendar(firstweekday=2).formatmonth(2024, 2), c.HTMLCalendar().formatyear(1999))
        print(c.isleap(year=2000), c.monthrange(2023, 5)[1], c.timegm((2001, 9, 9, 1, 46, 40)), list(c.day_abbr))
    """,
}


def undefined_names(path):
    """By the compiler's own scope analysis, which also reaches the code that the program never runs."""
    top = symtable.symtable(text := path.read_text(encoding="utf-8"), str(path), "exec")
    tables, read = [top], set()
    for table in tables:
        tables += table.get_children()
        read |= {each.get_name() for each in table.get_symbols() if each.is_global() and each.is_referenced()}
    bound = {each.get_name() for each in top.get_symbols() if each.is_assigned() or each.is_imported()}
    return set() if "import *" in text else read - bound - {"__file__", *vars(builtins)}


def undefined_in(root):
    return set().union(*map(undefined_names, root.rglob("*.py")))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("module", PROGRAMS)
def test_behaviour_survives(tree, module, seed):
    code = Path(sysconfig.get_path("stdlib"), f"{module}.py").read_bytes()
    tree.write({"lib2/__init__.py": "", f"lib2/{module}.py": code, "program.py": PROGRAMS[module]})
    expected, undefined, done = tree.output("import program"), undefined_in(tree.root), []
    for call in take_steps(random.Random(f"{module} {seed}"), tree.root, "lib2", 10):
        done.append(call)
        assert undefined_in(tree.root) <= undefined, done
        assert tree.output("import program") == expected, done
    assert len(done) >= 3

"""Names that pass through many star imports."""

import pytest

from mrverify.errors import MrverifyError
from mrverify.model.bindings import Binding
from mrverify.model.name_search import MOST_DEPTH
from mrverify.model.program import Program
from mrverify.vcs import Repository


def program_of(history, files):
    commit = history.commit({path: text.encode() for path, text in files.items()})
    return Program(Repository.discover(history.root).snapshot(commit), (), {})


def ring(count, star="from m{} import *\n"):
    """There are more paths through this than could be tried."""
    stars = ("".join(star.format((n + step) % count) for step in (1, 2)) for n in range(count))
    return {f"m{n}.py": f"{each}def f{n}(): pass\n" for n, each in enumerate(stars)}


def test_each_name_of_a_ring_leads_to_its_definition(history):
    program = program_of(history, ring(60))
    module = program.module("m0.py")
    assert [program.lookup(module, f"f{n}").binding.path for n in range(60)] == [f"m{n}.py" for n in range(60)]
    assert program.lookup(module, "len") is None


def test_a_module_that_led_only_back_is_asked_again(history):
    """While `b` is being asked, `c` gives nothing. Afterwards it gives what `b` has, and so hides `d`."""
    files = {
        "a.py": "from d import *\nfrom c import *\nif x:\n    from b import *\n",
        "b.py": "from e import *\nfrom c import *\n",
        "c.py": "from b import *\nfrom a import *\n",
        "d.py": "k = 0\n",
        "e.py": "k = 1\n",
    }
    program = program_of(history, files)
    assert program.lookup(program.module("a.py"), "k").binding == Binding("definition", "e.py", "k")


def test_a_star_that_leads_back_does_not_give_a_name_before_its_definition(history):
    program = program_of(history, {"a.py": "from b import *\nk = 1\n", "b.py": "from a import *\n"})
    assert program.lookup(program.module("a.py"), "k", before=(2, 0)) is None


@pytest.mark.parametrize(
    "files",
    [ring(MOST_DEPTH * 3), ring(60, "if x:\n    from m{} import *\n")],
    ids=["too deep", "too many paths"],
)
def test_a_name_that_cannot_be_followed_is_an_error(history, files):
    program = program_of(history, files)
    with pytest.raises(MrverifyError, match="too many imports pass f59 on"):
        program.lookup(program.module("m60.py" if "m60.py" in files else "m0.py"), "f59")
    assert program.lookup(program.module("m1.py"), "f1").binding.path == "m1.py"

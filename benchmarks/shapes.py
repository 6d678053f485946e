"""Changes that can be made in any size. Each function returns the files of the base and those of the target."""

from __future__ import annotations

from collections.abc import Callable

Files = dict[str, str]
Shape = Callable[[int], tuple[Files, Files]]


def repeated(count: int, template: str, **words: str) -> str:
    return "".join(template.format(n=number, **words) for number in range(count))


def _functions(count: int, name: str, result: str = "total") -> Files:
    function = "def {name}{n}(a, b):\n    total = a * {n} + b\n"
    function += "    if total > 3:\n        return 'big'\n    return {result}\n\n\n"
    calls = repeated(count, "sums.{name}{n}(1, 2)\n", name=name)
    return {"sums.py": repeated(count, function, name=name, result=result), "main.py": f"import sums\n\n{calls}"}


def renamed_functions(count: int) -> tuple[Files, Files]:
    return _functions(count, "add_"), _functions(count, "sum_")


def renamed_and_edited_functions(count: int) -> tuple[Files, Files]:
    return _functions(count, "add_"), _functions(count, "sum_", "total + 1")


def renamed_methods(count: int) -> tuple[Files, Files]:
    def files(name: str) -> Files:
        methods = repeated(count, "    def {name}{n}(self, a):\n        return a * {n} + self.start\n\n", name=name)
        calls = repeated(count, "    table.{name}{n}(1)\n", name=name)
        return {
            "table.py": f"class Table:\n    start = 0\n\n{methods}",
            "main.py": f"from table import Table\n\n\ndef main():\n    table = Table()\n{calls}",
        }

    return files("add_"), files("sum_")


def near_identical_tests(count: int) -> tuple[Files, Files]:
    """Every test is renamed and gains a line, so only a search by likeness can pair them."""
    test = "def test_{name}_{n}():\n    cart = Cart()\n    cart.add('pear', 2)\n{more}    assert cart.size == {n}\n\n\n"
    head, cart = "from cart import Cart\n\n\n", {"cart.py": "class Cart:\n    size = 0\n"}
    return (
        cart | {"tests/test_cart.py": head + repeated(count, test, name="adds", more="")},
        cart | {"tests/test_cart.py": head + repeated(count, test, name="grows", more="    cart.add('fig', 1)\n")},
    )


def moved_tests(count: int) -> tuple[Files, Files]:
    tests = repeated(count, "def test_{n}(cart):\n    assert len([cart, {n}]) == 2\n\n\n")
    fixture = {"tests/conftest.py": "import pytest\n\n\n@pytest.fixture\ndef cart():\n    return []\n"}
    return fixture | {"tests/test_cart.py": tests}, fixture | {"tests/unit/test_cart.py": tests}


def markdown_doctests(count: int) -> tuple[Files, Files]:
    def files(name: str) -> Files:
        example = "Example {n} takes a sentence to explain.\n\n>>> sums.{name}({n}, 1) > 0\nTrue\n\n"
        return {
            "sums.py": f"def {name}(a, b):\n    return a + b\n",
            "guide.md": repeated(10 * count, example, name=name),
        }

    return files("add_up"), files("sum_up")


def extractions_from_one_function(count: int) -> tuple[Files, Files]:
    block = "    row = rows[{n}] * {n}\n    out.append(row + 1)\n"
    helpers = repeated(count // 4, "def _step_{n}(rows, out):\n" + block + "\n\n")
    calls = repeated(count // 4, "    _step_{n}(rows, out)\n")
    head = "def report(rows, out):\n"
    return {"report.py": head + repeated(count // 4, block)}, {"report.py": helpers + head + calls}


def one_helper_at_many_sites(count: int) -> tuple[Files, Files]:
    inline = "def price_{n}(net):\n    tax = net * {n} / 100\n    print(tax)\n    return net + tax\n\n\n"
    helper = "def _gross(net, rate):\n    tax = net * rate / 100\n    print(tax)\n    return net + tax\n\n\n"
    calls = repeated(count, "def price_{n}(net):\n    return _gross(net, {n})\n\n\n")
    return {"prices.py": repeated(count, inline)}, {"prices.py": helper + calls}


def modules_of_one_cycle(count: int) -> tuple[Files, Files]:
    """The modules import one another in a ring, and one of them gains an import."""
    module = "import ring.m{}\n\n\ndef f():\n    return ring.m{}.f\n"
    ring = {f"ring/m{n}.py": module.format(*[(n + 1) % count] * 2) for n in range(count)} | {"ring/__init__.py": ""}
    return ring, ring | {"ring/m0.py": "import ring.m2\n" + ring["ring/m0.py"]}


def star_imports_of_one_package(count: int) -> tuple[Files, Files]:
    """Each module renames its function, and a script takes them all from the package."""

    def files(name: str) -> Files:
        modules = {f"sums/m{n}.py": f"def {name}{n}(a):\n    return a + {n}\n" for n in range(count)}
        main = "import sums\n\n" + repeated(count, "sums.{name}{n}(1)\n", name=name)
        return modules | {"sums/__init__.py": repeated(count, "from .m{n} import *\n"), "main.py": main}

    return files("add_"), files("sum_")


def changed_signatures(count: int) -> tuple[Files, Files]:
    code = "def _take{n}({names}):\n    return a - b + {n}\n\n\ndef use{n}():\n    return _take{n}({values})\n\n\n"
    before, after = (
        repeated(count, code, names="a, b", values="1, 2"),
        repeated(count, code, names="b, a", values="2, 1"),
    )
    return {"sums.py": before}, {"sums.py": after}


def renamed_functions_that_leave_aliases(count: int) -> tuple[Files, Files]:
    function = "def {name}{n}(a):\n    return a + {n}\n\n\n"
    aliased = repeated(count, function + "add_{n} = sum_{n}\n\n\n", name="sum_")
    return {"sums.py": repeated(count, function, name="add_")}, {"sums.py": aliased}


def moved_test_files_and_their_fixtures(count: int) -> tuple[Files, Files]:
    def files(folder: str) -> Files:
        fixtures = repeated(count, "\n\n@pytest.fixture\ndef cart{n}():\n    return {n}\n")
        tests = {f"tests/{folder}/test_{n}.py": f"def test_it(cart{n}):\n    assert cart{n}\n" for n in range(count)}
        return tests | {"tests/conftest.py": "import pytest\n" + fixtures}

    return files("fast"), files("unit")


def moved_classes_with_one_metaclass(count: int) -> tuple[Files, Files]:
    """The code that the metaclass runs grows too."""
    steps = repeated(count, "def step{n}(body):\n    return len(body) + {n}\n\n\n")
    calls = repeated(count, "        step{n}(body)\n")
    meta = {"meta.py": f"{steps}class Meta(type):\n    def __init__(cls, name, bases, body):\n{calls}"}
    models = "from meta import Meta\n" + repeated(count, "\n\nclass Model{n}(metaclass=Meta):\n    size = {n}\n")
    return meta | {"models.py": models}, meta | {"tables.py": models}


# Each has the exit status of `check`, so that a wrong verdict cannot look fast.
SHAPES: dict[Shape, int] = {
    renamed_functions: 0,
    renamed_methods: 0,
    renamed_and_edited_functions: 1,
    near_identical_tests: 1,
    moved_tests: 0,
    markdown_doctests: 0,
    extractions_from_one_function: 0,
    one_helper_at_many_sites: 0,
    modules_of_one_cycle: 0,
    star_imports_of_one_package: 0,
    changed_signatures: 0,
    renamed_functions_that_leave_aliases: 0,
    moved_test_files_and_their_fixtures: 0,
    moved_classes_with_one_metaclass: 0,
}

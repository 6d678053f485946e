"""Which texts are stale after a move or a rename, and which only look so."""

import pytest

SUMS = "def add_up(rows):\n    return sum(rows)\n"
DEPOT = {"depot/__init__.py": "", "depot/sums.py": SUMS, "depot/more.py": "LIMIT = 3\n"}
TO_SRC = dict.fromkeys(DEPOT) | {f"src/{path}": text for path, text in DEPOT.items()}
TO_TOOLS = {"depot/sums.py": None, "tools/sums.py": SUMS}


def severities(result, path):
    return sorted({each.severity for each in result.hazards if each.path == path and each.rule.startswith("stale-")})


@pytest.mark.parametrize(
    ("path", "text", "is_stale"),
    [
        ("lint.sh", "flake8 --jobs=2 depot", True),
        ("lint.sh", "cd depot", True),
        ("lint.sh", "cp $ROOT/depot/sums.py .", True),
        ("lint.sh", "mypy -p depot", False),
        ("lint.sh", "pytest --cov=depot", False),
        ("lint.sh", "pip install depot", False),
        ("lint.sh", "ls src/depot/cache/", False),
        ("tool.toml", 'include = ["depot"]', True),
        ("tool.toml", 'name = "depot"', False),
        ("tool.toml", 'omit = ["depot/s*"]', True),
        ("tool.toml", 'omit = ["*/depot/s*", "*/depot/sums.py", "src/depot/*"]', False),
        ("tool.toml", 'include = [\n  "depot",\n]', True),
        ("tool.toml", 'dependencies = [\n  "depot",\n]', False),
        ("hooks.yml", r"exclude: ^depot/sums\.py$", True),
        (".gitignore", "depot/_built.py", True),
        ("lint.sh", 'echo "find the depot"; pytest --pyargs depot', False),
        ("make.py", 'run("flake8", "depot")', True),
        ("make.py", 'os.walk("depot")', True),
        ("make.py", 'OUT, IN = tmp_path / "depot", "site-packages/depot/sums.py"', False),
        ("make.py", 'HERE = root / "depot"', True),
        ("make.py", 'HERE = os.path.join(root, "depot", "built.txt")', True),
        ("make.py", 'HERE = root / "src" / "depot" / "sums.py"', False),
        ("make.py", 'HERE = "src/depot"', False),
        ("make.py", 'ROUTE, NAME = "/depot", "depot"', False),
    ],
)
def test_after_a_move_to_src(compare, path, text, is_stale):
    assert severities(compare(DEPOT | {path: text}, TO_SRC), path) == ["suspect"] * is_stale


@pytest.mark.parametrize(
    ("path", "text", "severity"),
    [
        ("ci.yml", 'paths: ["depot/**"]', "note"),
        ("ci.yml", "run: pytest depot/**/*.py", "suspect"),
        ("find.py", 'FILES = glob("depot/**/*.py")', "suspect"),
    ],
)
def test_a_pattern_that_lost_one_file(compare, path, text, severity):
    assert severities(compare(DEPOT | {path: text}, TO_TOOLS), path) == [severity]


PUMP = "class Pump:\n    def top_up(self):\n        return 1\n    def run(self):\n        return self.top_up()\n"


@pytest.mark.parametrize(
    ("path", "text", "is_stale"),
    [
        ("src/lib.rs", 'fn top_up(&self) { format!("{}", self.top_up()) }', False),
        ("src/lib.rs", 'pump.call_method0("top_up")', True),
        (".github/workflows/ci.yml", "name: ${{ matrix.top_up }}\ntop_up: true", False),
        ("plant.yaml", "top_up: true", False),
        ("plant.yaml", "action: top_up", True),
        ("page.html", "{{ pump.top_up() }}", True),
    ],
)
def test_a_word_that_equals_a_renamed_method(compare, path, text, is_stale):
    result = compare({"pump.py": PUMP, path: text}, {"pump.py": PUMP.replace("top_up", "refill")})
    assert severities(result, path) == ["suspect"] * is_stale


@pytest.mark.parametrize(
    "page",
    [
        ".. currentmodule:: depot.sums\n\n.. autofunction:: add_up\n",
        "```python\nfrom depot.sums import (\n    add_up,\n)\n```\n",
        "```python\nimport depot.sums as s\ns.add_up([])\n```\n",
        "```python\nfrom depot import sums\nsetattr(sums, 'add_up', max)\n```\n",
    ],
)
def test_a_page_is_read_with_its_own_imports(compare, page):
    base = DEPOT | {"depot/sums.py": SUMS + "ZERO = 0\n", "guide.rst": page}
    result = compare(base, {"depot/sums.py": "ZERO = 0\n", "depot/totals.py": SUMS})
    (note,) = (each for each in result.hazards if each.path == "guide.rst")
    assert note.message == "depot.sums.add_up is now depot.totals.add_up"
    assert "add_up" in page.split("\n")[note.line - 1]


def test_a_directive_needs_the_module_and_not_the_function_of_its_name(compare):
    base = {"depot/__init__.py": "from .add_up import add_up\n", "depot/add_up.py": SUMS}
    moved = {"depot/__init__.py": "from .sums import add_up\n", "depot/add_up.py": None, "depot/sums.py": SUMS}
    pages = {"module.rst": ".. py:module:: depot.add_up\n", "function.rst": ".. autofunction:: depot.add_up\n"}
    result = compare(base | pages, moved)
    assert [severities(result, path) for path in pages] == [["note"], []]


@pytest.mark.parametrize(
    ("text", "new", "severity"),
    [
        ("make all\n", "tools/build.sh", "note"),
        ('cd "$(dirname "$0")"\n', "make.sh", "note"),
        ('cd "$(dirname "$0")"\n', "tools/build.sh", "suspect"),
    ],
)
def test_a_moved_shell_script(compare, text, new, severity):
    result = compare({"build.sh": text}, {"build.sh": None, new: text})
    assert [(each.rule, each.severity) for each in result.hazards] == [("location", severity)]


@pytest.mark.parametrize(("folder", "severity"), [("docs", "note"), ("game", "suspect")])
def test_a_moved_picture(compare, folder, severity):
    result = compare({f"{folder}/a.png": b"\x89PNG\0"}, {f"{folder}/a.png": None, f"{folder}/img/a.png": b"\x89PNG\0"})
    assert [each.severity for each in result.hazards] == [severity]


def test_the_renamed_members_of_one_enum_are_one_cause(compare):
    code = "import enum\nclass Way(enum.Enum):\n    Up = 1\n    Down = 2\n"
    result = compare({"way.py": code}, {"way.py": code.replace("Up", "UP").replace("Down", "DOWN")})
    found = [each for each in result.hazards if each.rule == "name-as-data" and each.message.startswith("2 members")]
    assert [each.line for each in found] == [3, 4]


def test_a_parameter_may_be_renamed_with_its_parametrize_mark(compare):
    code = "import pytest\n@pytest.mark.parametrize('size', [1])\ndef test_it(size):\n    assert size\n"
    assert not compare({"test_it.py": code}, {"test_it.py": code.replace("size", "width")}).hazards


def test_a_test_that_is_renamed_and_rewritten_is_neither_lost_nor_gained(compare):
    code = "def test_{}():\n    rows = [3, 1, 2]\n    rows.sort()\n    first = rows[0]\n    assert first == 1\n{}"
    more = "    for row in rows:\n        assert row in range(len(rows) + 1), str(row).upper()\n"
    result = compare({"test_it.py": code.format("sort", "")}, {"test_it.py": code.format("order", more)})
    assert result.residue
    assert not result.hazards


@pytest.mark.parametrize(("start", "is_stale"), [("output", False), ("Path(__file__).parent", True)])
def test_a_joined_word_that_is_the_name_of_a_folder_beside_the_file(compare, start, is_stale):
    base = {"farm/save.py": f"PLACE = {start} / 'depot'\n", "farm/depot/sums.py": SUMS}
    result = compare(base, {"farm/depot/sums.py": None, "town/depot/sums.py": SUMS})
    assert severities(result, "farm/save.py") == ["suspect"] * is_stale

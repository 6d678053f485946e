"""`infer` writes a script that goes by name, is exact, and keeps logic edits under their own title."""

import ast

import pytest

from mrverify.check import check
from mrverify.infer.script.large_moves import LARGE
from mrverify.infer.script.transform import infer
from mrverify.replay import Options, Pins, Script
from mrverify.replay.engine import transformed
from mrverify.vcs import Repository
from tests.infer.changes import MIXED, MOVE, SHOP, change
from tests.infer.odd_files import ODD, commit_exactly

LOGIC = "    # LOGIC EDITS"


def inferred(history, base, target):
    """The script, once its part above the logic edits is known to leave no residue. `infer` has replayed all of it."""
    repo = Repository.discover(history.root)
    text = infer(repo, base, target, print).text
    with transformed(repo, Script("head", text.partition(f"\n{LOGIC}")[0].encode()), Pins(base), Options()) as run:
        tree = run.scratch.collect(repo.snapshot(target).entries)
        assert check(run.scratch.repo, base, tree.id).residue == ()
    return text


def calls(text):
    """Those of `transform`, with the constants written out."""
    module = ast.parse(text)
    constants = {node.targets[0].id: node.value for node in module.body if isinstance(node, ast.Assign)}

    class Inline(ast.NodeTransformer):
        def visit_Name(self, node):
            return constants.get(node.id, node)

    return [ast.unparse(Inline().visit(node)).removeprefix("project.") for node in module.body[-1].body[1:]]


@pytest.mark.parametrize(
    "steps",
    [
        ["move('shop/orders.py', ['TAX', 'total'], 'shop/prices.py')"],
        ["move('other.py', ['twice'], 'shop/twice.py', reexport=True)"],
        ["move('other.py', ['twice'], 'shop/twice.py', reexport='deprecated')"],
        ["move('shop/orders.py', ['TAX', 'total'], 'other.py', before='twice', leave=['app.py'])"],
        ["rename('shop/orders.py', {'total': 'gross', 'Order.fields': 'as_dict', 'total.prices': 'amounts'})"],
        ["move_module('shop/orders.py', 'shop/sales/orders.py')"],
        ["move_module('shop', 'store')"],
        [
            "extract_function('shop/orders.py', 'Order.fields', 'Order.row', "
            "first='found = {\"count\": len', last='if with_total:')"
        ],
        ["inline('shop/orders.py', 'TAX')"],
        ["pull_up('shop/orders.py', ['Order.describe', 'Order.fields'], 'Output')"],
        ["change_signature('shop/orders.py', 'Order.fields', ['self', '*', 'with_total'])"],
        [
            "rename('shop/orders.py', {'TAX': 'RATE'})",
            "method_to_function('shop/orders.py', {'Order.fields': 'fields_of'})",
            "split('shop/orders.py', {'prices': ['RATE', 'total'], 'model': ...})",
        ],
        [
            "reorder('shop/orders.py', ['fields', 'describe'], within='Order')",
            "comment('shop/orders.py', '--- output ---', above='Order.describe', detached=True)",
            "comment('shop/orders.py', 'TODO: sort', above='Order.describe')",
        ],
    ],
    ids=lambda steps: "-".join(step.partition("(")[0] for step in steps),
)
def test_it_finds_the_calls_that_made_the_commit(history, steps):
    base = history.commit(SHOP | {"other.py": "def twice(x):\n    return 2 * x\n"})
    assert calls(inferred(history, base, change(history, "\n".join(steps)))) == steps


BILLS = """
class Report:
    width = 30


class Bill:
    def __init__(self):
        self.report = Report()
        self.amount = 5

    def line(self, {parameters}):
        text = str({amount}).rjust({report}.width)
        return text.center({report}.width + 2, fill)

    def show(self, report):
        return self.line({arguments})
"""


@pytest.mark.parametrize(
    ("parameters", "arguments", "report", "amount", "via"),
    [
        ("report: Report, fill", "report, '-'", "report", "self.amount", ""),
        ("report, fill", "report, '-'", "report", "self.amount", ", via='report'"),
        ("fill", "'-'", "self.report", "fill", ""),
    ],
)
def test_it_finds_a_method_that_moved_to_another_class(history, parameters, arguments, report, amount, via):
    text = BILLS.format(parameters=parameters, arguments=arguments, report=report, amount=amount)
    base, step = history.commit({"bills.py": text}), f"move_method('bills.py', 'Bill.line', 'Report'{via})"
    assert calls(inferred(history, base, change(history, step))) == [step]


@pytest.mark.parametrize("case", MIXED, ids=str)
def test_logic_edits_have_their_own_section(history, case):
    head, title, logic = inferred(history, *case.commit(history)).partition(LOGIC)
    assert title and "project." in logic
    added = [line[1:].strip() for line in case.rest if line.startswith("+")]
    assert not any(line in head.partition("def transform")[2] for line in added)


@pytest.mark.parametrize("name", ODD)
def test_odd_files(history, name):
    assert LOGIC in inferred(history, *(commit_exactly(history, files) for files in ODD[name]))


def test_submodules(history):
    def commit(links):
        history.git("read-tree", "--empty")
        history.write({".gitmodules": "".join(f'[submodule "{path}"]\n\tpath = {path}\n' for path in links)})
        history.git("add", ".gitmodules")
        for path, digit in links.items():
            history.git("update-index", "--add", "--cacheinfo", f"160000,{digit * 40},{path}")
        history.git("commit", "-qm", "Link")
        return history.git("rev-parse", "HEAD")

    text = inferred(history, commit({"bumped": "1", "gone": "2"}), commit({"bumped": "3", "new/one": "4"}))
    assert f"160000,{'3' * 40},bumped" in text


def test_what_a_helper_refuses_is_still_carried_by_name(history):
    base = history.commit(SHOP)
    cycle = "write(PRICES, 'import math\\nfrom shop.orders import TAX\\n\\n\\n' + extract(ORDERS, 'total'))"
    target = change(
        history, f"{cycle}\ndelete(ORDERS, 'total'); edit(ORDERS, 'import math', 'from .prices import total')"
    )
    text = inferred(history, base, target)
    assert "project.extract(" in text and "math.ceil" not in text


def test_a_helper_that_leads_away_from_the_target_is_not_used(history):
    notes = "    # See shop.orders.total\n" * 30
    base = history.commit({"shop/orders.py": f"def total():\n{notes}    return 1\n"})
    target = change(history, "edit(ORDERS, 'def total', 'def gross')")
    assert calls(inferred(history, base, target)) == ["edit('shop/orders.py', 'def total():\\n', 'def gross():\\n')"]


def test_a_replacement_that_repeats_is_one_call(history):
    base = history.commit(
        {"notes.md": "".join(f"Step {n} is the job of OldName.\n\nIt is done.\n\n" for n in range(5))}
    )
    step = "edit('notes.md', 'OldName', 'NewName', count=5)"
    assert calls(inferred(history, base, change(history, step))) == [step]


def test_an_edit_of_a_long_line_quotes_only_its_surroundings(history):
    words = " ".join(f"word{number}" for number in range(40))
    base = history.commit({"notes.md": f"{words}\n"})
    (call,) = calls(inferred(history, base, change(history, "edit('notes.md', 'word20', 'other')")))
    assert "word19 other word21" in call and "word10" not in call and "word30" not in call


@pytest.mark.parametrize("step", ["move_module('shop', 'store')", "move_module('shop/orders.py', 'shop/sales.py')"])
def test_a_large_move_is_made_first_and_an_edit_in_it_is_still_shown(history, step):
    base = history.commit(SHOP | {"app.py": "from shop.orders import total\n" + f"# {'x' * 999}\n" * (LARGE // 1000)})
    path = "store/orders.py" if "store" in step else "shop/sales.py"
    text = inferred(history, base, change(history, f"{step}; edit({path!r}, '0.2', '0.3')"))
    assert calls(text) == [step, f"edit({path!r}, 'TAX = 0.2\\n', 'TAX = 0.3\\n')"]
    assert "0.3" in text.partition(f"{LOGIC}: from the moved modules")[2]


def test_a_folder_moves_as_one_when_the_folder_around_it_cannot(history):
    base = history.commit({"shop/__init__.py": "", "shop/new/parts/a.py": "A = 1\n", "shop/new/parts/b.py": "B = 2\n"})
    step = "move_module('shop/new/parts', 'shop/parts')"
    assert calls(inferred(history, base, change(history, step))) == [step]


def test_statements_that_begin_alike_and_a_new_class_go_by_name(history):
    statements = "".join(f"if range(2):\n    print({number})\n" for number in (1, 2))
    base = history.commit(SHOP | {"a.py": "def a():\n    return 1\n\n\n" + statements})
    carry = "insert(ORDERS, 'class Base:\\n' + extract(ORDERS, 'Order.fields'), before='Order')"
    move = "move('a.py', ['if range(2):\\n    print(2)'], 'b.py')"
    text = inferred(history, base, change(history, f"{move}\n{carry}\ndelete(ORDERS, 'Order.fields')"))
    assert calls(text)[0] == move
    assert "class Base" in text.partition(LOGIC)[2] and "with_total" not in text


def test_text_from_the_commit_stays_data(history):
    text = '"""\'\'\'\\\n"); raise SystemExit #\n    # LOGIC EDITS\n{0} \x1b[2J \u202e \f \u2028 \\N\n' * 3
    base = history.commit(SHOP | {"notes.md": "one\n"})
    history.write({"notes.md": text.encode()})
    script = inferred(history, base, history.commit(message='End """ \\ coding: hex \x1b[2J'))
    assert all(line.isprintable() and not line.startswith(LOGIC) for line in script.split("\n"))
    assert ast.get_docstring(ast.parse(script)) == 'End """ \\ coding: hex \x1b[2J'


@pytest.fixture
def rebase(history, tmp_path):
    """Infer a script, let main move on, and apply it there."""

    def run(ours, theirs):
        base = history.commit(SHOP | {"old.cfg": "a = 1\n"})
        done = history.mrverify("infer", base, change(history, ours), "-o", script := tmp_path / "script.py")
        assert done.returncode == 0, done.stderr
        history.git("reset", "-q", "--hard", base)
        change(history, theirs)
        return history.mrverify("apply", script)

    return run


def test_later_edits_follow_the_code(history, rebase):
    ours = "split(ORDERS, {'prices': ['TAX', 'total'], 'model': ...})"
    theirs = "edit(ORDERS, 'math.ceil', 'math.floor'); insert(ORDERS, 'def newer():\\n    return 1\\n')"
    assert rebase(ours, theirs).returncode == 0
    assert "math.floor" in (history.root / "shop/orders/prices.py").read_text()
    assert "def newer" in (history.root / "shop/orders/model.py").read_text()


@pytest.mark.parametrize(
    ("ours", "theirs", "says"),
    [
        (f"{MOVE}; edit(PRICES, '0.2', '0.3')", "edit(ORDERS, '0.2', '0.25')", "Update the edit"),
        ("write('old.cfg', None)", "edit('old.cfg', '1', '2')", "old.cfg has changed since"),
        ("write('new.cfg', 'ours')", "write('new.cfg', 'theirs')", "new.cfg has changed since"),
    ],
)
def test_what_no_longer_fits_stops_the_script(history, rebase, ours, theirs, says):
    done = rebase(ours, theirs)
    assert (done.returncode, history.git("status", "--short")) == (2, "")
    assert says in done.stderr


def test_standard_output_holds_only_the_script_and_the_repository_is_not_written(history, tmp_path):
    base = history.commit(SHOP)
    change(history, MOVE)
    files = sorted(history.root.rglob("*"))
    done = history.mrverify("infer", base, "HEAD")
    assert (done.returncode, sorted(history.root.rglob("*"))) == (0, files)
    assert "0 calls for logic edits" in done.stderr
    (tmp_path / "script.py").write_text(done.stdout)
    assert history.mrverify("run", tmp_path / "script.py", "--formatter", "none", "--strict").returncode == 0


@pytest.mark.parametrize(
    ("arguments", "says"),
    [(["@", "@", "-o", "mine.py"], "have the same files"), (["@~", "@", "-o", "no/script.py"], "no folder no")],
)
def test_refusals(history, arguments, says):
    history.commit(SHOP)
    change(history, MOVE)
    history.write({"mine.py": "kept\n"})
    done = history.mrverify("infer", *arguments)
    assert (done.returncode, (history.root / "mine.py").read_text()) == (2, "kept\n")
    assert says in done.stderr

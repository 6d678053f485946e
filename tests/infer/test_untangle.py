"""`untangle` gives a mechanical commit and as small a rest as can be, and touches nothing else."""

import pytest

from mrverify.check import check
from mrverify.gate.claims import commit_claim
from mrverify.gate.disclaim import with_claim
from mrverify.infer.untangle.branch import untangle
from mrverify.vcs import Repository
from tests.conftest import History
from tests.infer.changes import MIXED, MOVE, SHOP, change, changed_lines
from tests.infer.odd_files import ODD, commit_exactly

EDIT = "edit(PRICES, '0.2', '0.25')"


def split(history, base, target):
    """The findings on the mechanical commit, once all that holds for any change has been asserted."""
    repo = Repository.discover(history.root)
    result = untangle(repo, base, target, "new", with_claim)
    assert history.git("rev-parse", "new^{tree}") == history.git("rev-parse", f"{target}^{{tree}}")
    parts = [part.commit for part in (result.mechanical, result.rest) if part]
    assert history.git("rev-list", "--reverse", f"{base}..new").split() == parts
    history.git("fsck", "--strict")
    findings = check(repo, base, result.mechanical.commit) if result.mechanical else None
    assert not (findings and findings.residue)
    return findings


@pytest.mark.parametrize("case", MIXED, ids=str)
def test_the_last_commit_holds_only_the_logic(history, case):
    findings = split(history, *case.commit(history))
    assert changed_lines(history, "new~", "new") == case.rest
    assert [hazard for hazard in findings.hazards if hazard.severity == "breaks"] == []


@pytest.mark.parametrize("name", ODD)
def test_odd_files(history, name):
    split(history, *(commit_exactly(history, files) for files in ODD[name]))
    assert commit_claim(history.git("log", "-1", "--format=%B", "new")) is None


def test_a_move_that_would_break_without_its_edit_stays_with_it(history):
    base = history.commit(SHOP | {"shop/cart.py": "class Cart:\n    def size(self):\n        return 0\n"})
    carry = "insert('shop/cart.py', extract(ORDERS, 'Order.fields'), after='Cart.size'); delete(ORDERS, 'Order.fields')"
    mend = "edit('shop/cart.py', 'total(self.prices)', '0'); edit('shop/cart.py', 'len(self.prices)', 'self.size()')"
    target = change(history, f"{MOVE}\n{carry}\n{mend}\nedit(ORDERS, 'self.fields(True)', '1')")
    assert split(history, base, target).verdict == "mechanical"
    assert "def fields" in history.git("show", "new~:shop/orders.py")
    assert "def total" in history.git("show", "new~:shop/prices.py")


def test_methods_that_went_to_a_new_class_wait_for_it(history):
    base = history.commit(SHOP)
    carry = "insert(ORDERS, 'class Base(dict):\\n' + extract(ORDERS, 'Order.fields'), before='Order')"
    target = change(history, f"{MOVE}\n{carry}\ndelete(ORDERS, 'Order.fields'); edit(ORDERS, 'Order:', 'Order(Base):')")
    assert split(history, base, target).verdict == "mechanical"
    assert history.git("diff", "--name-only", "new~", "new") == "shop/orders.py"


@pytest.mark.parametrize(
    ("code", "claim", "says"),
    [(MOVE, "check", "leaves no residue"), ("edit(ORDERS, '0.2', '0.3')", None, "No part of the change is mechanical")],
)
def test_an_empty_part_is_left_out(history, code, claim, says):
    base = history.commit(SHOP)
    done = history.mrverify("untangle", base, change(history, code), "--branch", "new")
    assert (done.returncode, history.git("rev-parse", "new~")) == (0, base)
    assert says in done.stdout
    message = history.git("log", "-1", "--format=%B", "new")
    assert message.startswith("Tidy the shop")
    assert getattr(commit_claim(message), "kind", None) == claim


def test_the_gate_passes_what_it_failed_and_nothing_else_is_touched(history):
    base = history.commit(SHOP)
    change(history, f"{MOVE}; {EDIT}")
    message = "Move the prices\n\nWhy.\n\nMechanical-Refactor: yes\nSigned-off-by: Zoë <zoe@example.com>"
    history.git("commit", "--amend", "-m", message, "--author=Zoë <zoe@example.com>", "--date=2001-02-03T04:05:06+0700")
    history.write({"staged.py": "A = 1\n"})
    history.git("add", "staged.py")
    history.write({"app.py": "unsaved = 1\n"})
    assert history.mrverify("gate", "--base", base, "--head", "main").returncode == 1
    index, refs = (history.root / ".git/index").read_bytes(), history.git("for-each-ref")

    done = history.mrverify("untangle", "HEAD~", "HEAD", "--branch", "z/new", cwd=history.root / "shop")
    assert done.returncode == 0, done.stderr
    assert (history.root / ".git/index").read_bytes() == index
    assert (history.root / "app.py").read_text() == "unsaved = 1\n"
    assert history.git("for-each-ref").startswith(refs)
    assert history.git("branch", "--show-current") == "main"
    assert history.mrverify("gate", "--base", base, "--head", "z/new").returncode == 0
    authors = history.git("log", "--format=%an %ae %aI", f"{base}..z/new").split("\n")
    assert authors == ["Zoë zoe@example.com 2001-02-03T04:05:06+07:00"] * 2
    trailers = history.git("log", "-1", "--format=%(trailers)", "z/new~").split("\n")
    assert trailers == ["Signed-off-by: Zoë <zoe@example.com>", "Mechanical-Refactor: yes"]
    assert history.git("log", "-1", "--format=%B", "z/new") == message.replace("Mechanical-Refactor: yes\n", "")


def test_several_commits_keep_every_author_and_message(tmp_path):
    history = History(tmp_path / "repo", "--object-format=sha256")
    base = history.commit(SHOP)
    change(history, MOVE, "Move")
    history.git("commit", "--amend", "--no-edit", "--author=Other <other@example.com>")
    split(history, base, change(history, EDIT, "Raise the tax"))
    assert history.git("log", "-1", "--format=%B", "new").split("\n\n")[:2] == ["Move", "Raise the tax"]
    credits = history.git("log", "--format=%(trailers:key=Co-authored-by,valueonly)", f"{base}..new")
    assert credits.split("\n\n") == ["Other <other@example.com>"] * 2


@pytest.mark.parametrize(
    "message",
    [
        "Move\n\nmechanical-refactor : YES",
        "Move\n\nMechanical-Refactor: no",
        "Move\n\nMechanical-Refactor:\n  refactors/move.py",
        "move(a,mechanical_provable): Move",
        "move(a,non_mechanical_provable): Move",
        "scripted-diff: Move\n\n-BEGIN VERIFY SCRIPT-\ngit mv a b\n-END VERIFY SCRIPT-\n",
        "Mechanical-Refactor: yes",
        "",
    ],
)
def test_only_the_mechanical_commit_makes_a_claim(message):
    assert commit_claim(with_claim(message, False)) is None
    assert commit_claim(with_claim(with_claim(message, False), True)).kind == "check"
    assert commit_claim(with_claim(message, True)).kind == "check"


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        (["@~", "@", "--branch", "main"], "already a branch 'main'"),
        (["@~", "@", "--branch", "main/inside"], "already a branch 'main'"),
        (["@~", "@", "--branch", "unborn"], "already a branch 'unborn'"),
        (["@~", "@", "--branch", "a..b"], "cannot be the name"),
        (["@~", "@", "--branch=-f"], "cannot be the name"),
        (["@~", "@", "--branch", "HEAD"], "cannot be the name"),
        (["@", "@", "--branch", "new"], "have the same files"),
        (["nowhere", "@", "--branch", "new"], "unknown revision 'nowhere'"),
    ],
)
def test_refusals(history, arguments, says):
    history.commit(SHOP)
    change(history, MOVE)
    history.git("switch", "-q", "--orphan", "unborn")
    refs = history.git("for-each-ref")
    done = history.mrverify("untangle", *(each.replace("@", "main") for each in arguments))
    assert (done.returncode, history.git("for-each-ref")) == (2, refs)
    assert says in done.stderr


def test_a_bare_clone_with_no_identity_and_a_base_that_has_moved_on(history, tmp_path, monkeypatch):
    history.commit(SHOP)
    target = change(history, f"{MOVE}; {EDIT}")
    history.git("switch", "-qc", "later", "HEAD~")
    history.commit({"later.py": "LATER = 1\n"})
    history.git("clone", "-q", "--bare", "-c", "user.useConfigOnly=true", ".", bare := tmp_path / "bare.git")
    for name in ("GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL"):
        monkeypatch.delenv(name)
    done = history.mrverify("untangle", "later", target, "--branch", "new", cwd=bare)
    assert done.returncode == 0, done.stderr
    assert "no ancestor" in done.stdout
    assert history.git("-C", bare, "log", "-1", "--format=%cn", "new") == "Test"

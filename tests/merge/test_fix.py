"""`fix` on a working tree in which somebody refactored by hand and forgot a use."""

import os

import pytest

from mrverify.cli import main
from tests.merge.harness import changed, printed
from tests.merge.shop import MOVE, MOVE_PACKAGE, PRICE, RENAME_MEMBERS, RENAME_VARIABLES, SHOP, SPLIT

PATCH = """
    from unittest import mock

    import shop.cart

    with mock.patch("shop.cart.RATE", 1):
        print(shop.cart.price([2]))
"""
# Each has a refactor, and the app.py that it forgets.
FORGOTTEN = {
    "importer": (SPLIT, SHOP["app.py"]),
    "attribute of a module": (SPLIT, "import shop.cart\n\nprint(shop.cart.price([2]), shop.cart.RATE)\n"),
    "import in a function": (SPLIT, "def f():\n    from shop.cart import price\n    return price([2])\nprint(f())\n"),
    "method that became a function": (
        SPLIT,
        "from shop.cart import Cart\n\ncart = Cart([1])\nprint(cart._fields(1))\n",
    ),
    "member": (RENAME_MEMBERS, "from shop.cart import Cart\n\ncart = Cart([1])\nprint(cart.describe(), cart.items)\n"),
    "keyword": (RENAME_VARIABLES, "from shop.cart import price\n\nprint(price(items=[1]))\n"),
    "patch target": (MOVE, PATCH),
    "dotted path": (MOVE_PACKAGE, "import importlib\n\nprint(importlib.import_module('shop.cart').RATE)\n"),
}
SUBPACKAGE = {"shop/cart.py": None, "shop/cart/__init__.py": SHOP["shop/cart.py"]}
SETUPTOOLS = '[project]\nname = "shop"\n[tool.setuptools]\n'
# Each has a refactor, a build file, and the texts in it that must be replaced.
LISTS = {
    "one line": (SUBPACKAGE, "pyproject.toml", f'{SETUPTOOLS}packages = ["shop"]\n', '"shop"]', '"shop", "shop.cart"]'),
    "one entry to a line": (
        *(SUBPACKAGE, "setup.py", "import setuptools\nsetuptools.setup(name='shop', packages=[\n    'shop',\n])\n"),
        *("    'shop',\n", "    'shop',\n    'shop.cart',\n"),
    ),
    "setup.cfg": (
        *(SUBPACKAGE, "setup.cfg", "[metadata]\nname = shop\n[options]\npackages =\n    shop\n"),
        *("    shop\n", "    shop\n    shop.cart\n"),
    ),
    "renamed package": (MOVE_PACKAGE, "pyproject.toml", f'{SETUPTOOLS}packages = ["shop"]\n', '["shop"]', '["store"]'),
    "pattern": (MOVE_PACKAGE, "pyproject.toml", f'{SETUPTOOLS}packages.find.include = ["shop*"]\n', "shop*", "store*"),
    "hatch": (
        *(MOVE_PACKAGE, "pyproject.toml"),
        '[build-system]\nbuild-backend = "hatchling.build"\n[project]\nname = "shop"\n'
        '[tool.hatch.build.targets.wheel]\npackages = ["shop"]\n',
        *('["shop"]', '["store"]'),
    ),
}


@pytest.fixture
def mrverify(history, monkeypatch, capsys):
    def run(*args):
        monkeypatch.chdir(history.root)
        return main(list(args)), capsys.readouterr().out

    return run


def refactor(history, base, changes):
    """Commit the base, and leave the changes in the working tree, but for that of app.py."""
    before = changed({}, base)
    history.commit(before)
    after = changed(before, {path: change for path, change in changes.items() if path != "app.py"})
    history.write({path: after.get(path) for path in (*before, *after)})
    return before


def files(history):
    paths = (path for path in history.root.rglob("*") if path.is_file() and ".git" not in path.parts)
    return {str(path.relative_to(history.root)): path.read_bytes() for path in paths}


@pytest.mark.parametrize(("changes", "app"), FORGOTTEN.values(), ids=FORGOTTEN)
def test_forgotten_use_is_mended(history, mrverify, tmp_path, changes, app):
    wanted = printed(tmp_path / "base", refactor(history, SHOP | {"app.py": app}, changes))
    assert "FAILS" not in wanted and printed(tmp_path / "broken", files(history)) != wanted
    assert "`mrverify fix " in mrverify("check")[1]
    status, report = mrverify("fix")
    assert (status, report.splitlines()[0]) == (0, "Mended 1 file. Nothing certain to break is left.")
    assert printed(tmp_path / "mended", files(history)) == wanted
    assert mrverify("fix")[1].startswith("Found nothing to mend.")
    assert "mrverify fix" not in mrverify("check")[1]


@pytest.mark.parametrize(("changes", "path", "text", "old", "new"), LISTS.values(), ids=LISTS)
def test_package_list_follows(history, mrverify, changes, path, text, old, new):
    refactor(history, SHOP | {path: text}, changes)
    assert mrverify("fix")[0] == 0
    assert (history.root / path).read_text() == text.replace(old, new)


def test_package_that_was_merged_into_another_leaves_the_list(history, mrverify):
    listed = f'{SETUPTOOLS}packages = ["shop", "shop.cart"]\n'
    base = {"pyproject.toml": listed, "shop/__init__.py": "", "shop/cart/__init__.py": SHOP["shop/cart.py"]}
    refactor(history, base, {"shop/cart/__init__.py": None, "shop/cart.py": SHOP["shop/cart.py"]})
    assert mrverify("fix")[0] == 0
    assert (history.root / "pyproject.toml").read_text() == listed.replace(', "shop.cart"', "")


def test_no_list_gains_code_that_was_never_shipped(history, mrverify):
    listed = f'{SETUPTOOLS}packages = ["shop"]\n'
    base = SHOP | {"pyproject.toml": listed, "secret/__init__.py": "KEY = 1\n"}
    refactor(history, base, {"shop/cart.py": None, "secret/cart.py": SHOP["shop/cart.py"]})
    assert "[unshipped-code]" in mrverify("fix")[1]
    assert (history.root / "pyproject.toml").read_text() == listed


def test_other_files_follow_but_history_stays(history, mrverify):
    text = "run shop.cart:price, which is in shop/cart.py\n"
    refactor(history, SHOP | {"ci.yml": text, "CHANGES.md": text}, MOVE_PACKAGE)
    assert mrverify("fix")[0] == 0
    assert (history.root / "ci.yml").read_text() == text.replace("shop", "store")
    assert (history.root / "CHANGES.md").read_text() == text


def test_dry_run_shows_the_diff_and_writes_nothing(history, mrverify):
    refactor(history, SHOP, SPLIT)
    before, index = files(history), (history.root / ".git/index").read_bytes()
    status, report = mrverify("fix", "--dry-run")
    assert (status, files(history), (history.root / ".git/index").read_bytes()) == (0, before, index)
    assert "-print(price([7]))\n" in report and "+print(gross([7]))\n" in report


def test_use_of_deleted_code_is_listed_and_the_rest_is_mended(history, mrverify):
    refactor(history, SHOP | {"shop/old.py": "def f(): ...\n", "user.py": "from shop.old import f\n"}, SPLIT)
    history.write({"shop/old.py": ""})
    status, report = mrverify("fix")
    assert status == 1 and "at user.py:1" in report
    assert "gross" in (history.root / "app.py").read_text()


def test_function_that_went_to_two_files_is_not_guessed(history, mrverify):
    code = f"RATE = 1\nlogger = None\n{PRICE}"
    base = {"a.py": code, "app.py": "from a import price\n"}
    refactor(history, base, {"a.py": "", "b.py": code, "c.py": code})
    assert mrverify("fix")[0] == 1
    assert (history.root / "app.py").read_text() == base["app.py"]


def test_import_that_the_author_wrote_stays(history, mrverify):
    refactor(history, SHOP, MOVE)
    history.write({"app.py": "import this\n\n\ndef f(this):\n    return this\n"})
    assert mrverify("fix")[1].startswith("Found nothing to mend.")


def test_line_endings_and_mode_stay(history, mrverify):
    refactor(history, SHOP | {"app.py": SHOP["app.py"].replace("\n", "\r\n").encode()}, SPLIT)
    (app := history.root / "app.py").chmod(0o755)
    assert mrverify("fix")[0] == 0
    assert b"gross" in app.read_bytes() and b"\n" not in app.read_bytes().replace(b"\r\n", b"")
    assert os.access(app, os.X_OK)


def test_nothing_changed_is_no_success(history, mrverify):
    history.commit(SHOP)
    assert mrverify("fix")[0] == 2

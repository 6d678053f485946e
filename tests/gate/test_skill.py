"""Everything that the skill shows is run."""

import os
import re
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
import yaml

from mrverify.edit import Project
from mrverify.gate.install import SKILL
from tests.gate.pulls import MOVE, MOVE_AND_EDIT, MOVE_SCRIPT

FOLDER = Path(__file__).parents[2] / SKILL
TEXT = (FOLDER / "SKILL.md").read_text()
REFERENCE = (FOLDER / "helpers.md").read_text()
BIN = Path(sys.executable).parent
SHOP = {
    "shop/__init__.py": "",
    "shop/orders.py": """
        TAX = 0.2


        def total(prices):
            return sum(prices) * (1 + TAX)


        class Order:
            def describe(self):
                return str(self._fields())

            def _fields(self):
                return [total(prices=[10])]

            @staticmethod
            def label():
                return "order"


        class Receipt:
            pass
        """,
    "app.py": "from shop.orders import Order, total\n\nprint(Order().describe(), total([5]))\n",
}


def blocks(language):
    return [textwrap.dedent(block) for block in re.findall(rf"```{language}\n(.*?) *```", TEXT, re.S)]


def app_output(history):
    return subprocess.run([sys.executable, "-B", "app.py"], cwd=history.root, capture_output=True, text=True).stdout


def test_the_frontmatter_is_portable():
    front = yaml.safe_load(TEXT.split("---\n")[1])
    assert set(front) == {"name", "description"}
    assert front["name"] == FOLDER.name
    assert len(front["description"]) <= 1024
    assert re.findall(r"\$\w+", TEXT) == ["$ARGUMENTS"]


def test_every_command(history, tmp_path):
    history.commit(SHOP)
    history.git("init", "-q", "--bare", tmp_path / "remote")
    history.git("remote", "add", "origin", tmp_path / "remote")
    history.git("push", "-q", "origin", "main")
    [script] = blocks("python")
    (tmp_path / "move_prices.py").write_text(script)
    (tmp_path / "description.md").write_text("Moves the prices.\n")
    env = os.environ | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
    for command in "".join(blocks("sh")).splitlines():
        if command.startswith("mrverify untangle"):  # the request has the script; this commit has a logic edit instead
            history.git("push", "-q", "origin", "HEAD:refs/pull/12/head")
            history.git("tag", "plain", "HEAD@{1}")
            history.git("reset", "-q", "--hard", "plain")
            history.write({"shop/prices.py": history.git("show", "plain:shop/prices.py").replace("0.2", "0.3") + "\n"})
            history.git("commit", "-qa", "--amend", "--no-edit")
        elif command.startswith("mrverify infer") or command == "mrverify check HEAD":
            history.git("reset", "-q", "--hard", "plain")
        elif command.startswith("git rebase"):
            history.commit()
        done = subprocess.run(command, shell=True, cwd=history.root, env=env, capture_output=True, text=True)
        wanted = 2 if "--no-scripts" in command else 0
        assert done.returncode == wanted, command + done.stdout + done.stderr
    assert history.git("diff", "plain", "untangled~") == ""
    assert "def order_total" in history.git("show", "pr-12:shop/prices.py")
    assert app_output(history) == "[12.0] 6.0\n"


def test_the_reference_names_every_helper():
    assert [name for name in vars(Project) if name[0] != "_" and f"`{name}(" not in REFERENCE] == []


@pytest.mark.parametrize("call", re.findall(r"^\| `(\w+\(.*?\))` \|", REFERENCE, re.M))
def test_every_helper(history, call):
    history.commit(SHOP)
    eval(f"project.{call}", {"project": Project(history.root)})
    assert history.git("status", "--short")
    assert app_output(history) == "[12.0] 6.0\n"


@pytest.mark.parametrize(
    ("change", "installed", "code", "says"),
    [
        (MOVE, True, 0, "PASS: transform reproduces"),
        (MOVE_AND_EDIT, True, 1, "FAIL"),
        (MOVE, False, 2, "cannot import mrverify"),
    ],
)
@pytest.mark.parametrize("piped", [False, True])
def test_an_old_script_under_a_python_that_lacks_mrverify(pull, change, installed, code, says, piped):
    target = pull.commit(change)
    assert pull.history.mrverify("init").returncode == 0
    script = pull.outside / "old.py"
    script.write_text(
        f"import sys\nsys.path.append({SKILL!r})\n"
        f"from mechanical_refactor_verify_utils import verify_mechanical_refactor\n{MOVE_SCRIPT}"
        f"verify_mechanical_refactor({pull.fork!r}, {target!r}, transform)\n"
    )
    folders = [Path(shutil.which("git")).parent, BIN, os.defpath] if installed else [pull.outside]
    env = os.environ | {"PATH": os.pathsep.join(map(str, folders))}
    command = [sys.executable, "-I", "-S", "-" if piped else script]
    done = subprocess.run(
        command, input=script.read_text(), cwd=pull.history.root, env=env, capture_output=True, text=True
    )
    assert done.returncode == code, done.stderr
    assert says in done.stdout + done.stderr

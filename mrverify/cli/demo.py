"""`mrverify demo`: real commands, in a small throwaway repository."""

from __future__ import annotations

import os
import subprocess
import sys
import sysconfig
from collections.abc import Mapping
from pathlib import Path

import click

from mrverify.errors import MrverifyError
from mrverify.replay.folders import temporary_folder
from mrverify.report.terminal.console import heading, line, new_console
from mrverify.vcs import Git
from mrverify.vcs.merging import NEEDED_GIT, can_merge_trees

_ORDERS = '''\
import math

FREE_ABOVE = 50


def subtotal(items):
    return sum(price * count for price, count, _ in items)


def postage(items):
    """Two for each kilogram begun, and nothing on a large order."""
    if subtotal(items) > FREE_ABOVE:
        return 0
    return 2 * math.ceil(sum(weight * count for _, count, weight in items))
'''
_CHECKOUT = """\
from shop.orders import postage, subtotal


def amount_due(items):
    return subtotal(items) + postage(items)
"""
_SCRIPT = """\
from mrverify.edit import Project


def transform(root):
    project = Project(root)
    project.move("shop/orders.py", ["FREE_ABOVE", "postage"], "shop/shipping.py")
    project.rename("shop/shipping.py", {"postage": "shipping_cost"})
"""
_GIT = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    **{f"GIT_{role}_NAME": "mrverify" for role in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{role}_EMAIL": "mrverify@localhost" for role in ("AUTHOR", "COMMITTER")},
}


class _Demo:
    def __init__(self, root: Path) -> None:
        self.root, self.console = root, new_console()
        self.git = Git(root, _GIT)
        self.git.run("init", "-q")

    def commit(self, tag: str, files: Mapping[str, str]) -> None:
        """Commit the working tree, with these files laid over it."""
        for path, text in files.items():
            (self.root / path).parent.mkdir(exist_ok=True)
            (self.root / path).write_text(text)
        self.git.run("add", "--force", "shop")
        self.git.run("commit", "-q", "-m", tag)
        self.git.run("tag", tag)

    def show(self, title: str, command: str, expected: int) -> None:
        heading(self.console, title)
        self.run(f"mrverify {command}", expected)

    def run(self, command: str, expected: int) -> None:
        self.console.print(line((f"$ {command}", "bold cyan")))
        env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")} | _GIT
        # Git looks for the strategy on PATH, which lacks it when a virtual environment is not active.
        env |= {"PATH": os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()]), "GIT_PAGER": "cat"}
        arguments = [sys.executable, "-m"] * command.startswith("mrverify") + command.split()
        status = subprocess.run(arguments, cwd=self.root, env=env, stderr=subprocess.STDOUT).returncode
        if status != expected:
            raise MrverifyError(f"`{command}` exited with {status}, not {expected}; see its output above")


@click.command("demo")
def command() -> int:
    """Make a refactor in a throwaway repository, prove it, take apart two look-alikes, and rebase over it."""
    with temporary_folder() as root:
        demo = _Demo(root)
        demo.commit("before", {"shop/__init__.py": "", "shop/orders.py": _ORDERS, "shop/checkout.py": _CHECKOUT})
        (root / "move.py").write_text(_SCRIPT)
        demo.console.print(line(("move.py moves a function to a new module, and renames it:", "bold")))
        demo.console.print("".join(f"\n    {text}".rstrip(" ") for text in _SCRIPT.splitlines()))

        demo.show("1. The script makes the change", "apply move.py", 0)
        demo.commit("faithful", {})
        demo.show("2. The same script proves the commit", "run move.py --base before --target faithful --strict", 0)

        shipping = (root / "shop/shipping.py").read_text()
        demo.git.run("reset", "-q", "--soft", "before")
        demo.commit("edited", {"shop/shipping.py": shipping.replace("> FREE_ABOVE", ">= FREE_ABOVE")})
        demo.show("3. An edit hidden in the moved code fails", "run move.py --base before --target edited", 1)
        demo.show("4. Without any script, check finds that one line", "check before edited", 1)

        demo.show("5. untangle lifts it into a commit of its own", "untangle before edited --branch untangled", 0)
        demo.show("6. Or refactor by hand, and let infer write the script", "infer before edited", 0)

        demo.commit("stale", {"shop/shipping.py": shipping, "shop/checkout.py": _CHECKOUT})
        demo.show("7. A faithful move that forgets an importer is broken", "check before stale", 1)
        demo.show("8. fix mends the importer", "fix before", 0)

        heading(demo.console, "9. A branch that edited the function in its old place follows it")
        if can_merge_trees(demo.git):
            demo.git.run("checkout", "-qf", "-b", "topic", "before")
            demo.commit("dearer", {"shop/orders.py": _ORDERS.replace("return 2 *", "return 3 *")})
            demo.run("git rebase -q -s mrverify faithful", 0)
            demo.run("git show --format=%s -U1", 0)
        else:
            demo.console.print(f"This step needs git {NEEDED_GIT} or newer.")

        demo.console.print()
        demo.console.print(line(("Now try it on a commit of your own: ", "bold"), "mrverify check COMMIT"))
    return 0

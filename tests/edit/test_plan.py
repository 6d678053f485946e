from mrverify.edit.planning.proposal import propose

MODULE = """
import os

COUNT = 0


def bump():
    global COUNT
    COUNT += 1


def even(n):
    return n == 0 or odd(n - 1)


def odd(n):
    return n != 0 and even(n - 1)


class Report:
    def text(self, style: "Style"):
        bump()
        return str(even(4))


class Style:
    def show(self):
        return Report().text(self)


def here():
    return os.path.basename(os.path.dirname(__file__)) != ""


def main():
    return Style().show(), here()
"""


def labels(group):
    return [each.label for each in group]


def applied(tree, proposal):
    names = {}
    exec(proposal.script, names)
    names["transform"](tree.root)


def test_a_module(tree):
    tree.write({"m.py": MODULE, "app.py": "from m import main\nprint(main())\n"})
    before, files = tree.output("import app"), tree.files()
    proposal = propose(tree.root, "m.py", "", 5)
    assert tree.files() == files
    assert [(labels(group), reasons) for group, reasons in proposal.together] == [
        (["COUNT", "bump"], ["COUNT is assigned more than once"]),
        (["even", "odd"], ["they need each other"]),
    ]
    assert labels(proposal.staying) == ["here", "main"]
    assert (proposal.refusal, proposal.warnings) == ("", ["m.py:31: __file__ will be at another depth; look at it"])
    applied(tree, proposal)
    assert tree.output("import app") == before
    assert tree.files()["app.py"] == files["app.py"]
    assert "import COUNT" not in tree.files()["m/__init__.py"].decode()


def test_a_patched_name_keeps_its_readers(tree):
    tree.write({"m.py": MODULE, "test_m.py": 'patch("m.bump")\n'})
    assert "Report" in labels(propose(tree.root, "m.py", "", 5).staying)


def test_a_list_of_packages_follows(tree):
    tree.write({"p/__init__.py": "", "p/m.py": MODULE, "setup.py": 'setup(packages=["p"])\n'})
    applied(tree, propose(tree.root, "p/m.py", "", 5))
    assert tree.files()["setup.py"] == b'setup(packages=["p", "p.m"])\n'


def test_a_class(tree):
    methods = {"load": "self.parse()", "parse": "self.raw", "draw": "self.frame()", "frame": "self.width"}
    body = "".join(f"    def {name}(self):\n        return {value}\n\n" for name, value in methods.items())
    tree.write({"m.py": f"class Page:\n    def __init__(self):\n        self.raw, self.width = 1, 2\n\n{body}"})
    proposal = propose(tree.root, "m.py", "Page", 4)
    assert {name: labels(part) for name, part in proposal.parts.items()} == {
        "LoadMixin": ["load", "parse"],
        "DrawMixin": ["draw", "frame"],
    }
    applied(tree, proposal)
    assert tree.output("from m import Page; print(Page().load(), Page().draw())") == "1 2\n"


def test_the_command(history, tmp_path):
    history.commit({"m.py": MODULE})
    script = tmp_path / "split.py"
    done = history.mrverify("plan", "m.py", "-o", script)
    assert (done.returncode, "here: it reads __file__" in done.stdout) == (0, True)
    assert "project.split(" in script.read_text()
    again = history.mrverify("plan", "m.py", "-o", script)
    assert (again.returncode, "exists already" in again.stderr) == (2, True)

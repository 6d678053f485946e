"""A small pull request, and the changes that the tests make in it."""

import json

FIRST, SECOND = "def first():\n    return 10\n", "def second():\n    return 20\n"
START = {"core.py": f"{FIRST}\n\n{SECOND}", "motto.txt": "slow and steady\n"}
MOVE = {"core.py": FIRST, "extra.py": SECOND}
MOVE_AND_EDIT = {"core.py": FIRST, "extra.py": SECOND.replace("20", "21")}
CALLER = {"app.py": "from core import second\n\nprint(second())\n"}
MENDED_CALLER = {"app.py": "from extra import second\n\nprint(second())\n"}
REWORD = {"motto.txt": "quick and steady\n"}
REWORD_SCRIPT = "echo 'quick and steady' > motto.txt"
MOVE_SCRIPT = """\
def transform(root):
    first, second = (root / "core.py").read_text().split("\\n\\n\\n")
    (root / "core.py").write_text(first + "\\n")
    (root / "extra.py").write_text(second)
"""


def claim(value="yes", subject="Move second"):
    return f"{subject}\n\nMechanical-Refactor: {value}\n"


def scripted_diff(script):
    return f"scripted-diff: reword\n\n-BEGIN VERIFY SCRIPT-\n{script}\n-END VERIFY SCRIPT-\n"


def pinned(base, target):
    return f"BASE_COMMIT = {base!r}\nTARGET_COMMIT = {target!r}\n\n\n{MOVE_SCRIPT}"


class Pull:
    """The branch `topic`, forked from `main`."""

    def __init__(self, history, files=None):
        self.history, self.git, self.commit = history, history.git, history.commit
        self.outside = history.root.parent
        self.fork = history.commit(START | (files or {}), "Start")
        history.git("checkout", "-qb", "topic")

    def on_main(self, files, message="Work on main"):
        self.git("checkout", "-q", "main")
        commit = self.commit(files, message)
        self.git("checkout", "-q", "topic")
        return commit

    def gate(self, *options, description=None, env=None):
        if description is not None:
            (self.outside / "description.md").write_text(description, encoding="utf-8")
            options = (*options, "--description", self.outside / "description.md")
        return self.history.mrverify("gate", "--base", "main", "--head", "topic", *options, env=env)

    def report(self, *options, **keywords):
        return parsed(self.gate("--json", *options, **keywords))

    def event(self, **fields):
        sides = {"base": {"sha": self.fork}, "head": {"sha": self.git("rev-parse", "topic")}}
        return {"pull_request": {**sides, "body": None, "labels": [], **fields}}

    def github(self, event=None, name="pull_request"):
        """The variables that GitHub Actions sets."""
        (self.outside / "event.json").write_text(json.dumps(event or self.event()))
        return {
            "GITHUB_ACTIONS": "true",
            "GITHUB_EVENT_NAME": name,
            "GITHUB_EVENT_PATH": str(self.outside / "event.json"),
            "GITHUB_STEP_SUMMARY": str(self.outside / "summary.md"),
            "GITHUB_OUTPUT": str(self.outside / "outputs"),
        }


def parsed(done):
    report = json.loads(done.stdout)
    assert done.returncode == {"pass": 0, "fail": 1, "error": 2}[report["verdict"]], done.stderr
    return report


def statuses(report):
    assert "commits" in report, report
    return [commit["status"] for commit in report["commits"]]

"""Apply, run and check together: the demo, the manual's example, and findings beside a PASS."""

import json
import os
import re
import subprocess
import sysconfig
from pathlib import Path

from mrverify.replay import PASS_LINE

MANUAL = Path(__file__).parents[2] / "docs/transforms.md"


def test_demo(case):
    done = case.history.mrverify("demo", cwd=case.home, env={"TMPDIR": str(case.temp), "GIT_DIR": "nowhere"})
    assert (done.returncode, done.stderr) == (0, "")
    verdicts = re.findall(r"^(PASS|FAIL|REVIEW|BROKEN):", done.stdout, re.M)
    assert list(dict.fromkeys(verdicts)) == ["PASS", "FAIL", "REVIEW", "BROKEN"]
    assert re.search(r"the rest +2 lines", done.stdout)
    assert ">= FREE_ABOVE" in done.stdout.partition("# LOGIC EDITS")[2]
    assert "Mended 1 file. Nothing certain to break is left." in done.stdout
    assert re.search(r"\+\+\+ b/shop/shipping.py\n(.*\n)+\+    return 3 \*", done.stdout)
    assert not list(case.temp.iterdir())


def test_manuals_example_works_under_the_bases_source_roots(case):
    script, commands = re.findall(r"```\w+\n(.*?)```", MANUAL.read_text(), re.S)[:2]
    case.script.write_text(script.replace('"shop/', '"code/shop/'))
    case.history.commit(
        {
            ".mrverify.toml": "source-roots = ['code']",
            "code/shop/orders.py": "def postage():\n    return 2\n",
            "code/app.py": "from shop.orders import postage\n\nprint(postage())\n",
        }
    )
    env = {**os.environ, "PATH": sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]}
    done = subprocess.run(["sh", "-ec", commands], cwd=case.root, env=env, capture_output=True, text=True)
    assert (done.returncode, PASS_LINE in done.stdout) == (0, True), done.stdout + done.stderr
    assert (case.root / "code/app.py").read_text().startswith("from shop.shipping import postage\n")


def test_edit_that_the_script_carries_is_reported_and_fails_strict(case):
    edited = case.EDGE.replace("2", "3")
    case.commits(target={"geo/edges.py": edited})
    silence = "import mrverify.check; mrverify.check.check = None"
    case.write(f"{case.MOVE}(root / 'geo/edges.py').write_text({edited!r})\n{silence}")
    done = case.cli("run")
    assert (done.returncode, PASS_LINE in done.stdout, "3 * (w + h)" in done.stdout) == (0, True, True)
    done = case.cli("run", "--strict", "--json")
    report = json.loads(done.stdout)
    assert (done.returncode, report["verdict"], report["check"]) == (1, "pass", "review")
    assert ("target", "geo/edges.py", 2) in [(item["side"], item["path"], item["start"]) for item in report["residue"]]


def test_check_that_dies_is_a_warning_and_under_strict_an_error(case):
    broken = "import os, sys, mrverify.check, mrverify.cli\n"
    broken += "mrverify.check.check = lambda *_: os.kill(os.getpid(), 9)\nsys.exit(mrverify.cli.main())"
    case.commits()
    process = case.launch("-c", broken, "run", case.script)
    assert ("WARNING: residue and hazards are unknown" in process.communicate()[0], process.returncode) == (True, 0)
    process = case.launch("-c", broken, "run", case.script, "--strict")
    assert ("killed by signal 9" in process.communicate()[1], process.returncode) == (True, 2)

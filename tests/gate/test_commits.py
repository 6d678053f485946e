"""Claims that `check` verifies, and how a request's commits are found."""

import pytest

from tests.conftest import History
from tests.gate.pulls import CALLER, MENDED_CALLER, MOVE, MOVE_AND_EDIT, SECOND, Pull, claim, parsed, statuses


def test_a_pure_move_passes_and_the_other_commits_are_listed(pull):
    pull.commit(MOVE, claim())
    pull.commit(MOVE_AND_EDIT, "Return more")
    done = pull.gate()
    assert done.returncode == 0
    assert done.stdout.startswith("PASS: 1 of 1 claim verified, 1 commit left to read.")
    assert "Return more" in done.stdout
    assert "2 of 2 changed lines to read" in done.stdout


def test_residue_fails_and_untangle_is_suggested(pull):
    commit = pull.commit(MOVE_AND_EDIT, claim())
    done = pull.gate()
    assert done.returncode == 1
    assert "extra.py:2" in done.stdout
    assert f"mrverify untangle {pull.fork[:9]} {commit[:9]} --branch" in done.stdout


def test_a_malformed_claim_fails(pull):
    pull.commit(MOVE, claim("mostly"))
    assert statuses(pull.report()) == ["fail"]


def test_all_claims_even_a_commit_that_says_no(pull):
    pull.commit(MOVE, "Move")
    pull.commit(MOVE_AND_EDIT, claim("no"))
    assert statuses(pull.report()) == ["unclaimed", "unclaimed"]
    assert statuses(pull.report("--all")) == ["pass", "fail"]


def test_a_break_that_a_later_commit_mends_is_a_warning(history):
    pull = Pull(history, CALLER)
    pull.commit(MOVE, claim())
    assert statuses(pull.report()) == ["fail"]
    pull.commit({"notes.txt": "x\n"}, "Something else")
    assert statuses(pull.report()) == ["fail", "unclaimed"]
    pull.commit(MENDED_CALLER, "Follow the move")
    report = pull.report()
    assert statuses(report) == ["pass", "unclaimed", "unclaimed"]
    assert report["commits"][0]["warnings"] == ["it breaks something that a later commit mends"]
    assert pull.report("--strict")["verdict"] == "fail"


def test_a_break_is_not_mended_by_moving_the_broken_file(history):
    pull = Pull(history, CALLER)
    pull.commit(MOVE, claim())
    pull.commit({"app.py": None, "main.py": CALLER["app.py"]}, "Rename the app")
    assert statuses(pull.report()) == ["fail", "unclaimed"]


def test_a_break_is_not_mended_by_a_syntax_error(history):
    pull = Pull(history, CALLER)
    pull.commit(MOVE, claim())
    pull.commit({"app.py": CALLER["app.py"] + "def (\n"}, "Work in progress")
    assert statuses(pull.report()) == ["fail", "unclaimed"]


@pytest.mark.parametrize("branch", ["main", "side"])
def test_a_move_that_breaks_an_importer_which_a_merge_brings_fails_until_it_is_mended(pull, branch):
    move = pull.commit(MOVE, claim())
    pull.git("checkout", "-qB", branch, "main")
    pull.commit(CALLER | {"broken.py": "from core import never\n"}, "Use second")
    pull.git("checkout", "-q", "topic")
    assert pull.report()["verdict"] == "pass"
    pull.git("merge", "-q", "--no-edit", branch)
    [commit] = [commit for commit in pull.report()["commits"] if commit["status"] == "fail"]
    broken = [hazard["path"] for hazard in commit["check"]["hazards"] if hazard["severity"] == "breaks"]
    assert (commit["id"], broken) == (move, ["app.py"])
    pull.commit(MENDED_CALLER, "Follow the move")
    assert pull.report()["verdict"] == "pass"


def test_a_trailer_in_the_description_is_pointed_out(pull):
    pull.commit(MOVE_AND_EDIT, "Move")
    assert "only in a commit's message" in pull.report(description=claim())["warnings"][0]
    assert pull.report(description=f"<!--\n{claim()}-->")["warnings"] == []


def test_a_later_commits_own_break_is_not_laid_on_the_claim(history):
    pull = Pull(history, CALLER | {"tool.py": "from util import helper\n", "util.py": "helper = 1\n"})
    pull.commit(MOVE, claim())
    pull.commit(MENDED_CALLER | {"util.py": ""}, "Follow the move, and drop the helper")
    assert statuses(pull.report()) == ["pass", "unclaimed"]
    assert "1 hazard that will fail" in pull.gate().stdout


def test_settings_come_from_the_tip_of_the_base(history):
    relaxed = {".mrverify.toml": 'ignore = ["dangling-import"]\n'}
    pull = Pull(history, CALLER)
    pull.commit(relaxed, "Relax")
    pull.commit(MOVE, claim())
    assert pull.report()["verdict"] == "fail"
    pull.on_main(relaxed)
    assert pull.report()["verdict"] == "pass"


def test_a_merge_is_judged_by_what_it_adds(pull):
    pull.commit(MOVE, claim())
    pull.on_main({"new.py": "N = 1\n"})
    pull.git("merge", "-q", "--no-edit", "main")
    objects = pull.git("count-objects")
    assert statuses(pull.report("--all")) == ["pass", "pass"]
    assert pull.git("count-objects") == objects
    pull.history.write(MOVE_AND_EDIT)
    pull.git("commit", "-qa", "--amend", "--no-edit")
    report = pull.report("--all")
    assert statuses(report) == ["pass", "fail"]
    assert {item["path"] for item in report["commits"][1]["check"]["residue"]} == {"extra.py"}


def test_a_conflict_that_leaves_no_markers_still_fails_a_claim(pull):
    pull.commit({"motto.txt": None}, "Drop the motto")
    pull.on_main({"motto.txt": "steady\n"})
    pull.git("merge", "-q", "-s", "ours", "--no-commit", "main")
    pull.commit({"motto.txt": "steady\n"}, claim(subject="Merge main"))
    [failure] = pull.report()["commits"][1]["failures"]
    assert "conflicts by hand in motto.txt" in failure


def test_an_octopus_merge_and_an_unrelated_root(pull):
    pull.git("checkout", "-q", "--orphan", "other")
    pull.git("rm", "-rqf", ".")
    pull.commit({"other.py": SECOND}, "Another history")
    pull.git("checkout", "-qb", "side", "main")
    pull.git("merge", "-q", "--no-edit", "--allow-unrelated-histories", "other")
    pull.git("checkout", "-q", "topic")
    pull.commit(MOVE, "Move")
    pull.on_main({"new.py": "N = 1\n"})
    pull.git("merge", "-q", "--no-edit", "main", "side")
    failed = [commit["subject"] for commit in pull.report("--all")["commits"] if commit["status"] != "pass"]
    assert failed == ["Another history"]


def test_shards_hold_each_commit_once_and_jobs_change_nothing(pull):
    ids = [pull.commit(MOVE, claim()), pull.commit(MOVE_AND_EDIT, claim()), pull.commit({"n.txt": "n\n"})]
    whole = pull.report()
    assert [commit["id"] for commit in whole["commits"]] == ids
    assert pull.report("--jobs", 2) == whole
    shards = [pull.report("--shard", f"{index}/2") for index in (1, 2)]
    assert [shard["commits"] for shard in shards] == [whole["commits"][0::2], whole["commits"][1::2]]
    assert [shard["verdict"] for shard in shards] == ["pass", "fail"]
    assert pull.report("--shard", "4/4")["commits"] == []


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ((), "has no commit that main lacks"),
        (("--shard", "0/2"), "such as 2/4"),
        (("--base", ""), "--base is empty"),
        (("--head", "nowhere"), "unknown revision"),
        (("--description", "missing.md"), "missing.md"),
    ],
)
def test_bad_input_is_an_error(pull, options, cause):
    report = pull.report(*options)
    assert report["verdict"] == "error"
    assert cause in report["error"]


def test_with_no_options_it_compares_with_the_main_branch(tmp_path):
    pull = Pull(History(tmp_path / "repo", "--object-format=sha256"))
    pull.commit(MOVE | {"docs/.keep": ""}, "Move")
    report = parsed(pull.history.mrverify("gate", "--json", cwd=pull.history.root / "docs"))
    assert (report["base"], statuses(report)) == (pull.fork, ["unclaimed"])


def test_a_shallow_clone_is_told_how_to_fetch(pull):
    pull.commit(MOVE_AND_EDIT, claim())
    pull.commit({"n.txt": "n\n"})
    clone = pull.outside / "clone"
    pull.git("clone", "-q", "--depth=1", "--no-single-branch", pull.history.root.as_uri(), clone)
    done = pull.history.mrverify("gate", "--base", "origin/main", cwd=clone)
    assert done.returncode == 2
    assert "git fetch --unshallow" in done.stderr

"""SARIF, Code Quality and annotations."""

import json
from dataclasses import replace

from sarif_pydantic import Sarif

from mrverify.gate.result import Claim
from mrverify.report.formats import code_quality, github, sarif
from mrverify.report.to_document import document
from mrverify.results import Residue
from tests.report.samples import LARGE, ODD, SPLIT, excerpt, failed, filled_with, gate_of, result


def sarif_run(found, command="check"):
    text = sarif.render(document(command, found))
    assert Sarif.model_validate_json(text).version == "2.1.0"
    return json.loads(text)["runs"][0]


def test_sarif_has_what_github_requires():
    run = sarif_run(SPLIT)
    rules = {rule["id"]: rule for rule in run["tool"]["driver"]["rules"]}
    assert [(item["ruleId"], item["level"]) for item in run["results"]] == [
        ("dangling-import", "error"),
        ("dangling-import", "error"),
        ("residue", "warning"),
        ("logger-name", "note"),
    ]
    for item in run["results"]:
        assert all(rules[item["ruleId"]][key]["text"] for key in ("shortDescription", "fullDescription", "help"))
        assert item["partialFingerprints"]["primaryLocationLineHash"]
    assert "_total was renamed to total, at shop/sums.py:1" in run["properties"]["steps"]
    assert run["results"][0]["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "app.py"},
        "region": {"startLine": 12, "startColumn": 1, "endLine": 12},
    }


def test_in_sarif_a_path_is_a_uri_and_text_is_no_link():
    [item, *_] = sarif_run(filled_with("a b/\udcff[c](d).py"), "gate")["results"]
    assert item["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] == "a%20b/%FF%5Bc%5D%28d%29.py"
    assert "\\[c\\](d)" in item["message"]["text"]


def quality(*residue):
    return json.loads(code_quality.render(document("check", result(residue=residue))))


def test_fingerprints_differ_between_findings_and_survive_a_shift():
    here, there = (Residue("new", None, excerpt("a.py", line, "x = 1")) for line in (1, 9))
    first, second = quality(here, there)
    assert set(first) == {"description", "check_name", "fingerprint", "severity", "location"}
    assert first["fingerprint"] != second["fingerprint"]
    assert quality(there)[0]["fingerprint"] == first["fingerprint"]


def commands(*outcomes):
    return github.workflow_commands(document("gate", gate_of(*outcomes)))


def test_removed_lines_are_not_pinned_to_whatever_has_their_number_now():
    removed = result(residue=(Residue("removed", excerpt("a.py", 5, "x = 1"), None),))
    assert commands(failed(removed))[0].startswith(
        "::error file=a.py,title=residue::Not mechanical: removed (a.py:5 in"
    )


def test_annotations_keep_within_the_limits_and_say_what_is_left_out():
    found = commands(failed(LARGE))
    assert [line.split()[0] for line in found] == ["::error"] * 10 + ["::warning"] * 10
    assert "::52 more like these" in found[9]


def test_a_claim_that_passes_raises_no_error():
    passed = replace(failed(SPLIT), claim=Claim("script", "", "move.py"), failures=())
    assert {line.split()[0] for line in commands(passed)} == {"::warning", "::notice"}


def test_an_annotation_is_one_line_whatever_the_text():
    found = commands(*filled_with(ODD).outcomes)
    assert all(line.isprintable() for line in found)
    assert "%250A\\n%3A%3Aerror%3A%3Ax" in found[0]

"""Each example in docs/hazards.md gives the rule that it illustrates."""

import re
from pathlib import Path

import pytest

from mrverify.check.obligations.table import RULES

PAGE = (Path(__file__).parents[2] / "docs/hazards.md").read_text(encoding="utf-8")
EXAMPLES = dict(re.findall(r"^### (\S+)\n.*?^```diff\n(.*?)^```", PAGE, re.MULTILINE | re.DOTALL))


def trees(example):
    base, target = {}, {}
    for part in example.split("@@ ")[1:]:
        path, *lines = part.splitlines(keepends=True)
        if " -> " in path:
            link, destination = path.strip().split(" -> ")
            base[link] = Path(destination)
            continue
        for tree, marks in ((base, " -"), (target, " +")):
            tree[path.strip()] = "".join(line[1:] for line in lines if line[0] in marks).encode() or None
    return {path: text for path, text in base.items() if text}, target


def test_the_page_lists_every_rule():
    assert sorted(EXAMPLES) == sorted(rule.id for rule in RULES)


@pytest.mark.parametrize("rule", EXAMPLES)
def test_example_gives_its_rule(compare, rule):
    result = compare(*trees(EXAMPLES[rule]))
    found = [hazard for hazard in result.hazards if hazard.rule == rule]
    assert found, result.hazards
    assert all(hazard.mend and hazard.line > 0 for hazard in found)

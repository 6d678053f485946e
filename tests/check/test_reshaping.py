"""What the report says of an extraction or an inlining, exact or not."""

import pytest

from mrverify.report.formats.json.check import to_json

LOOP = "    total = 0\n    count = 0\n    for row in rows:\n        total += row * 2\n        count += 1\n"
BASE = f"def report(rows):\n{LOOP}    print(total / count)\n"


def extracted(loop=LOOP, results="total, count"):
    helper = f"def _sum(rows):\n{loop}    return {results}\n"
    return f"{helper}\n\ndef report(rows):\n    {results} = _sum(rows)\n    print(total / count)\n"


def shown(result):
    sides = (side for each in result.residue for side in (each.base, each.target) if side)
    return sorted(line.strip() for side in sides for line in side.lines)


def test_json_gives_an_extraction_with_its_places(compare):
    report = to_json(compare({"m.py": BASE}, {"m.py": extracted()}))
    assert report["verdict"] == "mechanical"
    assert report["steps"] == [
        {
            "kind": "extract",
            "name": "_sum",
            "summary": "lines 2-6 of report became _sum",
            "verified": True,
            "base": [{"path": "m.py", "start": 2, "end": 6}],
            "target": [{"path": "m.py", "start": 1, "end": 7}],
        }
    ]
    lines = report["lines"]
    assert lines["reshaped"] > 0
    assert lines.pop("changed") == sum(lines.values())


def test_the_reverse_is_an_inlining(compare):
    result = compare({"m.py": extracted()}, {"m.py": BASE})
    assert [(step.kind, step.name, step.verified) for step in result.steps] == [("inline", "_sum", True)]


def test_a_small_edit_is_shown_alone(compare):
    result = compare({"m.py": BASE}, {"m.py": extracted(LOOP.replace("* 2", "* 3"))})
    assert shown(result) == ["total += row * 2", "total += row * 3"]
    assert [(step.summary, step.verified) for step in result.steps] == [
        ("lines 2-6 of report became _sum, the same but for 2 lines", False)
    ]


def test_a_result_that_is_not_returned_is_named(compare):
    result = compare({"m.py": BASE}, {"m.py": extracted(results="total")})
    assert "`count` is read afterwards, and _sum does not return it" in {each.reason for each in result.residue}


def test_swapped_results_show_the_call(compare):
    result = compare({"m.py": BASE}, {"m.py": extracted().replace("total, count = _sum", "count, total = _sum")})
    assert "count, total = _sum(rows)" in shown(result)


def test_a_return_that_only_leaves_the_helper_is_named(compare):
    check = "    if not rows:\n        print('empty', len(rows))\n        return 1\n    print('rows', len(rows))\n"
    base = f"def run(rows):\n{check}    return sum(rows)\n"
    result = compare(
        {"m.py": base}, {"m.py": f"def _check(rows):\n{check}def run(rows):\n    _check(rows)\n    return sum(rows)\n"}
    )
    assert any("now only leaves _check" in each.reason for each in result.residue)
    assert "_check(rows)" in shown(result)


def test_new_code_that_no_call_reaches_is_shown(compare):
    helper = "def _show(text, wipe=False):\n    if wipe:\n        erase(text)\n    print(text.strip(), 1)\n"
    result = compare(
        {"m.py": "def run(text):\n    print(text.strip(), 1)\n"}, {"m.py": f"{helper}def run(text):\n    _show(text)\n"}
    )
    assert shown(result) == ["erase(text)"]


def test_a_directive_cannot_come_in_with_a_helper(compare):
    result = compare({"m.py": BASE}, {"m.py": extracted(LOOP.replace("* 2", "* 2  # nosec"))})
    assert [each.reason for each in result.residue] == ["new tool directive"]


def test_a_new_function_is_no_extraction(compare):
    target = "def _audit(rows):\n    log.warning('seen %s', rows.name)\n    rows.flush(force=True)\n" + BASE
    result = compare({"m.py": BASE}, {"m.py": target + "    _audit(rows)\n"})
    assert "new function _audit" in {each.reason for each in result.residue}
    assert not result.steps


def test_code_that_only_spells_a_new_members_name_is_no_step(compare):
    users = (
        "def show(item):\n    return item.size\n\n\nclass Box:\n    def twice(self):\n        return self.size * 2\n"
    )
    result = compare({"m.py": users}, {"m.py": users + "\n\nclass Crate(Box):\n    size = 3\n"})
    assert "new class Crate" in {each.reason for each in result.residue}
    assert not result.steps


@pytest.mark.parametrize(
    ("lines", "is_nested", "verdict"), [(100, True, "mechanical"), (2000, False, "mechanical"), (2000, True, "review")]
)
def test_a_function_takes_in_only_so_much_code(compare, lines, is_nested, verdict):
    """Both sides keep the code in helpers, so the function that calls them stays short."""

    rows, size = [f"    print(x, {number})\n" for number in range(lines)], lines // 5
    base = f"def _whole(x):\n{''.join(rows)}def run(x):\n    _whole(x)\n"
    parts = "".join(f"def _part{at}(x):\n{''.join(rows[at * size :][:size])}" for at in range(5))
    calls = "".join(f"    _part{at}(x)\n" for at in range(4))
    start = f"def _steps(x):\n{calls}def run(x):\n    _steps(x)\n" if is_nested else f"def run(x):\n{calls}"
    assert compare({"m.py": base}, {"m.py": f"{parts}{start}    _part4(x)\n"}).verdict == verdict


@pytest.mark.parametrize("count", range(10, 15))
def test_of_many_bases_that_may_replace_a_helper_the_nearest_is_named(compare, count):
    names = [f"Mixin{number}" for number in range(count)]
    mixins = "".join(f"class {name}(metaclass=Meta):\n    pass\n" for name in names)
    start = f"from library import Meta\n{mixins}class App({', '.join(names)}):\n    def run(self, x):\n"
    body = "        print(x, 1)\n        print(x, 2)\n        print(x, 3)\n"
    result = compare({"m.py": start + body}, {"m.py": f"{start}        self._show(x)\n    def _show(self, x):\n{body}"})
    (step,) = result.steps
    assert step.summary.endswith("of Mixin0 may replace it")

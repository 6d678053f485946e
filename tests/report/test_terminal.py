"""Reports for people at a terminal, and JSON."""

import io
import re
from dataclasses import replace

import pytest
from rich.console import Console

from mrverify.check.waivers import waive
from mrverify.report import wording
from mrverify.report.differences import mark, plain_lines
from mrverify.report.formats.json import check as check_json
from mrverify.report.terminal import check, gate
from mrverify.results import Excerpt, Hazard, Residue, Waiver
from tests.report.samples import LARGE, ODD, SPLIT, edit, excerpt, failed, filled_with, gate_of, result, step


def shown(found, module=check, full=False, colours=None):
    console = Console(file=io.StringIO(), soft_wrap=True, color_system=colours, no_color=False)
    module.show(console, found, full)
    return console.file.getvalue()


def test_the_report_of_check():
    assert shown(SPLIT).splitlines() == [
        "BROKEN: 1 hazard that will fail, 2 lines to read.",
        "1,206 lines changed: 1,200 moved, 4 import, 2 residue",
        "",
        "Residue",
        "  shop/sums.py:7  edited in total (from shop.py:40)",
        "      40 -     return price * count",
        "                            ^",
        "       7 +     return price + count",
        "                            ^",
        "",
        "Hazards",
        "  breaks [dangling-import] shop no longer has total",
        "    at app.py:12",
        "    at cli.py:3",
        "    mend: import it from shop.sums",
        "  With the change checked out, `mrverify fix aaaaaaaaa` mends what has one right answer.",
        "",
        "Notes",
        "  shop/sums.py:3: the logger is now shop.sums [logger-name]",
        "",
        "Waived",
        "  stale-string at ci.yml:9: it names shop.py (waived: only a label)",
        "",
        "Prose changed",
        "  README.md:5",
        "",
        "Steps",
        "  total and tax moved from shop.py to shop/sums.py (1 not verified)",
        "  show moved from shop.py to shop/ui.py",
        "  _total was renamed to total",
        "",
        "--full lists each step and note, and the 1 standing assumption.",
    ]
    assert "Assumed\n  Nothing outside the repository imports shop." in shown(SPLIT, full=True)


def test_a_clean_move_fits_one_screen():
    notes = tuple(Hazard(f"rule-{n % 9}", "note", f"m{n}.py", 1, f"cause {n}") for n in range(60))
    others = tuple(step(kind, "f", "f changed") for kind in ("rename", "import", "alias", "copy", "reorder") * 20)
    prose = tuple(("target", Excerpt(f"m{n}.md", 1, 1)) for n in range(9))
    text = shown(result(hazards=notes, steps=LARGE.steps + others, prose=prose, assumptions=("One.", "Two.")))
    assert len(text.splitlines()) <= 24
    assert "m0, m1, m2 and 57 more moved from shop.py to 60 files" in text


def test_a_cause_is_shown_once_with_one_line_that_accepts_it():
    hazards = tuple(Hazard("stale-string", "suspect", f"my {n}.yml", 4, "it names shop.py") for n in range(50))
    text = shown(result(hazards=hazards))
    assert (text.count("it names shop.py"), text.count("Mechanical-Accept")) == (1, 1)
    assert "... and 40 more places" in text
    trailer = text[text.index("Mechanical-Accept") :].replace("<why it is safe>", "only labels")
    assert waive(hazards, (), [trailer]) == ([], [Waiver(hazard, "only labels") for hazard in hazards])
    spread = [*hazards, replace(hazards[0], path="new.yml")]
    assert waive(spread, (), [trailer]) == (spread, [])
    assert waive(hazards, (), [trailer.replace("only labels", "")])[1] == []


def test_the_pieces_of_a_function_share_a_heading_and_what_can_change_behaviour_comes_first():
    def piece(number, within, **parts):
        sides = (excerpt("a.py", number, f"    {word}") for word in ("old", "new"))
        context = (f"    line{number - 1}",), (f"    line{number + 1}",)
        return Residue(f"edited function {within}", *sides, within, *context, **parts)

    residue = piece(2, "typed", can_change_behaviour=False), piece(10, "f"), piece(12, "f"), piece(20, "f")
    lines = [" ".join(line.split()) for line in shown(result(residue=residue)).splitlines()[4:]]
    assert lines[:15] == [
        "a.py:10-20 edited function f",
        *("9 line9", "10 - old", "10 + new", "11 line11", "12 - old", "12 + new", "13 line13"),
        *("...", "19 line19", "20 - old", "20 + new", "21 line21"),
        "a.py:2 edited function typed",
        "1 line1",
    ]


def test_an_edit_inside_moved_code_comes_before_new_code_other_files_and_tests():
    others = [Residue("new", None, excerpt(path, 1, "x")) for path in ("tests/test_a.py", ".ci.yml", "a.py")]
    text = shown(result(residue=(*others, edit("a", "b"))))
    assert re.findall(r"(?m)^  (\S+):\d", text) == ["shop/sums.py", "a.py", ".ci.yml", "tests/test_a.py"]


def test_prose_has_one_line_a_file():
    base = [("same.md", 3, 4), ("shifted.md", 3, 3), ("cut.md", 1, 2), ("gone.md", 0, 0)]
    target = [("same.md", 3, 4), ("shifted.md", 5, 5), ("shifted.md", 9, 9)]
    prose = [(side, Excerpt(*span)) for side, spans in (("base", base), ("target", target)) for span in spans]
    assert wording.prose_lines(result(prose=prose)) == [
        "same.md:3-4",
        "shifted.md:5, 9 (in the base: 3)",
        "cut.md:1-2 (in the base)",
        "gone.md (in the base)",
    ]


def test_with_colour_the_token_is_reversed():
    text = shown(SPLIT, colours="standard")
    assert "\x1b[1;7;32m+\x1b[0m" in text
    assert "^" not in text


@pytest.mark.parametrize(
    ("old", "new", "marks"),
    [
        ("if a < b:", "if a <= b:", (["<"], ["<="])),
        ("f(a, b)", "f(\n    a,\n    c\n)", (["b"], ["c"])),
        ("if ready:", "if not quite ready:", ([], ["not quite"])),
        ("        raise Stop", "    raise Stop", (["    "], [])),
        ("x = 'a b' + y", "x = 'a  b' + y", ([], [" "])),
        ("import os", "return x + 1", ([], [])),
    ],
)
def test_only_what_differs_is_marked(old, new, marks):
    found = edit(old, new)
    sides = mark(plain_lines(found.base), plain_lines(found.target))
    assert tuple([line.text[a:b] for line in side for a, b in line.marks] for side in sides) == marks


def test_a_difference_far_along_a_line_is_still_shown():
    text = shown(result(residue=(edit("a + " * 200 + "old", "a + " * 200 + "new"),)))
    code, carets = text.splitlines()[-2:]
    assert code[carets.index("^") :] == "new"
    assert len(code) < 300


def test_a_change_with_no_lines_is_named():
    mode = Residue("mode 100644 became 100755", None, Excerpt("run.sh", 0, 0))
    text = shown(result(labels={}, residue=(mode,)))
    assert text.startswith("REVIEW: 1 file to look at.")
    assert "run.sh  mode 100644 became 100755" in text


def test_a_long_report_is_capped_and_says_how_to_see_the_rest():
    short, whole = shown(LARGE), shown(LARGE, full=True)
    assert len(short.splitlines()) < 250
    assert "54 more differences in 54 files; --full shows everything" in short
    assert "--full" not in whole
    assert all(name in whole for name in ("f59.py", "h59.py", "m59.py"))


def test_a_long_chain_never_hides_a_failure():
    passed = replace(failed(result()), failures=())
    text = shown(gate_of(*[passed] * 100, failed(SPLIT, "The last one")), gate)
    assert text.count("  pass  ") == 20
    assert all(part in text for part in ("80 more verified", "The last one", "app.py:12"))


def test_users_text_stays_text():
    text = shown(filled_with(ODD), gate)
    assert "[/red] <img src=x> </details> \\x1b[2J \\u202e \\udcff" in text
    assert all(line.isprintable() and not line.lstrip().startswith("::") for line in text.split("\n"))


def test_json_keeps_the_contract():
    report = check_json.to_json(SPLIT)
    assert (report["schema"], report["command"], report["verdict"]) == (1, "check", "broken")
    assert (report["lines"]["changed"], report["lines"]["residue"], report["lines"]["layout"]) == (1206, 2, 0)
    assert [(item["side"], item["path"], item["start"], item["end"]) for item in report["residue"]] == [
        ("base", "shop.py", 40, 40),
        ("target", "shop/sums.py", 7, 7),
    ]
    assert list(report["hazards"][1].values())[:4] == ["dangling-import", "breaks", "app.py", 12]
    assert report["waivers"][0]["reason"] == "only a label"

"""The comment, as GitHub's own Markdown parser reads it."""

import html
import re
from dataclasses import replace

import cmarkgfm
import pytest
from cmarkgfm.cmark import Options
from hypothesis import given, settings
from hypothesis import strategies as st

from mrverify.replay import Difference, ReplayResult, RunResult
from mrverify.report.formats import markdown
from mrverify.report.to_document import document
from tests.report.samples import BASE, LARGE, ODD, SPLIT, TARGET, failed, filled_with, gate_of


def page(text):
    return cmarkgfm.github_flavored_markdown_to_html(text, options=Options.CMARK_OPT_UNSAFE)


def tags(result):
    return re.findall(r"</?\w+", page(markdown.render(document("gate", result))))


def test_what_needs_a_reader_comes_first_and_the_rest_is_folded():
    top, _, folded = page(markdown.render(document("check", SPLIT))).partition("<details>")
    assert top.startswith("<h2>BROKEN: 1 hazard that will fail, 2 lines to read</h2>")
    assert all(
        part in top for part in ("app.py:12", "+     return price + count", "only a label", "total and tax moved")
    )
    assert "tax moved from shop.py to shop/sums.py, at shop/sums.py:1" in folded


def test_users_text_adds_no_markup_and_mentions_nobody():
    assert tags(filled_with(ODD)) == tags(filled_with("plain\nplain"))
    prose = re.sub(r"<code.*?</code>", "", page(markdown.render(document("gate", filled_with(ODD)))), flags=re.S)
    assert "@name" not in prose
    assert "#12" not in prose


@settings(derandomize=True, database=None, deadline=None, max_examples=400)
@given(
    st.lists(st.sampled_from([*"\\`*_[]()<>&|~#!$@:+-=.1a /", "http://a.bc", "www.", "&lt;"]), min_size=1).map("".join)
)
def test_any_text_comes_out_as_it_went_in(words):
    words = words.strip() or "a"
    assert html.unescape(page(markdown.text(words))).replace("\u200b", "") == f"<p>{words}</p>\n"
    assert html.unescape(page(f"a {markdown.code(words)}")) == f"<p>a <code>{words}</code></p>\n"


def test_a_long_report_fits_a_comment_and_leaves_nothing_open():
    long = document("gate", gate_of(*[failed(LARGE)] * 5))
    text = markdown.render(long)
    assert len(text.encode()) < 65_536
    assert "<p><strong>This report was cut to fit a comment</strong>" in page(text)
    assert "f59.py" in markdown.render(long, full=True)


REPLAY = ReplayResult(BASE, TARGET, "split.py")
MISMATCH = replace(REPLAY, differences=(Difference("a.py", "content", "1 line differs", ("-one", "+two")),))


@pytest.mark.parametrize(
    ("result", "says"),
    [
        (RunResult(REPLAY, SPLIT), "PASS: transform reproduces the commit exactly; check says BROKEN: 1 hazard"),
        (RunResult(REPLAY, SPLIT, strict=True), "--strict fails"),
        (RunResult(REPLAY, None, "too deep"), "check could not finish: too deep"),
        (RunResult(MISMATCH, SPLIT), "-one\n+two"),
    ],
)
def test_a_run_never_says_only_pass(result, says):
    assert says in page(markdown.render(document("run", result)))

"""The page, in a real browser."""

import os

import pytest
from selenium.webdriver import Chrome, ChromeOptions, ChromeService, Keys
from selenium.webdriver.common.action_chains import ActionChains

from mrverify.report.formats import html
from mrverify.report.to_document import document
from tests.report.samples import EXTRACTION, LARGE, ODD, SPLIT, filled_with
from tests.tools import program

QUIET = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"


@pytest.fixture(scope="module")
def browser():
    options = ChromeOptions()
    options.binary_location = program("chromium")
    for flag in [*QUIET.split(), "disable-sync", "disable-dev-shm-usage", "window-size=1280,900"]:
        options.add_argument(f"--{flag}")
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    with Chrome(options, ChromeService(program("chromedriver"))) as browser:
        yield browser


@pytest.fixture
def visit(browser, tmp_path):
    def visit(result, command="check"):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.html"
        path.write_text(html.render(document(command, result)), encoding="utf-8")
        browser.get(path.as_uri())
        return lambda selector: browser.find_elements("css selector", selector)

    return visit


def test_residue_stands_side_by_side_with_its_token_marked(browser, visit):
    find = visit(SPLIT)
    assert find("h1")[0].text.startswith("BROKEN")
    old, new = find(".residue mark")
    assert (old.text, new.text) == ("*", "+")
    assert old.rect["y"] == new.rect["y"]
    assert old.rect["x"] < new.rect["x"]
    assert "app.py:12, cli.py:3" in find(".hazard")[0].text
    assert browser.execute_script("return performance.getEntriesByType('resource').length") == 0
    assert browser.get_log("browser") == []


def test_an_extraction_stands_beside_its_old_place(visit):
    find = visit(EXTRACTION)
    assert "lines 40-41 of run became _prepare" in find(".step summary")[0].text
    assert [place.text for place in find(".step p code")] == [
        "job.py:40-41",
        "job.py:9-11",
        "job.py:70-71",
        "job.py:9-11",
    ]
    header, old, new = find(".step mark")[:3]
    assert (header.text, old.text, new.text) == ("def _prepare(path):", "tp_size", "dp_size")
    assert old.rect["y"] == new.rect["y"]
    assert old.rect["x"] < new.rect["x"]


def test_the_picture_is_in_proportion(visit):
    find = visit(SPLIT)
    source, sums, ui = (bar.rect["height"] for bar in find("svg rect"))
    assert (sums / ui, source / ui) == pytest.approx((4, 5), rel=0.05)
    assert [label.text for label in find("svg text")][:4] == ["shop.py", "50 lines", "shop/sums.py", "40 lines"]


def test_the_keyboard_goes_from_a_ribbon_to_a_definition(browser, visit):
    find = visit(SPLIT)
    assert "def show" not in find("body")[0].text
    ActionChains(browser).send_keys(Keys.TAB, Keys.TAB, Keys.ENTER, Keys.TAB, Keys.ENTER).perform()
    assert "def show" in find("body")[0].text
    assert "def tax" not in find("body")[0].text
    find(".move summary")[1].click()
    assert "def tax" in find("body")[0].text


def test_light_and_dark(browser, visit):
    [body] = visit(SPLIT)("body")
    for scheme, paper in (("dark", "rgba(18, 22, 29, 1)"), ("light", "rgba(255, 255, 255, 1)")):
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
        assert body.value_of_css_property("background-color") == paper


def test_a_large_change_does_not_run_off_the_page(browser, visit):
    find = visit(LARGE)
    assert (len(find("svg a")), len(find(".move"))) == (24, 60)
    assert browser.execute_script("return document.documentElement.scrollWidth <= innerWidth")


def test_users_text_adds_no_element(browser, visit):
    shapes = []
    for text in ("plain text\nplain", f'">{ODD}'):
        find = visit(filled_with(text), "gate")
        shapes.append(browser.execute_script("return [...document.all].map(e => e.tagName + e.attributes.length)"))
    assert shapes[0] == shapes[1]
    assert "<img src=x> </details> \\x1b[2J" in find("h2")[1].text

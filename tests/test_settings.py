"""Settings as people save them."""

import pytest

from mrverify.errors import MrverifyError
from mrverify.settings import Settings, load_settings
from mrverify.vcs import Repository


def loaded(history, files):
    return load_settings(Repository.discover(history.root).snapshot(history.commit(files)))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    ("path", "header"),
    [
        (".mrverify.toml", ""),
        (".mrverify.toml", "[mrverify]"),
        (".mrverify.toml", "[Tool.MrVerify]"),
        ("pyproject.toml", "[project]\r\n[tool.ruff]\r\n[tool.mrverify]"),
    ],
)
def test_every_form_gives_the_same_settings(history, path, header, encoding):
    text = f'{header}\r\nSource_Roots = " é "  \r\ntimeout = 5'
    assert loaded(history, {path: text.encode(encoding)}) == Settings(timeout=5, source_roots=("é",))


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("[tool.mrverfy]\ntimeout = 5", "unknown setting 'mrverfy'"),
        ("timeout = 5\n[tool.mrverify]", "'timeout' is outside"),
        ("timeout =\N{NO-BREAK SPACE}5", "line 1.*no-break space"),
        ("mrverify = 5", "must be a table"),
    ],
)
def test_no_setting_is_dropped_in_silence(history, text, says):
    with pytest.raises(MrverifyError, match=says):
        loaded(history, {".mrverify.toml": text})


@pytest.mark.parametrize("header", ["mrverify", "tool.mr-verify", "tool.mrverfy"])
def test_a_misspelt_table_in_pyproject_is_named(history, header):
    with pytest.raises(MrverifyError, match=r"name it \[tool.mrverify\]"):
        loaded(history, {"pyproject.toml": f"[{header}]\ntimeout = 5"})


@pytest.mark.parametrize(("link", "timeout"), [("conf/own.toml", 5), ("../outside.toml", 300)])
def test_a_link_is_followed_only_within_the_tree(history, link, timeout):
    (history.root.parent / "outside.toml").write_text("timeout = 1")
    (history.root / ".mrverify.toml").symlink_to(link)
    assert loaded(history, {"conf/own.toml": "timeout = 5"}).timeout == timeout

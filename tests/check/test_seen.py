"""Callers that are not plain, parsable `.py` files are read or reported, and never passed over."""

import json
from pathlib import Path

import pytest

from mrverify.model import source

TRIM, PAD = "def trim(text):\n    return text.strip()\n", "def pad(text):\n    return text + ' '\n"
BASE = {"kit/__init__.py": "", "kit/words.py": TRIM + PAD}
MOVE = {"kit/words.py": PAD, "kit/edges.py": TRIM}
SHEBANG = "#!/usr/bin/env python3\n"


def alarms(result):
    return sorted({(each.rule, each.path) for each in result.hazards if each.severity != "note"})


def notebook(*cells, kind="code"):
    listed = [{"cell_type": kind, "outputs": [], "source": cell.splitlines(keepends=True)} for cell in cells]
    return json.dumps({"cells": listed}, indent=1)


CALLERS = {
    "bin/run": SHEBANG + "from kit import words\nwords.{}('a')\n",
    "window.pyw": "import kit.words as w\nw.{}('a')\n",
    "plain.pyx": "from kit.words import (\n    {},\n)\n",
    "timed.ipynb": notebook("%load_ext autoreload\nfrom kit import words\nhere = !pwd\n", "%time words.{}('a')\n"),
}


@pytest.mark.parametrize("path", CALLERS)
@pytest.mark.parametrize("name", ["trim", "pad"])
def test_python_in_other_files_is_a_caller(compare, path, name):
    text = CALLERS[path].replace("{}", name)
    result = compare(BASE | {path: text}, MOVE)
    assert alarms(result) == [("dangling-import", path)] * (name == "trim")
    assert all(name in text.split("\n")[each.line - 1] for each in result.hazards if each.path == path)


def test_a_script_that_follows_in_one_line_may_be_stale_in_another(compare):
    script = SHEBANG + "from kit import words\nwords.trim('a')\nHELP = 'kit.words.trim'\n"
    result = compare(BASE | {"run": script}, MOVE | {"run": script.replace("kit.words.trim", "kit.edges.trim")})
    assert not result.residue
    assert alarms(result) == [("dangling-import", "run")]


def test_a_moved_script_is_still_a_caller(compare):
    script = SHEBANG + "from kit.words import trim\n"
    result = compare(BASE | {"run": script}, MOVE | {"run": None, "bin/run": script})
    assert ("dangling-import", "bin/run") in alarms(result)


def test_a_renamed_keyword_is_found_in_a_notebook(compare):
    base = BASE | {"use.ipynb": notebook("from kit.words import trim\n", "trim(text='a')\n")}
    result = compare(base, {"kit/words.py": TRIM.replace("text", "line") + PAD})
    assert alarms(result) == [("stale-keyword", "use.ipynb")]


def test_a_markdown_cell_is_prose(compare):
    result = compare(BASE | {"use.ipynb": notebook("See kit.words.trim.\n", kind="markdown")}, MOVE)
    assert result.verdict == "mechanical"
    assert ("stale-doc", "use.ipynb") in {(each.rule, each.path) for each in result.hazards}


UNPARSED = {
    "old.py": "from kit import words\nprint words.{}('a')\n",
    "body.py": "def use():\n    from kit.words import {}\n    print 'a'\n",
    "computed.py": "print import_module('kit.words').{}\n",
    "return.py": "# a note\rfrom kit.words import {}\n",
    "large.py": "from kit.words import {}\n" + "#" * 2000,
    "typed.pyx": "from kit import words\ncdef str x = words.{}('a')\n",
    "torn.ipynb": '{"cells": [{"source": ["from kit.words import {}"',
}


@pytest.mark.parametrize("path", UNPARSED)
@pytest.mark.parametrize("name", ["trim", "pad"])
def test_a_file_that_is_not_understood_is_reported_if_it_mentions_a_changed_name(compare, monkeypatch, path, name):
    monkeypatch.setattr(source, "MAX_BYTES", 1000)
    result = compare(BASE | {path: UNPARSED[path].replace("{}", name).encode()}, MOVE)
    assert (("unparsed-file", path) in alarms(result)) == (name == "trim")
    assert (result.verdict == "mechanical") == (name == "pad")


def test_a_library_that_a_changed_module_dropped_is_not_a_changed_name_of_cython(compare):
    cython = "import math\nfrom kit import words\ncdef str x = words.pad(str(math.pi))\n"
    result = compare(BASE | {"kit/words.py": "import math\n" + TRIM + PAD, "fast.pyx": cython}, MOVE)
    assert result.verdict == "mechanical"


def test_a_renamed_method_may_be_used_by_a_file_that_imports_nothing(compare):
    code = "class Lamp:\n    def dim(self):\n        return 1\n    def night(self):\n        return self.dim()\n"
    result = compare(
        {"lamp.py": code, "old.py": "def use(it): print it.dim()\n"}, {"lamp.py": code.replace("dim", "fade")}
    )
    assert alarms(result) == [("unparsed-file", "old.py")]


FILE_LINK = {"api/__init__.py": "", "api/words.py": Path("../kit/words.py")}
FOLDER_LINK = {"api/__init__.py": "", "api/shared": Path("../kit")}
RE_EXPORT = MOVE | {"kit/words.py": "from .edges import trim\n" + PAD}


@pytest.mark.parametrize(
    ("links", "user", "change", "place"),
    [
        (FILE_LINK, "from api.words import trim\n", MOVE, "api/use.py"),
        (FILE_LINK, "from . import words\nwords.trim\n", MOVE, "api/use.py"),
        (FILE_LINK, "from .words import *\n", MOVE, "api/use.py"),
        (FILE_LINK, "ENTRY = 'api.words:trim'\n", MOVE, "api/use.py"),
        (FILE_LINK, "from api.words import pad\n", MOVE, None),
        (FILE_LINK, "from api.words import pad\n", RE_EXPORT, "kit/words.py"),
        (FILE_LINK, "", {"kit/words.py": None, "kit/text.py": TRIM + PAD}, "api/words.py"),
        (FOLDER_LINK, "from .shared.words import trim\n", MOVE, "api/use.py"),
        (
            FOLDER_LINK,
            "from api.shared import words\n",
            {"kit/words.py": None, "kit/text.py": TRIM + PAD},
            "api/use.py",
        ),
        (FOLDER_LINK, "from .shared.words import pad\n", RE_EXPORT, None),
        ({"api/loop": Path("loop"), "api/out": Path("../../kit")}, "", MOVE, None),
    ],
)
def test_code_behind_a_link(compare, links, user, change, place):
    result = compare(BASE | links | {"api/use.py": user}, change)
    assert alarms(result) == [("linked-code", place)] * bool(place)


def test_a_source_root_that_is_no_folder_gets_a_warning(history):
    history.commit(BASE | {".mrverify.toml": 'source-roots = ["./kit/", "kti", "."]\n'})
    history.write(MOVE)
    (warning,) = history.mrverify("check").stderr.splitlines()
    assert "source-roots lists 'kti'" in warning


def test_a_part_of_a_namespace_may_come_from_a_dependency(compare):
    user = "from acme.core import Base\ndef make():\n    return Base()\n"
    base = {"pyproject.toml": '[project]\ndependencies = ["acme-core"]\n', "acme/old.py": PAD}
    assert not alarms(compare(base, {"acme/new.py": user}))
    assert alarms(compare({}, {"acme/newer.py": user.replace("core", "kore")})) == [
        ("dangling-import", "acme/newer.py")
    ]


def test_a_notebook_that_follows_a_renamed_package_raises_no_alarm(compare):
    text = notebook("from kit.words import pad\n", "pad('a')\n")
    renamed = {path.replace("kit", "tools"): code for path, code in BASE.items()}
    moved = {"a.ipynb": None, "b.ipynb": text.replace("kit", "tools")}
    assert not alarms(compare(BASE | {"a.ipynb": text}, dict.fromkeys(BASE) | renamed | moved))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_windows_script_is_searched_however_it_was_saved(compare, encoding):
    base = {**BASE, "run.ps1": "python -m kit.words\r\n".encode(encoding)}
    result = compare(base, {"kit/words.py": None, "kit/terms.py": TRIM + PAD})
    assert alarms(result) == [("stale-string", "run.ps1")]

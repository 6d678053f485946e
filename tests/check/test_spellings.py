"""One fault, in each way that people spell it. Both trees are run to prove that it is one."""

import pytest

from tests.check.test_cases import test_case as judge

MOVE = {
    "base": {
        "b.py": "def helper():\n    return 1\n",
        "pkg/__init__.py": "",
        "pkg/m.py": "from b import helper\ndef work():\n    return helper()\ndef run():\n    return work()\n",
        "pkg/n.py": "from b import helper\n",
    },
    "changed": {
        "pkg/o.py": "from b import helper\ndef work():\n    return helper()\n",
        "pkg/m.py": "from b import helper\nfrom pkg.o import work\ndef run():\n    return work()\n",
    },
}


def patched(before, patch):
    app = f"from unittest.mock import patch\nfrom pkg import m\n{before}\n"
    app += f"def main():\n    with {patch}:\n        return m.run()\n"
    return MOVE | {"base": MOVE["base"] | {"app.py": app}}


@pytest.mark.parametrize(
    ("before", "patch"),
    [
        ("P = 'pkg'", "patch(f'{P}.m.helper', int)"),
        ("P = 'pkg'", "patch(P + '.m.helper', int)"),
        ("P = 'PKG'.lower()", "patch(f'{P}.m.helper', int)"),
        ("M = 'pkg.m'\nT = f'{M}.helper'", "patch(T, int)"),
        ("M = 'pkg.m.'", "patch(f'{M}helper', int)"),
        ("M = 'pkg.m'", "patch.multiple(M, helper=int)"),
        ("def stub(name):\n    return patch('pkg.m.' + name, int)", "stub('helper')"),
        ("def stub(name):\n    return patch('pkg.m.%s' % name, int)", "stub('helper')"),
        ("def stub(name):\n    return patch('{}.{n}'.format('pkg.m', n=name), int)", "stub('helper')"),
        ("def stub(*names):\n    return patch(f'{m.__name__}.{names[0]}', int)", "stub('helper')"),
        ("def stub(name='work'):\n    return patch(f'pkg.m.{name}', int)", "stub(*['helper'])"),
        ("N = '%(a)s' % {'a': 'helper'}", "patch(f'pkg.m.{N}', int)"),
        (
            "class Base:\n    name = 'work'\n    def stub(self):\n        return patch(f'pkg.m.{self.name}', int)\n"
            "class Heir(Base):\n    name = 'helper'",
            "Heir().stub()",
        ),
        ("T = {'h': 'pkg.m.helper'}", "patch(T['h'], int)"),
        ("", "patch('.'.join(['pkg.m', 'helper']), int)"),
        ("", "patch('pkg.m.helper' if m else 'b.helper', int)"),
        ("", "patch.dict(m.__dict__, values={'helper': int})"),
        ("", "patch.dict(in_dict=m.__dict__, values={'helper': int})"),
        ("", "patch.dict(m.run.__globals__, {'helper': int})"),
    ],
)
def test_a_patch_that_no_longer_reaches_moved_code(history, before, patch):
    judge(history, patched(before, patch) | {"expect": "unsafe", "rule": "stale-patch", "where": ["app.py"], "why": ""})


@pytest.mark.parametrize(
    ("before", "patch"),
    [("P = 'pkg'", "patch(f'{P}.n.helper', int)"), ("M = 'pkg.m.'", "patch(f'{M}__doc__', 'helper')")],
)
def test_a_computed_patch_of_something_else(history, before, patch):
    judge(history, patched(before, patch) | {"expect": "safe", "why": ""})


def test_assignments_that_are_ignored_hide_no_patch_on_their_line(history):
    names = [f"v{number}" for number in range(11)]
    imports, work = f"from b import {', '.join(names)}\n", f"def work():\n    return {', '.join(names)}\n"
    writes = " = ".join(f"m.{name}" for name in names[:10])
    base = {
        "pyproject.toml": '[tool.mrverify]\nignore = ["split-state"]\n',
        "b.py": f"{' = '.join(names)} = 1\n",
        "m.py": imports + work,
        "app.py": f"import m\ndef main():\n    {writes} = 0; setattr(m, 'v10', 0)\n    return m.work()\n",
    }
    changed = {"o.py": imports + work, "m.py": imports + "from o import work\n"}
    judge(history, {"base": base, "changed": changed, "expect": "unsafe", "rule": "stale-patch", "where": ["app.py"]})


@pytest.mark.parametrize(
    ("document", "paths"),
    [
        (".prompts/system.md", "['.prompts/system.md']"),
        (".github/PULL_REQUEST_TEMPLATE.md", "['./.github/PULL_REQUEST_TEMPLATE.md']"),
        ("prompts/a/help.md", "Path('prompts').rglob('*.md')"),
        ("docs/a/help.md", "glob('docs/**/*.md')"),
        ("docs/help.md", "glob('docs/*')"),
        ("sub/README.md", "[Path('sub') / 'README.md']"),
        ("my docs/help.md", "['my docs/help.md']"),
        ("docs/v1+x/help.md", "['docs/v1+x/help.md']"),
        ("docs/what's new/a.md", 'glob("docs/what\'s new/*.md")'),
        ("docs/c++/help.md", "['docs/c++/help.md']"),
        ("docs/c++/a/help.md", "['docs/c++/a/help.md']"),
    ],
)
def test_an_edited_document_that_code_reads(history, document, paths):
    app = "from glob import glob\nfrom pathlib import Path\n"
    app += f"def main():\n    return [open(each).read() for each in {paths}]\n"
    case = {"base": {document: "one\n", "app.py": app}, "changed": {document: "two\n"}}
    judge(history, case | {"expect": "unsafe", "rule": "residue", "where": [document]})


@pytest.mark.parametrize(
    ("document", "code"),
    [
        ("json/README.md", "FORMAT = 'json'\nCARD = 'README.md'\n"),
        ("docs/a/help.md", "ROOT = 'docs'\nSUFFIX = '.md'\nSKIP = '**/build'\n"),
        ("docs/a/help.md", "ROOT = '/docs/'\nSUFFIX = '.md'\nSKIP = '**/README.md'\n"),
        ("docs/a/help.md", "import os\nos.walk('news'), '.md'  # See https://example.org/docs/.\n"),
        ("docs/api/help.md", "import glob\nglob.glob('build/api/*'), glob.glob('api/*')\n"),
    ],
)
def test_an_edited_document_that_code_only_seems_to_name(history, document, code):
    base = {document: "one\n", "app.py": f"{code}def main():\n    return 1\n"}
    judge(history, {"base": base, "changed": {document: "two\n"}, "expect": "safe"})


@pytest.mark.parametrize("name", ["'handler'", "'hand' 'ler'", "'h\\x61ndler'"])
def test_an_annotation_that_is_read_through_a_string(history, name):
    base = {
        "m.py": "def handler(a: int):\n    return a\n",
        "reg.py": "import m\ndef get(name):\n    return getattr(m, name)\n",
        "app.py": f"import typing, reg\ndef main():\n    return typing.get_type_hints(reg.get({name}))\n",
    }
    case = {"base": base, "edits": {"m.py": [["int", "str"]]}}
    judge(history, case | {"expect": "unsafe", "rule": "residue", "where": ["m.py"]})


def test_an_override_with_a_default_too_large_to_print_changes_its_signature_too(compare):
    def files(parameters, arguments):
        method = f"    def run(self, {parameters}, limit=0x{'f' * 5000}):\n        return a - b\n"
        jobs = f"class Job:\n{method}class Heir(Job):\n{method}"
        return {"jobs.py": f"{jobs}def start(job):\n    return job.run({arguments})\n"}

    assert compare(files("a, b", "2, 1"), files("b, a", "1, 2")).verdict == "mechanical"

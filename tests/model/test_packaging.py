"""The model of what a project ships agrees with the wheel that its backend really builds."""

import subprocess
import sys
import zipfile

import pytest

from mrverify.model.packaging import Projects
from mrverify.model.packaging.distribution import ignore_patterns
from mrverify.vcs import Repository

PACKAGE = ["__init__.py", "a.py", "data.json", "sub/__init__.py", "sub/b.py", "sub/c.txt", "bare/c.py"]
PACKAGE += ["bare/inner/__init__.py", "tests/__init__.py", "tests/deep/__init__.py", "build/__init__.py"]
FLAT = [f"shop/{path}" for path in PACKAGE] + ["tests/__init__.py", "tests/test_a.py", "docs/conf.py", "solo.py"]
SRC = [f"src/shop/{path}" for path in PACKAGE] + ["tests/test_a.py", "src/solo.py"]
SETUPTOOLS, HATCH, POETRY = "setuptools.build_meta", "hatchling.build", "poetry.core.masonry.api"
WHEEL = "[tool.hatch.build.targets.wheel]\n"


def pyproject(backend, text=""):
    head = f'[build-system]\nrequires = []\nbuild-backend = "{backend}"\n'
    return {"pyproject.toml": f'{head}[project]\nname = "shop"\nversion = "1"\ndescription = "A shop"\n{text}\n'}


def script(arguments, before=""):
    return {"setup.py": f"from setuptools import *\n{before}\nsetup(name='shop', version='1', {arguments})\n"}


def cfg(text):
    return {"setup.cfg": f"[metadata]\nname = shop\nversion = 1\n[options]\n{text}\n", **script("")}


PROJECTS = {
    "flat discovery": (FLAT, pyproject(SETUPTOOLS)),
    "src discovery": (SRC, pyproject(SETUPTOOLS)),
    "lists": (
        FLAT,
        pyproject(SETUPTOOLS, '[tool.setuptools]\npackages = ["shop", "shop.bare"]\npy-modules = ["solo"]'),
    ),
    "manifest": (
        FLAT,
        pyproject(SETUPTOOLS, '[tool.setuptools]\npackages = ["shop"]')
        | {"MANIFEST.in": "graft shop\nprune shop/tests\nglobal-exclude *.txt\n"},
    ),
    "manifest with an escaped comment sign": (
        [*FLAT, "shop/#draft#", "shop/data#1.json"],
        pyproject(SETUPTOOLS, '[tool.setuptools]\npackages = ["shop"]')
        | {"MANIFEST.in": "graft shop  # all of it\nexclude shop/\\#*\n"},
    ),
    "find": (SRC, pyproject(SETUPTOOLS, '[tool.setuptools.packages.find]\nwhere = ["src"]\nexclude = ["*.tests"]')),
    "find regular": (
        FLAT,
        pyproject(SETUPTOOLS, '[tool.setuptools.packages.find]\ninclude = ["shop*"]\nnamespaces = false'),
    ),
    "script find": (
        FLAT,
        script("packages=find_packages(exclude=('tests', '*.tests*')), package_data={'': ['*.json']}"),
    ),
    "script names": (
        SRC,
        script("**MORE", "N = 'shop'\nMORE = dict(packages=[N] + [f'{N}.sub'], package_dir={'': 'src'})"),
    ),
    "script renames": (FLAT, script("packages=['store', 'store.sub'], package_dir={'store': 'shop'}")),
    "cfg find": (SRC, cfg("packages = find:\npackage_dir =\n  =src\n[options.packages.find]\nwhere = src")),
    "cfg lists": (
        FLAT,
        cfg("packages = shop, shop.sub\npy_modules =\n  solo\n[options.package_data]\nshop.sub = *.txt"),
    ),
    "hatch default": (SRC, pyproject(HATCH) | {".gitignore": "build/\n"}),
    "hatch packages": (
        SRC,
        pyproject(HATCH, WHEEL + 'packages = ["src/shop"]\nexclude = ["tests"]\nonly-packages = true'),
    ),
    "hatch include": (SRC, pyproject(HATCH, WHEEL + 'include = ["src/shop/*.py", "solo.py"]\nsources = ["src"]')),
    "hatch only": (
        FLAT,
        pyproject(HATCH, WHEEL + 'only-include = ["shop/sub"]\nforce-include = {"solo.py" = "shop/s.py"}'),
    ),
    "poetry default": (SRC, pyproject(POETRY) | {".gitignore": "nothing/\n"}),
    "poetry packages": (
        SRC,
        pyproject(
            POETRY,
            '[tool.poetry]\nexclude = ["src/shop/tests"]\n'
            'packages = [{include = "shop", from = "src"}, {include = "tests", format = "sdist"}]',
        ),
    ),
    "flit": (FLAT, pyproject("flit_core.buildapi")),
    "flit module": (SRC, pyproject("flit_core.buildapi", '[tool.flit.module]\nname = "solo"')),
    "pdm default": (FLAT, pyproject("pdm.backend")),
    "pdm src": (SRC, pyproject("pdm.backend", '[tool.pdm.build]\nexcludes = ["**/tests"]')),
    "pdm includes": (FLAT, pyproject("pdm.backend", '[tool.pdm.build]\nincludes = ["shop/sub", "solo.py"]')),
    "uv": (SRC, pyproject("uv_build", '[tool.uv.build-backend]\nwheel-exclude = ["tests"]')),
}


def modelled(history, paths, config):
    commit = history.commit(dict.fromkeys(paths, "x = 1\n") | config)
    return Projects(Repository.discover(history.root).snapshot(commit))


@pytest.mark.parametrize("name", PROJECTS)
def test_the_model_agrees_with_the_built_wheel(history, tmp_path, name):
    paths, config = PROJECTS[name]
    projects = modelled(history, paths, config)
    backend = config["pyproject.toml"].split('"')[1] if "pyproject.toml" in config else SETUPTOOLS
    command = ["-c", f"import {backend} as backend; backend.build_wheel({str(tmp_path)!r})"]
    if backend == "uv_build":
        command = ["-m", "uv", "build-backend", "build-wheel", tmp_path]
    subprocess.run([sys.executable, *command], cwd=history.root, check=True, capture_output=True)
    (wheel,) = tmp_path.glob("*.whl")
    built = {path for path in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in path and path[-1] != "/"}
    assert {projects.place("", path) for path in paths} - {None} == built


@pytest.mark.parametrize(
    "config",
    [
        script("packages=[p for p in find_packages() if p]"),
        script("packages=P", "P = ['shop']\nP.append('more')"),
        script("**more()"),
        script("**K", "K = {}\nK['packages'] = ['shop']"),
        script("packages=find_packages()", "def find_packages(): return []"),
        pyproject("maturin"),
    ],
)
def test_a_selection_that_is_computed_is_unknown(history, config):
    assert modelled(history, FLAT, config).at("").unknown


@pytest.mark.parametrize("pattern", ["docs\\", "!", "[z-a]"])
def test_a_pattern_that_is_not_valid_matches_nothing(pattern):
    matches = ignore_patterns([pattern, "*.txt"])
    assert (matches("docs"), matches("notes.txt")) == (False, True)

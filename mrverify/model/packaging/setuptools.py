"""What setuptools ships, as `pyproject.toml`, `setup.cfg` and a literal `setup.py` tell it."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import cache, partial
from posixpath import basename, dirname, join
from typing import Any

from mrverify.model.config_files import Table, parse_ini, strings_in, table_at
from mrverify.model.packaging.distribution import Distribution, ProjectFiles, below, clean, globs, relocate
from mrverify.model.packaging.setup_script import Computed, SetupScript
from mrverify.text import decode

SELECTION = ("packages", "py_modules", "package_dir")
_DATA = ("package_data", "exclude_package_data", "include_package_data")
# Discovery in a flat layout passes over these.
_RESERVED = {
    *("ci", "bin", "debian", "doc", "docs", "documentation", "manpages", "news", "newsfragments", "changelog", "test"),
    *(
        "tests",
        "unit_test",
        "unit_tests",
        "example",
        "examples",
        "scripts",
        "tools",
        "util",
        "utils",
        "python",
        "build",
    ),
    *("dist", "venv", "env", "requirements", "tasks", "fabfile", "site_scons", "benchmark", "benchmarks", "exercise"),
    *("exercises", "htmlcov"),
}
_RESERVED_MODULES = {
    *("setup", "conftest", "test", "tests", "example", "examples", "build", "toxfile", "noxfile", "pavement", "dodo"),
    *("tasks", "fabfile", "conanfile", "manage", "benchmark", "benchmarks", "exercise", "exercises"),
}
Options = dict[str, tuple[str, Any]]  # Each option has the file that sets it, and its value.


def setuptools(files: ProjectFiles, pyproject: Table) -> Distribution:
    options: Options = {"include_package_data": ("pyproject.toml", "project" in pyproject)}
    options |= _from_setup_cfg(files)
    given = dict(_from_pyproject(files, pyproject))
    try:
        options |= _from_setup_py(files, settled=given.keys() | options.keys() & {"packages"})
    except Computed:
        return Distribution("setup.py", "packages", unknown="setup.py computes its packages")
    options |= given
    values = {key: value for key, (_, value) in options.items()}
    configs = [options[key][0] for key in SELECTION if key in options]
    config = (
        configs[0] if configs else "pyproject.toml" if "project" in pyproject or "setup.py" not in files else "setup.py"
    )
    folders = {name.replace(".", "/"): clean(path) for name, path in table_at(values, "package_dir").items()}
    packages, modules, failure = strings_in(values.get("packages")), strings_in(values.get("py_modules")), ""
    if values.get("packages") is None and values.get("py_modules") is None:
        packages, modules, failure = _discover(files, folders)

    def source(name: str) -> str:
        inner = clean(name.replace(".", "/"))
        return inner if (found := relocate(inner, folders)) is None else found

    absent = {name: True for name in packages if not files.has(source(name))}
    absent |= {name: False for name in modules if f"{source(name)}.py" not in files}
    by_folder = {source(name): name for name in packages}
    by_file = {f"{source(name)}.py": f"{name.replace('.', '/')}.py" for name in modules}
    is_data = cache(lambda: _data_files(files, values))

    def place(path: str) -> str | None:
        folder = dirname(path)
        while folder and folder not in by_folder:
            folder = dirname(folder)
        if path in by_file or folder not in by_folder:
            return by_file.get(path)
        package, inner = by_folder[folder], path[len(folder) :].lstrip("/")
        is_module = inner.endswith(".py") and "/" not in inner
        return join(package.replace(".", "/"), inner) if is_module or is_data()(path, package, inner) else None

    is_modules = "py_modules" in options and "packages" not in options
    setting = ("py-modules" if config == "pyproject.toml" else "py_modules") if is_modules else "packages"
    return Distribution(config, setting, place, absent, failure)


def _find(
    files: ProjectFiles,
    namespaces: bool,
    where: str = ".",
    exclude: Iterable[str] = (),
    include: Iterable[str] = ("*",),
) -> list[str]:
    """Return what `find_packages` would, or `find_namespace_packages`."""
    root, exclude, reached, found = clean(where), list(exclude), {""}, []
    for inner in sorted(filter(None, (below(folder, root) for folder in files.folders))):
        name = inner.replace("/", ".")
        if dirname(inner) in reached and "." not in inner and (namespaces or join(root, inner, "__init__.py") in files):
            if any(fnmatchcase(name, each) for each in include) and not any(fnmatchcase(name, e) for e in exclude):
                found.append(name)
            if f"{name}*" not in exclude and f"{name}.*" not in exclude:
                reached.add(inner)
    return found


def _discover(files: ProjectFiles, folders: dict[str, str]) -> tuple[list[str], list[str], str]:
    """Return the packages and modules of a project that lists none, and why setuptools would refuse to guess."""
    if named := {name.replace("/", "."): folder for name, folder in folders.items() if name}:
        inner = [f"{name}.{each}" for name, folder in named.items() for each in _find(files, True, folder)]
        return [*named, *inner], [], ""
    is_flat = folders.get("", "src") not in files.folders
    root = "" if is_flat else folders.setdefault("", "src")
    packages = _find(files, True, root)
    modules = [basename(path)[:-3] for path in files.paths if path.endswith(".py") and dirname(path) == root]
    if not is_flat:
        return packages, modules, ""
    packages = [name for name in packages if all(map(str.isidentifier, name.split("."))) and name[0] != "_"]
    packages = [name for name in packages if name.partition(".")[0] not in _RESERVED]
    modules = [name for name in modules if not packages and name not in _RESERVED_MODULES and name[:1].isalpha()]
    tops = sorted({name.partition(".")[0] for name in packages or modules})
    failure = f"setuptools does not choose between {' and '.join(tops[:4])} at the top of a project" * (len(tops) > 1)
    return packages, modules, failure


def _from_pyproject(files: ProjectFiles, pyproject: Table) -> Iterator[tuple[str, tuple[str, Any]]]:
    for key, value in table_at(pyproject, "tool", "setuptools").items():
        if key == "packages" and isinstance(value, dict):
            find = table_at(value, "find")
            roots = strings_in(find.get("where", "."))
            patterns = strings_in(find.get("exclude")), strings_in(find.get("include", "*"))
            found = {root: _find(files, find.get("namespaces", True), root, *patterns) for root in roots}
            value = [name for names in found.values() for name in names]
            folders = {name: join(root, *name.split(".")) for root, names in found.items() for name in names}
            folders |= {"": roots[0]} if len(roots) == 1 else {}
            yield "package_dir", ("pyproject.toml", folders | table_at(pyproject, "tool", "setuptools", "package-dir"))
        if key != "package-dir" or not table_at(pyproject, "tool", "setuptools", "packages"):
            yield key.replace("-", "_"), ("pyproject.toml", value)


def _from_setup_cfg(files: ProjectFiles) -> Options:
    def listed(text: str) -> list[str]:
        return [item.strip() for item in re.split(r"[,\n]", text) if item.strip()]

    document = parse_ini(files.read("setup.cfg"))
    given = {key.replace("-", "_"): text for key, text in table_at(document, "options").items()}
    values: dict[str, Any] = {key: listed(given[key]) for key in SELECTION if key in given}
    if "package_dir" in values:
        entries = (entry.partition("=") for entry in values["package_dir"])
        values["package_dir"] = {name.strip(): folder.strip() for name, _, folder in entries}
    if values.get("packages") in (["find:"], ["find_namespace:"]):
        find = {key: listed(text) for key, text in table_at(document, "options.packages.find").items()}
        where, patterns = [*find.get("where", ()), "."][0], (find.get("exclude", ()), find.get("include") or ["*"])
        values["packages"] = _find(files, values["packages"] != ["find:"], where, *patterns)
        if clean(where):
            values.setdefault("package_dir", {}).setdefault("", where)
    if tops := listed(table_at(document, "files").get("packages", "")):  # This is how pbr lists them.
        values["packages"] = _find(files, False, include=[*tops, *(f"{top}.*" for top in tops)])
    if "include_package_data" in given:
        values["include_package_data"] = given["include_package_data"].lower() in ("true", "1", "yes")
    for key in _DATA[:2]:
        if section := table_at(document, f"options.{key}"):
            values[key] = {name: listed(text) for name, text in section.items()}
    return {key: ("setup.cfg", value) for key, value in values.items()}


def _from_setup_py(files: ProjectFiles, settled: set[str]) -> Options:
    """Raise Computed if the selection may not be a literal one. `settled` are the options that other files set."""
    script, options = SetupScript(files.read("setup.py")), Options()
    for key in (*SELECTION, *_DATA):
        is_optional = key in _DATA or not settled.isdisjoint({"packages", key})
        node = None
        with suppress(*[Computed] * (is_optional or "packages" in options)):
            node = script.argument(key)
        with suppress(*[Computed] * (key in _DATA)):
            if node:
                options[key] = "setup.py", script.evaluate(node, partial(_find, files))
    return options


def _data_files(files: ProjectFiles, values: dict[str, Any]) -> Callable[[str, str, str], bool]:
    """Return whether a file is shipped as data, given its path, its nearest package, and its path from there."""
    configs = b"".join(map(files.read, ("pyproject.toml", "setup.cfg", "setup.py")))
    lists_tracked_files = bool(re.search(rb"setuptools[-_]scm|use_scm_version|\bpbr\b", configs))
    commands = list(_manifest(decode(files.read("MANIFEST.in"))))

    @cache
    def matcher(key: str, package: str) -> Callable[[str], bool]:
        table = table_at(values, key)
        return globs(pattern for name in ("", "*", package) for pattern in strings_in(table.get(name)))

    def is_data(path: str, package: str, inner: str) -> bool:
        is_listed = next((adds for adds, matches in reversed(commands) if matches(path)), lists_tracked_files)
        is_included = is_listed and bool(values.get("include_package_data"))
        is_included = is_included or inner.endswith((".pyi", "py.typed")) or matcher("package_data", package)(inner)
        return is_included and not matcher("exclude_package_data", package)(inner)

    return is_data


def _manifest(text: str) -> Iterator[tuple[bool, Callable[[str], bool]]]:
    """Yield each command of `MANIFEST.in` as whether it adds files, and which."""
    for line in text.replace("\\\n", " ").splitlines():
        command, *words = re.split(r"(?<!\\)#", line)[0].replace("\\#", "#").split() or [""]
        if command.startswith("recursive-"):
            words = [f"{words[0]}/**/{word}" for word in words[1:]]
        elif command.startswith("global-"):
            words = [f"**/{word}" for word in words]
        if words:
            yield command.endswith(("include", "graft")), globs(words)

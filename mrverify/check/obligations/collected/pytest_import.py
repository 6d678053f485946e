"""pytest cannot import a test file in the configured import mode."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Container, Iterator
from posixpath import basename, dirname, join

from mrverify.check.match.files import stem
from mrverify.check.obligations.context import Context
from mrverify.check.obligations.finding import At, Finding
from mrverify.check.side import Side
from mrverify.memo import once
from mrverify.model.imports import Import
from mrverify.model.layout import is_test_code
from mrverify.model.module import Module

_MOST_ASKED = 30  # So many files of the base are searched for an import that shows what works.


def find(context: Context) -> Iterator[Finding]:
    base, target = context.base, context.target
    added, removed = set(target.paths) - set(base.paths), set(base.paths) - set(target.paths)
    regrouped = tuple(f"{dirname(path)}/" for path in added | removed if path.endswith("/__init__.py"))
    inside = [path for path in target.layout.files if regrouped and path.startswith(regrouped)]
    paths = [path for path in sorted({*target.modules, *inside}) if _is_imported_by_pytest(target, path)]
    target.snapshot.preload(paths)
    for path in paths:
        yield from _imports(context, path)
    if renamed := [path for path in paths if path in added or path.startswith(regrouped)]:
        yield from _namesakes(context, renamed)
    yield from _helper_namesakes(context, sorted(added.intersection(target.modules)))
    yield from _second_conftests(context)


def _is_imported_by_pytest(side: Side, path: str) -> bool:
    return basename(path) == "conftest.py" or side.collection.is_test_file(path)


def _obstacle(side: Side, module: Module, record: Import, support: Container[str] = ()) -> str:
    """Return why an import of other test code may fail under pytest. `support` is test code under other names."""
    collection, origin = side.collection, side.program.origin(module, record)
    mode = collection.configs.of(module.path).import_mode
    if origin.kind != "module" or record.timing == "typing":
        return ""
    if record.level:
        package = dirname(module.path).removeprefix(collection.import_root(module.path)).strip("/")
        is_inside = bool(package) and record.level <= len(package.split("/"))
        return "" if is_inside or mode == "importlib" else "a folder without __init__.py is no package to pytest"
    top = side.layout.find(record.module.partition(".")[0], module.path) or ""
    root = dirname(stem(top))
    is_installed = root in side.layout.roots and not is_test_code(top if top.endswith(".py") else f"{top}/")
    is_installed = is_installed and top not in support
    is_own_package = mode == "importlib" and top.endswith("/__init__.py") and module.path.startswith(f"{stem(top)}/")
    if is_installed or is_own_package or root in collection.search_path(module.path):
        return ""
    return f"pytest does not put {root or 'the root folder'} on sys.path for it with --import-mode={mode}"


@once
def _support(context: Context) -> set[str]:
    """Return the new modules that hold only what came from test code."""
    new = (path for path in context.target.modules if path not in context.base.layout.files)
    return {path for path in new if (sources := context.file_moves.sources[path]) and all(map(is_test_code, sources))}


def _imports(context: Context, path: str) -> Iterator[Finding]:
    base, target = context.base, context.target
    module = target.program.module(path)
    records = module.imports.values()
    blocked = [(each, why) for each in records if (why := _obstacle(target, module, each, _support(context)))]
    sources = [path] if context.change.is_untouched(path) else sorted(context.file_moves.sources.get(path, ()))
    for record, why in blocked if sources else ():
        # The base shows how the tests are run: an obstacle that it met is none, as under `python -m pytest`.
        alike = [] if record.level else [*filter(is_test_code, base.index.files(record.module.partition(".")[0]))]
        olds = map(base.program.module, filter(base.program.is_python, [*sources, *alike[:_MOST_ASKED]]))
        if not any(_obstacle(base, old, each) == why for old in olds for each in old.imports.values()):
            mend = "add __init__.py to the test folders" if record.level else "add that folder to pytest's `pythonpath`"
            yield Finding("suspect", At(path, record.line), f"an import of other test code may fail: {why}", mend)


def _namesakes(context: Context, paths: list[str]) -> Iterator[Finding]:
    """Yield the test files that pytest would import under a name that another file or package has taken."""
    target = context.target
    before, after = _roots_by_name(context.base), _roots_by_name(target)
    for path in filter(target.collection.is_test_file, paths):
        key = _top_name(target, path)
        rivals = sorted(after.get(key, set()) - {target.collection.import_root(path)})
        if rivals and len(after[key]) > len(before.get(key, ())) and _shares_names(target, path):
            message = f"pytest cannot import two modules named {key[1]}, and {rivals[0] or 'the root'} has another"
            yield Finding("suspect", At(path, 1), message, "rename one, or add __init__.py to the folders above both")


def _helper_namesakes(context: Context, paths: list[str]) -> Iterator[Finding]:
    """Yield the new helpers beside tests that have the name of another, where pytest puts both folders on the path."""
    target = context.target
    loose = (path for path in paths if is_test_code(path) and not target.layout.is_package(dirname(path)))
    for path in (each for each in loose if not _is_imported_by_pytest(target, each)):
        roots = _import_roots(context)
        rivals = [each for root in sorted(roots) if (each := join(root, basename(path))) in target.layout.files]
        if path in rivals and len(rivals) > 1 and basename(context.file_moves.origin(path)) != basename(path):
            message = f"pytest puts the folders of {' and '.join(rivals[:2])} on one path, so imports get only one"
            yield Finding("suspect", At(path, 1), message, "give it another name")


@once
def _import_roots(context: Context) -> set[str]:
    return set().union(*_roots_by_name(context.target).values())


def _second_conftests(context: Context) -> Iterator[Finding]:
    """Outside a package pytest imports a `conftest.py` by its bare name, and any other name gives a second copy."""
    for _, old, new in context.references.changed:
        home = new.binding.path
        if basename(home) == "conftest.py" and home != old.binding.path and new.via and "." in new.via.module:
            if not context.target.layout.is_package(dirname(home)) and context.target.inertness.mutability.is_read(new):
                message = f"`{new.via}` loads a second copy of {home}, with a {new.binding.name} of its own"
                yield Finding("suspect", At(new.path, new.via.line), message, "keep it in a module of helpers")


def _shares_names(side: Side, path: str) -> bool:
    """Return whether a plain run imports a file under a name that must be unique."""
    config = side.collection.configs.of(path)
    return config.is_test_file(path) and config.import_mode != "importlib" and not config.reason_to_skip(path)


def _top_name(side: Side, path: str) -> tuple[str, str]:
    """Return the configuration that a test file has, and the first part of the name under which it is imported."""
    inner = stem(path).removeprefix(side.collection.import_root(path)).strip("/")
    return dirname(side.collection.configs.of(path).path), inner.partition("/")[0]


def _roots_by_name(side: Side) -> dict[tuple[str, str], set[str]]:
    found: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
    for path in side.layout.files:
        if _shares_names(side, path):
            found[_top_name(side, path)].add(side.collection.import_root(path))
    return found

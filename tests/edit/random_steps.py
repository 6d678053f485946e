"""Random helper calls that fit whatever code a folder holds. The choices come from `ast`, not from the helpers."""

import ast
import warnings

from mrverify.edit import EditWarning, Project, Refused

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


def defined(body):
    names = [node.name for node in body if isinstance(node, (*FUNCTIONS, ast.ClassDef))]
    names += [getattr(node.targets[0], "id", "__") for node in body if isinstance(node, ast.Assign)]
    return [name for name in dict.fromkeys(names) if not name.startswith("__")]


def choose(chance, root, package, fresh):
    """One call, as a helper's name and its arguments; `fresh` is a name that nothing has yet."""
    files = sorted(path.relative_to(root).as_posix() for path in (root / package).rglob("*.py"))
    trees = {path: ast.parse((root / path).read_bytes()) for path in files}
    path = chance.choice([path for path in files if defined(trees[path].body)])
    body, stem = trees[path].body, path.removesuffix(".py").removesuffix("/__init__")
    names = defined(body)
    some = sorted(chance.sample(names, min(len(names), chance.randint(1, 3))), key=names.index)
    others = [other for other in files if other != path and not other.endswith("__init__.py")]
    calls = [
        ("rename", (path, {some[0]: fresh}), {}),
        ("move", (path, some, f"{package}/{fresh}.py"), {"reexport": chance.random() < 0.3}),
        ("move", (path, some, chance.choice(others or [f"{package}/{fresh}.py"])), {}),
        ("split", (path, {fresh: some, f"{fresh}_rest": ...}), {}),
        ("reorder", (path, chance.sample(some, len(some))), {}),
    ]
    if stem != package:
        target = chance.choice([f"{package}/{fresh}", f"{package}/{fresh}_folder/{fresh}"])
        calls.append(("move_module", (stem, target) if path.endswith("__init__.py") else (path, f"{target}.py"), {}))
    if functions := [node for node in body if isinstance(node, FUNCTIONS) and node.args.args]:
        function = chance.choice(functions)
        calls.append(("rename", (path, {f"{function.name}.{chance.choice(function.args.args).arg}": fresh}), {}))
    if classes := [node for node in body if isinstance(node, ast.ClassDef)]:
        cls = chance.choice(classes)
        if methods := defined([node for node in cls.body if isinstance(node, FUNCTIONS)]):
            method = f"{cls.name}.{chance.choice(methods)}"
            calls += [("rename", (path, {method: fresh}), {}), ("method_to_function", (path, {method: fresh}), {})]
            calls.append(("reorder", (path, chance.sample(methods, len(methods))), {"within": cls.name}))
    return chance.choice(calls)


def take_steps(chance, root, package, count):
    """Make `count` calls, and yield each one that was not refused."""
    for step in range(count):
        call = helper, arguments, options = choose(chance, root, package, f"fresh{step}")
        before = {path: path.read_bytes() for path in root.rglob("*.py")}
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", EditWarning)
                getattr(Project(root), helper)(*arguments, **options)
        except Refused:
            assert {path: path.read_bytes() for path in root.rglob("*.py")} == before, call
        else:
            yield call

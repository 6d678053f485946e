"""Our scopes against the compiler's. MRVERIFY_WHOLE_STDLIB=1 takes every file of the standard library."""

import ast
import os
import symtable
import sys
import sysconfig
import warnings
from collections import Counter
from pathlib import Path

import pytest

from mrverify.model.module import Module
from mrverify.model.source import Source, head, import_statements

STDLIB = Path(sysconfig.get_path("stdlib"))
FILES = sorted(path for path in STDLIB.rglob("*.py") if "site-packages" not in path.parts)
CHOSEN = FILES if os.environ.get("MRVERIFY_WHOLE_STDLIB") else sorted(STDLIB.glob("*.py"))[::6]
INLINED = (ast.ListComp, ast.SetComp, ast.DictComp) if sys.version_info >= (3, 12) else ()
IMPLICIT = ("__class__", "__classdict__", "__type_params__", "__annotations__", "__conditional_annotations__")

AWKWARD = """
x = 1
def outer(a, *b, c=x, **d):
    global x, late
    x = late = 2
    y = [z := i for i in a if (w := i)]
    class Inner(a, metaclass=c):
        y = y
        __hidden = 1
        def method(self, __arg):
            nonlocal y
            return y, __hidden, __arg, (lambda k=y: k + z)
        every = [y for _ in range(y)]
    try:
        import os.path, json as j
    except OSError as error:
        del error
    match d:
        case {"k": [first, *rest], **others} | int(first, real=rest, imag=others) as whole:
            return first, rest, others, whole
"""


def ours(module):
    """For each def, class and lambda, what kind of variable each of its names is."""
    scopes, found = module.scopes, {}
    uses = [(node, node.id) for node in scopes.nodes(ast.Name)]
    uses += [(node, name) for node in scopes.nodes(ast.Nonlocal) for name in node.names]
    inner = [scope for scope in scopes.inner.values() if not isinstance(scope.node, INLINED)]
    for scope in inner:
        found[scope] = dict.fromkeys(scope.binders, "local")
    for node, written in uses:
        place = scopes.places[node]
        is_quoted = any(outer in scopes.quoted for outer in scopes.ancestors(node))
        is_deferred = place.role == "deferred" and (module.futures or module.defers_annotations)
        if place.scope in found and not is_quoted and not is_deferred:
            owner, name = scopes.variable(node, written)
            found[place.scope][name] = "local" if owner is place.scope else "free" if owner.parent else "global"
    return found


def theirs(table):
    for child in table.get_children():
        kinds = {s.get_name(): kind_of(s, child) for s in child.get_symbols()}
        yield child.get_lineno(), kinds
        yield from theirs(child)


def kind_of(symbol, table):
    # `is_local` and `is_global` take any function that is called `top` for the module.
    scope = (table._table.symbols[symbol.get_name()] >> symtable.SCOPE_OFF) & symtable.SCOPE_MASK
    return "local" if scope in (symtable.LOCAL, symtable.CELL) else "free" if scope == symtable.FREE else "global"


def disagreements(data):
    module = Module("m.py", Source(data), lambda test: False, defers_annotations=sys.version_info >= (3, 14))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        tables = list(theirs(symtable.symtable(data, "m.py", "exec")))
    by_line = {}
    for line, kinds in tables:
        by_line.setdefault(line, []).append(kinds)
    wrong = []
    for scope, kinds in ours(module).items():
        kinds = {name: kind for name, kind in kinds.items() if name not in IMPLICIT}
        if not any(agree(kinds, other) for other in by_line.get(scope.node.lineno, [])):
            wrong.append((scope.node.lineno, kinds))
    if not INLINED and Counter(s.node.lineno for s in module.scopes.inner.values()) != Counter(n for n, _ in tables):
        wrong.append("another number of scopes")
    return wrong


def agree(kinds, other):
    """From 3.12 the compiler lists a comprehension's variables with those of the function around it."""
    if INLINED:
        return all(other.get(name) in (kind, "local") for name, kind in kinds.items())
    locals_ = {name for name, kind in other.items() if kind == "local" and name not in (".0", *IMPLICIT)}
    return kinds.items() <= other.items() and locals_ <= kinds.keys()


def test_awkward_scopes_agree_with_symtable():
    assert disagreements(AWKWARD.encode()) == []


@pytest.mark.parametrize("path", CHOSEN, ids=lambda path: str(path.relative_to(STDLIB)))
def test_standard_library_agrees_with_symtable(path):
    data = path.read_bytes()
    try:
        found = disagreements(data)
    except SyntaxError:
        pytest.skip("the compiler rejects it")
    assert found == []


@pytest.mark.parametrize(
    ("source", "is_cut"),
    [
        (b"import a\ndef f():\n    import b\n", True),
        (b"import a\ndef f(): ...\nif __name__ == '__main__':\n    import b\n", True),
        (b"def f(): ...\nimport b\n", False),
        (b"def f(): ...\ntry:\n\n    x = 1\n    from b import c\nexcept E:\n    pass\n", False),
    ],
)
def test_head_keeps_every_import_that_runs(source, is_cut):
    assert head(source) == (b"import a\n" if is_cut else source)


@pytest.mark.parametrize("path", CHOSEN, ids=lambda path: str(path.relative_to(STDLIB)))
def test_import_statements_miss_no_import(path):
    whole, cut = Source(path.read_bytes()), Source(import_statements(path.read_bytes()))
    wanted, found = ({str(each) for each in Module("m.py", s, bool).imports.values()} for s in (whole, cut))
    assert cut.error or wanted <= found

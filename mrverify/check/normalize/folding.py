"""Work out what has become constant, now that arguments stand in the place of parameters."""

from __future__ import annotations

import ast

from mrverify.check.normalize.flow import leaves
from mrverify.check.normalize.form import Form, blocks
from mrverify.model.syntax import Function, string
from mrverify.model.tree import Local, Var, assigned, clone, constant, origin, placed, walk, walk_slots

_NEVER_NONE = (ast.List, ast.Tuple, ast.Dict, ast.Set, ast.JoinedStr, ast.ListComp, ast.DictComp, ast.SetComp)


def fold_expressions(form: Form) -> None:
    for slot in walk_slots(form.tree):
        node = slot.get()
        if isinstance(node, ast.Call):
            _spread(form, node)
        elif isinstance(node, ast.JoinedStr) and slot.field != "format_spec":
            slot.put(_joined(form, node))
        elif isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add):
            if (left := string(node.left)) is not None and (right := string(node.right)) is not None:
                slot.put(constant(left + right, node.left))
        elif isinstance(node, ast.IfExp) and origin(node).via and (truth := _truth(node.test)) is not None:
            slot.put(node.body if truth else node.orelse)
            _skip(form, [node.orelse if truth else node.body])


def _spread(form: Form, call: ast.Call) -> None:
    """Turn `f(*(a, b))` into `f(a, b)`, and `f(**{"k": v})` into `f(k=v)`."""
    arguments: list[ast.expr] = []
    for each in call.args:
        spread = each.value if isinstance(each, ast.Starred) else None
        arguments += spread.elts if isinstance(spread, ast.Tuple | ast.List) else [each]
    keywords: list[ast.keyword] = []
    for one in call.keywords:
        names = [string(key) or "" for key in one.value.keys] if isinstance(one.value, ast.Dict) else [""]
        if one.arg is None and isinstance(one.value, ast.Dict) and all(names) and len(set(names)) == len(names):
            keywords += [placed(ast.keyword(*item), item[1]) for item in zip(names, one.value.values, strict=True)]
        else:
            keywords.append(one)
    if (arguments, keywords) != (call.args, call.keywords):
        call.args, call.keywords = arguments, keywords
        form.note("variable", "", call)


def _joined(form: Form, node: ast.JoinedStr) -> ast.expr:
    """Make the strings and f-strings that an f-string merely inserts part of its own text."""
    parts: list[ast.expr] = []
    for each in node.values:
        inner = each.value if isinstance(each, ast.FormattedValue) else each
        is_plain = isinstance(each, ast.FormattedValue) and each.conversion == -1 and not each.format_spec
        pieces = [each]
        if is_plain and (string(inner) is not None or isinstance(inner, ast.JoinedStr)):
            pieces = inner.values if isinstance(inner, ast.JoinedStr) else [inner]
            form.changes += 1
        for piece in pieces:
            if parts and (before := string(parts[-1])) is not None and (text := string(piece)) is not None:
                parts[-1] = constant(before + text, parts[-1])
            elif string(piece) != "":
                parts.append(piece)
    node.values = parts
    return parts[0] if len(parts) == 1 and string(parts[0]) is not None else node


def fold_branches(form: Form, function: Function) -> None:
    for block in blocks(form.usage, function):
        pending, done = block.statements[::-1], list[ast.stmt]()
        while pending:
            node = pending.pop()
            if isinstance(node, ast.If) and origin(node).via and (truth := _truth(node.test)) is not None:
                pending += reversed(node.body if truth else node.orelse)
                _skip(form, node.orelse if truth else node.body)
            elif not (done and isinstance(node, ast.If) and _thread(form, done[-1], node)):
                done.append(node)
        block.statements[:] = done


def _skip(form: Form, nodes: list[ast.stmt] | list[ast.expr]) -> None:
    form.unreached += map(origin, walk(*nodes))
    form.changes += 1


def _truth(test: ast.expr, known: tuple[Local, ast.expr] | None = None) -> bool | None:
    def value_of(node: ast.expr) -> ast.expr:
        return known[1] if known and isinstance(node, Var) and node.local is known[0] else node

    if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
        return None if (inner := _truth(test.operand, known)) is None else not inner
    if isinstance(test, ast.Compare) and len(test.ops) == 1 and isinstance(test.ops[0], ast.Is | ast.IsNot):
        left, right = value_of(test.left), test.comparators[0]
        is_known = isinstance(left, ast.Constant) or (left is not test.left and isinstance(left, _NEVER_NONE))
        if is_known and isinstance(right, ast.Constant) and right.value is None:
            return (isinstance(left, ast.Constant) and left.value is None) == isinstance(test.ops[0], ast.Is)
    return bool(found.value) if isinstance(found := value_of(test), ast.Constant) else None


def _thread(form: Form, before: ast.stmt, node: ast.If) -> bool:
    """Where each path of a helper sets a constant result that is tested at once, go straight to what it decides."""
    ends = _ends(form, before)
    results = [assigned(each[-1]) if each else None for each in ends]
    if not ends or not all(found and origin(end[-1]).via for found, end in zip(results, ends, strict=True)):
        return False
    truths = [_truth(node.test, found) for found in results]
    if None in truths or len(set(truths)) < 2:
        return False
    for end, truth in zip(ends, truths, strict=True):
        found = assigned(end[-1])
        assert found
        found[0].is_passed = True
        end += map(clone, node.body if truth else node.orelse)
    form.changes += 1
    return True


def _ends(form: Form, node: ast.stmt) -> list[list[ast.stmt]]:
    """Return the innermost branches of an `if` that go on to the next statement."""
    going_on = (
        [each for each in (node.body, node.orelse) if not leaves(form.usage, each)] if isinstance(node, ast.If) else []
    )
    return [end for each in going_on for end in ((each and _ends(form, each[-1])) or [each])]

"""Refactors of a function's body that check no precondition, so that some keep its behaviour and some do not.

Each takes a module that starts with the function, and changes it in place. It raises IndexError if it finds no place.
"""

import ast
import copy

from tests.check.bodies import VARIABLES


def code(text, **parts):
    """Parse statements, and put nodes in the place of the names in `parts`."""

    class Filler(ast.NodeTransformer):
        def visit_Expr(self, node):
            part = parts.get(getattr(node.value, "id", ""))
            return (part or [ast.Pass()]) if isinstance(part, list) else self.generic_visit(node)

        def visit_Name(self, node):
            return copy.deepcopy(parts.get(node.id, node))

    return Filler().visit(ast.parse(text)).body


def blocks(module):
    nodes = ast.walk(module.body[0])
    found = (getattr(node, name, None) for node in nodes for name in ("body", "orelse", "finalbody"))
    return [each for each in found if isinstance(each, list) and each]


def pick(module, chance, kind=ast.stmt, test=bool):
    places = [(block, at) for block in blocks(module) for at, node in enumerate(block) if isinstance(node, kind)]
    block, at = chance.choice([(block, at) for block, at in places if test(block[at])])
    return block, at, block[at]


def inside(nodes, kind):
    return [node for each in nodes for node in ast.walk(each) if isinstance(node, kind)]


def values(nodes):
    called = {each.func for each in inside(nodes, ast.Call)} | {each.value for each in inside(nodes, ast.Attribute)}
    kinds = (ast.BinOp, ast.Call, ast.Attribute, ast.Subscript, ast.IfExp, ast.Compare, ast.Constant, ast.ListComp)
    found = (each for each in inside(nodes, kinds) if not isinstance(getattr(each, "ctx", None), ast.Store))
    return [each for each in found if each not in called]


def replace(nodes, old, new, every=False):
    for parent in inside(nodes, ast.AST):
        for field, value in ast.iter_fields(parent):
            items = value if isinstance(value, list) else [value]
            for at, item in enumerate(items):
                if item is old or (every and isinstance(item, ast.expr) and ast.dump(item) == ast.dump(old)):
                    items[at] = copy.deepcopy(new)
                    setattr(parent, field, items if isinstance(value, list) else items[0])


def names(nodes, chance, *contexts):
    """Return the variables that some code reads or writes, now and then forgetting one."""
    found = {each.id for each in inside(nodes, ast.Name) if isinstance(each.ctx, contexts)}
    found |= {each.target.id for each in inside(nodes, ast.AugAssign) if isinstance(each.target, ast.Name)}
    return [each for each in (*VARIABLES, "box") if each in found and chance.random() < 0.9]


def define(module, chance, body, results=()):
    """Make a helper of some statements, and return the text of its call and the statements that go before that."""
    name = f"helper{len(inside([module], ast.FunctionDef | ast.AsyncFunctionDef))}"
    given = names(body, chance, ast.Load, *chance.choice([(), (ast.Store, ast.Del)]))
    arguments = {each: each for each in given}
    if chance.random() < 0.3 and values(body):
        argument = chance.choice(values(body))
        arguments["given"] = ast.unparse(argument)
        replace(body, argument, ast.Name("given", ast.Load()), every=chance.random() < 0.5)
    is_closure = chance.random() < 0.25
    if is_closure:
        arguments = {key: value for key, value in arguments.items() if key == "given" or chance.random() < 0.3}
        shared = [each for each in names(body, chance, ast.Store) if each not in arguments]
        body = [ast.Nonlocal(shared)] * bool(shared and not results) + body
    if results:
        body = [*body, *code(f"return {', '.join(results)}")]
    elif chance.random() < 0.3 and not is_closure:
        for each in (each for each in inside(body, ast.Name) if each.id == "a"):
            each.id = "z"
        arguments = {"z" if key == "a" else key: value for key, value in arguments.items()}
    waits, yields = inside(body, ast.Await), inside(body, ast.Yield)
    helper = code(f"{'async ' * bool(waits)}def {name}({', '.join(arguments)}):\n    BODY", BODY=body)
    passed = [f"{key}={value}" for key, value in arguments.items()] if chance.random() < 0.3 else [*arguments.values()]
    if chance.random() < 0.1:
        chance.shuffle(passed)
    module.body += [] if is_closure else helper
    word = "" if chance.random() < 0.1 else "await " if waits else "yield from " if yields else ""
    return f"({word}{name}({', '.join(passed)}))", helper * is_closure


def extract_statements(module, chance):
    block, at, _ = pick(module, chance)
    body = block[at : (end := chance.randint(at + 1, len(block)))]
    wrapper = ast.Module(body, [])
    for each in inside(body, ast.Continue | ast.Break) if not inside(body, ast.For | ast.While) else ():
        replace([wrapper], each, ast.Return(None))
    style = chance.choice(
        ["return", "call", "test", "assign"] if inside(body, ast.Return) else ["assign"] * 3 + ["call"]
    )
    results = names(body, chance, ast.Store) if style == "assign" else []
    if style == "test":
        for each in inside(body, ast.Return):
            each.value = ast.Constant(True)
        body = [*body, *code("return False")]
    call, before = define(module, chance, body, results)
    if chance.random() < 0.05:
        results.reverse()
    leave = chance.choice(["return", "continue", "break"])
    text = {"return": f"return {call}", "test": f"if {call}:\n    {leave}"}.get(style, call)
    block[at:end] = [*before, *code(f"{', '.join(results)} = {call}" if results else text)]


def extract_manager(module, chance):
    """Turn the statements around some others into a context manager."""
    block, at, node = pick(module, chance, ast.Try | ast.With)
    start, end = max(0, at - chance.randint(0, 1)), at + chance.randint(1, 2)
    split = chance.randrange(len(node.body))
    kept, body = node.body[split:], block[start:end]
    result = "".join(names(block[start:at], chance, ast.Store)[:1])
    node.body[split:] = code(f"yield {result}")
    given = ", ".join(names(body, chance, ast.Load))
    module.body += code(f"@contextlib.contextmanager\ndef helper({given}):\n    BODY", BODY=body)
    block[start:end] = code(f"with helper({given}){' as ' * bool(result)}{result}:\n    BODY", BODY=kept)


def extract_expression(module, chance):
    block, at, statement = pick(module, chance)
    value = chance.choice(values([statement]))
    call, before = define(module, chance, code("return VALUE", VALUE=value))
    replace([statement], value, code(call)[0].value, every=chance.random() < 0.5)
    block[at:at] = before


def extract_variable(module, chance):
    block, at, statement = pick(module, chance)
    value, name = chance.choice(values([statement])), chance.choice(["new"] * 5 + ["e"])
    replace(block[at:], value, ast.Name(name, ast.Load()), every=chance.random() < 0.5)
    block.insert(max(0, at - chance.choice([0, 0, 1, 2])), code(f"{name} = VALUE", VALUE=value)[0])


def extract_constant(module, chance):
    found = inside(module.body[:1], ast.Constant | ast.Tuple | ast.Attribute)
    value = chance.choice([each for each in found if not names([each], chance, ast.Load, ast.Store)])
    replace(module.body[:1], value, ast.Name("CONSTANT", ast.Load()), every=chance.random() < 0.5)
    module.body += code("CONSTANT = VALUE", VALUE=value)


def opposite(test, chance):
    flipped = {ast.Eq: ast.NotEq, ast.Lt: chance.choice([ast.GtE, ast.Gt]), ast.In: ast.NotIn, ast.NotEq: ast.Eq}
    if isinstance(test, ast.Compare) and type(test.ops[0]) in flipped:
        return ast.Compare(test.left, [flipped[type(test.ops[0])]()], test.comparators)
    if isinstance(test, ast.BoolOp):
        is_and = isinstance(test.op, ast.Or) != (chance.random() < 0.2)
        return ast.BoolOp(ast.And() if is_and else ast.Or(), [opposite(each, chance) for each in test.values])
    return ast.UnaryOp(ast.Not(), test)


def invert(module, chance):
    *_, node = pick(module, chance, ast.If)
    node.test, node.body, node.orelse = opposite(node.test, chance), node.orelse or [ast.Pass()], node.body


def guard(module, chance):
    block, at, node = pick(module, chance, ast.If)
    leave = code(chance.choice(["return", "return", "continue"]))
    block[at : at + 1] = [ast.If(opposite(node.test, chance), [*node.orelse, *leave], []), *node.body]


def move_the_rest(module, chance):
    block, at, node = pick(module, chance, ast.If | ast.Try | ast.With | ast.For)
    field = chance.choice(["orelse", "orelse", "body"] if hasattr(node, "orelse") else ["body"])
    if field == "body" or not isinstance(node, ast.Try) or node.handlers:
        getattr(node, field).extend(block[at + 1 :])
        del block[at + 1 :]


def join_tests(module, chance):
    *_, node = pick(module, chance, ast.If, lambda each: isinstance(each.body[0], ast.If))
    node.test, node.body = ast.BoolOp(ast.And(), [node.test, node.body[0].test]), [*node.body[0].body, *node.body[1:]]


def single_exit(module, chance):
    block, at, node = pick(module, chance, test=lambda each: inside([each], ast.Return))
    name = chance.choice(["result", "result", "c"])
    for each in inside([node], ast.Return):
        replace([module], each, code(f"{name} = VALUE", VALUE=each.value or ast.Constant(None))[0])
    block.insert(chance.choice([at + 1, len(block)]), code(f"return {name}")[0])


def spell_out_choice(module, chance):
    block, at, node = pick(module, chance, test=lambda each: inside([each], ast.IfExp))
    choice = chance.choice(inside([node], ast.IfExp))
    parts = {"TEST": choice.test, "ONE": choice.body, "OTHER": choice.orelse}
    replace([node], choice, ast.Name("chosen", ast.Load()))
    long, short = "if TEST:\n    chosen = ONE\nelse:\n    chosen = OTHER", "chosen = OTHER\nif TEST:\n    chosen = ONE"
    block[at:at] = code(chance.choice([long, short]), **parts)


def spell_out_loop(module, chance):
    kinds = ast.ListComp | ast.DictComp | ast.GeneratorExp
    block, at, node = pick(module, chance, test=lambda each: inside([each], kinds))
    short = chance.choice(inside([node], kinds))
    if chance.random() < 0.6:
        old = short.generators[0].target.id
        for each in set(inside([short], ast.Name)) - set(inside([short.generators[0].iter], ast.Name)):
            each.id = "item" if each.id == old else each.id
    loop, is_dict = short.generators[0], isinstance(short, ast.DictComp)
    body = (
        code("made[KEY] = VALUE", KEY=short.key, VALUE=short.value)
        if is_dict
        else code("made.append(ONE)", ONE=short.elt)
    )
    body = [ast.If(loop.ifs[0], body, [])] if loop.ifs else body
    user = next((each for each in inside([node], ast.Call) if short in each.args), None)
    if (name := getattr(user and user.func, "id", "")) in ("any", "all"):
        test = short.elt if name == "any" else opposite(short.elt, chance)
        body = code(f"if TEST:\n    made = {name == 'any'}\n    {chance.choice(['break', 'break', 'pass'])}", TEST=test)
        replace([node], user, ast.Name("made", ast.Load()))
        block[at:at] = [*code(f"made = {name == 'all'}"), ast.For(loop.target, loop.iter, body, [])]
        return
    replace([node], short, ast.Name("made", ast.Load()))
    block[at:at] = [*code("made = {}" if is_dict else "made = []"), ast.For(loop.target, loop.iter, body, [])]


def spell_out_assignment(module, chance):
    block, at, node = pick(module, chance, test=lambda each: inside([each], ast.NamedExpr))
    short = chance.choice(inside([node], ast.NamedExpr))
    replace([node], short, ast.Name(short.target.id, ast.Load()))
    block[at:at] = code(f"{short.target.id} = VALUE", VALUE=short.value)


def spell_out_result(module, chance):
    block, at, node = pick(module, chance, ast.Return, lambda each: inside([each], ast.Compare | ast.Not | ast.BoolOp))
    block[at : at + 1] = code("if TEST:\n    return True\nreturn False", TEST=node.value)


def join_guards(module, chance):
    block, at, node = pick(module, chance, ast.If, lambda each: not each.orelse)
    following = chance.choice([each for each in block[at + 1 : at + 2] if isinstance(each, ast.If)])
    following.test = ast.BoolOp(ast.Or(), [node.test, following.test])
    del block[at]


def copy_into_branches(module, chance):
    block, at, node = pick(module, chance, ast.If)
    following = block.pop(at + 1)
    node.body.append(following)
    node.orelse += [copy.deepcopy(following)] * (chance.random() < 0.8)


def spell_out_lambda(module, chance):
    block, at, node = pick(module, chance, test=lambda each: inside([each], ast.Lambda))
    short = chance.choice(inside([node], ast.Lambda))
    replace([node], short, ast.Name("later", ast.Load()))
    block[at:at] = code(f"def later({ast.unparse(short.args)}):\n    return VALUE", VALUE=short.body)


def rename_from_here(module, chance):
    block, at, _ = pick(module, chance, ast.Assign)
    old, new = chance.choice(VARIABLES), chance.choice(["fresh", "fresh", *VARIABLES])
    for each in inside(block[at:], ast.Name):
        each.id = new if each.id == old else each.id


def slip(module, chance):
    """Swap two statements or drop one, in a helper too."""
    block = chance.choice(blocks(ast.Module([chance.choice(module.body)], [])))
    at = chance.randrange(len(block))
    block[at : at + 2] = block[at : at + 2][::-1] if chance.random() < 0.6 else block[at + 1 : at + 2] or [ast.Pass()]


REFACTORS = [
    *(extract_statements, extract_expression, extract_variable, extract_constant, invert, guard, move_the_rest),
    *(join_tests, single_exit, spell_out_choice, spell_out_loop, spell_out_lambda, rename_from_here),
    *(extract_manager, spell_out_assignment, spell_out_result, join_guards, copy_into_branches),
]

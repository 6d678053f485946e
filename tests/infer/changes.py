"""Changes that mix a refactor with logic edits, each with the lines that its last commit should hold."""

from dataclasses import dataclass

from mrverify.edit import Project

SHOP = {
    "shop/__init__.py": "",
    "shop/orders.py": """
        import json
        import math

        TAX = 0.2


        def total(prices):
            rounded = [math.ceil(price) for price in prices]
            return sum(rounded) * (1 + TAX)


        class Order:
            def __init__(self, prices):
                self.prices = prices

            def describe(self):
                return json.dumps(self.fields(True))

            def fields(self, with_total):
                found = {"count": len(self.prices)}
                if with_total:
                    found["total"] = total(self.prices)
                return found
        """,
    "app.py": """
        from shop.orders import Order, total

        print(Order([10]).describe(), total([5]))
        """,
}
TAGS = """
    class Tags:
        def empty(self):
            return self.render([])

        def render(self, words):
            name = self.owner.name
            return name + ", ".join(sorted(word.lower() for word in words))
    """
MAKER = """
    from shop.orders import Order


    def make(n) -> "Order":
        print("making", n)
        assert n > 1
        return Order([])
    """
PAD = """
    def pad(word, width, fill):
        return word.ljust(width, fill)


    def row(size):
        return pad("a", size, ".")
    """
LOGGED = """
    import logging

    logger = logging.getLogger(__name__)


    def one():
        logger.info(1)


    def two():
        logger.info(2)
        return 2
    """


@dataclass
class Mixed:
    """`refactor` and `logic` are lines of a transform. `rest` is the last commit's diff, without its context."""

    name: str
    refactor: str
    logic: str
    rest: list
    before: dict | None = None

    def __str__(self):
        return self.name.replace(" ", "-")

    def commit(self, history):
        base = history.commit(SHOP | (self.before or {}))
        return base, change(history, f"{self.refactor}\n{self.logic}")


def change(history, code, message="Tidy the shop"):
    project = Project(history.root)
    helpers = {name: getattr(project, name) for name in dir(project)}
    exec(code, {**helpers, "ORDERS": "shop/orders.py", "PRICES": "shop/prices.py"})
    return history.commit(message=message)


def changed_lines(history, old, new):
    lines = history.git("diff", "--no-renames", "-U0", old, new).split("\n")
    return [line for line in lines if line[:1] in "+-" and line[1:].strip() and line[:3] not in ("+++", "---")]


MOVE = "move(ORDERS, ['TAX', 'total'], PRICES)"
EXTRACT = "extract_function(ORDERS, 'Order.fields', 'summary', first='found = {', last='if with_total')"
MIXIN = "pull_up(ORDERS, ['Order.describe', 'Order.fields'], 'Output', to='shop/output.py')"
MIXED = [
    Mixed(
        "an edit in an extracted function",
        EXTRACT,
        "edit(ORDERS, 'len(self.prices)', 'len(self.prices) + 1')",
        ['-        found = {"count": len(self.prices)}', '+        found = {"count": len(self.prices) + 1}'],
    ),
    Mixed(
        "an edit beside a renamed parameter of an extracted function",
        f"{EXTRACT}; rename(ORDERS, {{'Order.summary.with_total': 'is_full', 'Order.summary.found': 'row'}})",
        "edit(ORDERS, '= total(self.prices)', '= -total(self.prices)')",
        ['-            row["total"] = total(self.prices)', '+            row["total"] = -total(self.prices)'],
    ),
    Mixed(
        "a statement added to an extracted function",
        EXTRACT,
        "edit(ORDERS, '        if with_total', '        print(len(found))\\n        if with_total')",
        ["+        print(len(found))"],
    ),
    Mixed(
        "a statement taken from an extracted function",
        "extract_function('maker.py', 'make', 'announce', first='print(1', last='assert')",
        "edit('maker.py', '    print(\"making\", n)\\n', '')",
        ['-    print("making", n)'],
        {"maker.py": MAKER.replace("        print(", "        print(1, n, n + 1)\n        print(")},
    ),
    Mixed(
        "an edit in an inlined function",
        "inline('tags.py', 'Tags.render')",
        "edit('tags.py', 'self.owner.name', 'self.owner.title')",
        ["-        name = self.owner.name", "+        name = self.owner.title"],
        {"tags.py": TAGS},
    ),
    Mixed(
        "an edit of a call whose arguments changed places",
        "change_signature('pad.py', 'pad', ['word', 'fill', 'width'])",
        "edit('pad.py', '\".\", size', '\".\", size + 1')",
        ['-    return pad("a", width=size, fill=".")', '+    return pad("a", ".", size + 1)'],
        {"pad.py": PAD},
    ),
    Mixed(
        "an edit of a function whose parameters became keywords",
        "change_signature('pad.py', 'pad', ['word', '*', 'width', 'fill'])",
        "edit('pad.py', 'ljust', 'rjust')",
        ["-    return word.ljust(width, fill)", "+    return word.rjust(width, fill)"],
        {"pad.py": PAD},
    ),
    Mixed(
        "an edit beside new annotations",
        "edit('pad.py', 'row(size)', 'row(size: int) -> str')",
        "edit('pad.py', 'size, ', 'size + 1, ')",
        ['-    return pad("a", size, ".")', '+    return pad("a", size + 1, ".")'],
        {"pad.py": PAD},
    ),
    Mixed(
        "an edit in a mixin, and a new method of it",
        f"{MOVE}; {MIXIN}",
        "edit('shop/output.py', '(True)', '(False)')\n"
        "insert('shop/output.py', 'def __len__(self): ...', after='Output.fields')",
        [
            "-        return json.dumps(self.fields(True))",
            "+        return json.dumps(self.fields(False))",
            "+    def __len__(self): ...",
        ],
    ),
    Mixed("an edit in moved code", MOVE, "edit(PRICES, '0.2', '0.25')", ["-TAX = 0.2", "+TAX = 0.25"]),
    Mixed(
        "renames on the edited line",
        "rename(ORDERS, {'TAX': 'RATE', 'total': 'gross', 'total.rounded': 'whole'})",
        "edit(ORDERS, '(1 + RATE)', '(2 + RATE)')",
        ["-    return sum(whole) * (1 + RATE)", "+    return sum(whole) * (2 + RATE)"],
    ),
    Mixed(
        "a renamed attribute on the edited line",
        "rename(ORDERS, {'Order.prices': 'amounts'})",
        "edit(ORDERS, 'len(self.amounts)', '1 + len(self.amounts)')",
        ['-        found = {"count": len(self.amounts)}', '+        found = {"count": 1 + len(self.amounts)}'],
    ),
    Mixed(
        "an import that only the old code needs",
        MOVE,
        "edit(PRICES, 'math.ceil', 'round'); edit(PRICES, 'import math\\n\\n', '')",
        [
            "-import math",
            "-    rounded = [math.ceil(price) for price in prices]",
            "+    rounded = [round(price) for price in prices]",
        ],
    ),
    Mixed(
        "a new function with its import and its comment",
        MOVE,
        "edit(PRICES, 'math\\n', 'math\\nimport os\\n'); insert(PRICES, '# Where\\ndef home():\\n    return os.sep')",
        ["+import os", "+# Where", "+def home():", "+    return os.sep"],
    ),
    Mixed(
        "a new method in a reorder",
        "reorder(ORDERS, ['fields', 'describe'], within='Order')",
        "insert(ORDERS, 'def __len__(self):\\n    return 1\\n', after='Order.fields')",
        ["+    def __len__(self):", "+        return 1"],
    ),
    Mixed(
        "a removed method that calls a renamed one",
        "rename(ORDERS, {'Order.fields': 'as_dict'}); move_module(ORDERS, 'shop/sales.py')",
        "delete('shop/sales.py', 'Order.describe'); edit('shop/sales.py', 'import json\\n', '')",
        ["-import json", "-    def describe(self):", "-        return json.dumps(self.as_dict(True))"],
    ),
    Mixed(
        "an edit in a method that became a function, and in its call",
        "method_to_function(ORDERS, {'Order.fields': 'fields_of'})",
        "edit(ORDERS, 'if with', 'if not with'); edit(ORDERS, 'True', 'False')",
        [
            "-        return json.dumps(fields_of(self, True))",
            "+        return json.dumps(fields_of(self, False))",
            "-    if with_total:",
            "+    if not with_total:",
        ],
    ),
    Mixed(
        "a function that takes what the method worked out from self",
        "method_to_function('tags.py', {'Tags.render': 'render'})",
        "edit('tags.py', '    name = self.owner.name\\n', ''); edit('tags.py', '(self, words)', '(words, name)')\n"
        "edit('tags.py', '(self, [])', '([], self.owner.name)')",
        [
            "-        return render(self, [])",
            "+        return render([], self.owner.name)",
            "-def render(self, words):",
            "-    name = self.owner.name",
            "+def render(words, name):",
        ],
        {"tags.py": TAGS},
    ),
    Mixed(
        "a comment and layout beside the edit",
        "edit(ORDERS, '        found = {', '        # Always\\n        found = {  ')",
        "edit(ORDERS, 'return found', 'return dict(found)')",
        ["-        return found", "+        return dict(found)"],
    ),
    Mixed(
        "the same name from another module",
        MOVE,
        "edit(ORDERS, 'import json', 'import simplejson as json')",
        ["-import json", "+import simplejson as json"],
    ),
    Mixed(
        "an import that only annotations need after the edit",
        "rename('make.py', {'make': 'build'})",
        "edit('make.py', 'Order([])', '0')\n"
        "edit('make.py', 'from shop', 'from typing import TYPE_CHECKING\\n\\nif TYPE_CHECKING:\\n    from shop')",
        [
            "-from shop.orders import Order",
            "+from typing import TYPE_CHECKING",
            "+if TYPE_CHECKING:",
            "+    from shop.orders import Order",
            "-    return Order([])",
            "+    return 0",
        ],
        {"make.py": MAKER},
    ),
    Mixed(
        "a new base class",
        MOVE,
        "edit(ORDERS, 'class Order:', 'class Order(dict):')",
        ["-class Order:", "+class Order(dict):"],
    ),
    Mixed(
        "a new module in a new package, which is exported",
        MOVE,
        "write('shop/extra/__init__.py', ''); write('shop/extra/fees.py', 'FEE = 1\\n')\n"
        "write('shop/__init__.py', 'from shop.extra.fees import FEE\\n\\nNAME = 1\\n__all__ = [\"FEE\", \"NAME\"]\\n')",
        ["+from shop.extra.fees import FEE", '-__all__ = ["NAME"]', '+__all__ = ["FEE", "NAME"]', "+FEE = 1"],
        {"shop/__init__.py": 'NAME = 1\n__all__ = ["NAME"]\n'},
    ),
    Mixed(
        "a removed module that imports what moved, and its re-export",
        "move(ORDERS, ['TAX'], PRICES); rename(PRICES, {'TAX': 'RATE'})",
        "write('shop/old.py', None); write('shop/__init__.py', '')",
        [
            "-from shop.old import rate",
            "-from shop.prices import RATE",
            "-def rate():",
            "-    return RATE",
        ],
        {
            "shop/old.py": "from shop.orders import TAX\n\n\ndef rate():\n    return TAX\n",
            "shop/__init__.py": "from shop.old import rate\n",
        },
    ),
    Mixed(
        "a renamed name that leaves the exports",
        "rename('shop/fees.py', {'fee': 'charge'})",
        "edit('shop/fees.py', '\"charge\"', '\"RATE\"')",
        ['-__all__ = ["charge"]', '+__all__ = ["RATE"]'],
        {"shop/fees.py": '__all__ = ["fee"]\nRATE = 2\n\n\ndef fee():\n    return RATE\n'},
    ),
    Mixed(
        "an import in a function that follows a move",
        MOVE,
        "edit('late.py', 'total([1])', 'total([1]) + 1')",
        ["-    return total([1])", "+    return total([1]) + 1"],
        {"late.py": "def late():\n    from shop.orders import total\n\n    return total([1])\n"},
    ),
    Mixed(
        "a logger that only the old code needs",
        "move('shop/log.py', ['two'], PRICES)",
        "write(PRICES, 'def two():\\n    return 2\\n')",
        ["-import logging", "-logger = logging.getLogger(__name__)", "-    logger.info(2)"],
        {"shop/log.py": LOGGED},
    ),
    Mixed(
        "a setting beside a path that follows",
        "move_module(ORDERS, 'shop/sales.py')",
        "edit('lint.cfg', 'strict = 1', 'strict = 0')",
        ["-strict = 1", "+strict = 0"],
        {"lint.cfg": "strict = 1\n\nfiles = shop/orders.py\n"},
    ),
    Mixed(
        "a shebang, a directive and a doctest",
        MOVE,
        "edit('app.py', 'from shop.orders', '#!/bin/python\\nfrom shop.orders'); edit('shop/notes.py', '2', '3')\n"
        "edit(PRICES, 'TAX)', 'TAX)  # nosec')",
        [
            "+#!/bin/python",
            "-2",
            "+3",
            "-    return sum(rounded) * (1 + TAX)",
            "+    return sum(rounded) * (1 + TAX)  # nosec",
        ],
        {"shop/notes.py": '"""\n>>> 1 + 1\n2\n"""\nA = 1\n'},
    ),
    Mixed(
        "CRLF and Latin-1",
        "rename('old.py', {'name': 'word'})",
        "edit('old.py', '* 2', '* 3')",
        ["-twice = len(word) * 2", "+twice = len(word) * 3"],
        {"old.py": b"# coding: latin-1\r\nname = '\xe9'\r\n\r\n\r\n\r\n\r\ntwice = len(name) * 2\r\n"},
    ),
]

"""Work that must follow a refactor, and work at which the merge must stop."""

from tests.merge.harness import Case
from tests.merge.shop import (
    CART,
    FIELDS,
    MOVE,
    MOVE_PACKAGE,
    PRICE,
    PRICES,
    RENAME_MEMBERS,
    RENAME_VARIABLES,
    SHOP,
    SPLIT,
    appended,
)

CART_PY, APP = "shop/cart.py", "app.py"
DISCOUNT = {CART_PY: ("net -= 5", "net -= 9")}


def case(name, refactor, work, base=None, **expected):
    return Case(name, SHOP | (base or {}), refactor, work, **expected)


def script(code):
    """Return the work that adds a module, which app.py runs."""
    return {"extra.py": code, APP: appended("import extra")}


def method(code):
    return ("    def describe(", f"{code}\n\n    def describe(")


MERGES = [
    case(
        "comment",
        SPLIT,
        {CART_PY: ("    if net", "    # Large orders.\n    if net")},
        has={"shop/cart/prices.py": "    # Large orders.\n    if"},
    ),
    case("module docstring", SPLIT, {CART_PY: ("Carts.", "Baskets.")}, has={"shop/cart/__init__.py": "Baskets."}),
    case(
        "decorator",
        SPLIT,
        {CART_PY: ("def price", "@functools.wraps(len)\ndef price", "import json", "import functools\nimport json")},
        has={"shop/cart/prices.py": "import functools\nimport logging\n"},
        lacks={"shop/cart/__init__.py": "import"},
    ),
    case(
        "first line of a converted method",
        SPLIT,
        {CART_PY: ("len(self.items)", "len(self.items) + sum(self.items)")},
        has={"shop/cart/fields.py": "len(items) + sum(items)"},
    ),
    case(
        "call of a converted method",
        SPLIT,
        {CART_PY: ("_fields(2)", "_fields(0)")},
        has={"shop/cart/model.py": "fields(self.items, 0)"},
    ),
    case(
        "outside call of a converted method",
        SPLIT,
        script("from shop.cart import Cart\n\ncart = Cart([3])\nprint(cart._fields(1))\n"),
    ),
    case(
        "logger where there is none",
        SPLIT,
        {CART_PY: ("        return json", "        logger.info('describing')\n        return json")},
        has={
            "shop/cart/model.py": "import json\nimport logging\n\nfrom shop.cart.fields import fields\n\n"
            "logger = logging.getLogger(__name__)\n\n\nclass"
        },
    ),
    case(
        "constant of another part",
        SPLIT,
        {CART_PY: ("self._fields(2))", "[self._fields(2), RATE])")},
        has={"shop/cart/model.py": "import fields\nfrom shop.cart.prices import RATE\n"},
    ),
    case(
        "import that lost its last use",
        MOVE,
        {CART_PY: ("import json\n", "", "json.dumps(", "str(")},
        lacks={CART_PY: "json"},
    ),
    case(
        "import that lost its last use in another file",
        SPLIT,
        {CART_PY: ("import json\n", "", "json.dumps(", "str(")},
        lacks={"shop/cart/model.py": "json"},
    ),
    case(
        "import from elsewhere",
        SPLIT,
        {CART_PY: ("import json\n", "import codec as json\n"), "codec.py": "dumps = repr\n"},
    ),
    case(
        "import that the refactor took away", MOVE, {CART_PY: ("self._fields(2))", "[self._fields(2), logging.INFO])")}
    ),
    case(
        "dotted import",
        SPLIT,
        {CART_PY: ("import logging\n", "import logging\nimport xml.dom\n", "net -= 5", "net -= xml.dom.SYNTAX_ERR")},
    ),
    case(
        "import for type checkers",
        SPLIT,
        {
            CART_PY: (
                "import logging\n",
                "import logging\nfrom typing import TYPE_CHECKING\n\nif TYPE_CHECKING:\n"
                "    from decimal import Decimal\n",
                "price(items)",
                'price(items: "list[Decimal]")',
            )
        },
        has={
            "shop/cart/prices.py": "import TYPE_CHECKING\n\nif TYPE_CHECKING:\n    from decimal import Decimal\n\n"
            "logger"
        },
        lacks={"shop/cart/__init__.py": "TYPE"},
    ),
    case(
        "new constant",
        MOVE,
        {CART_PY: ("RATE = 0.25\n", "RATE = 0.25\nOFF = 7\n", "net -= 5", "net -= OFF")},
        has={"shop/prices.py": "RATE = 0.25\nOFF = 7\n\n\ndef"},
    ),
    case(
        "helper of a helper",
        SPLIT,
        {
            CART_PY: (
                "class Cart",
                "def _twice(n):\n    return 2 * n\n\n\ndef _off():\n    return _twice(4)\n\n\nclass Cart",
                "-= 5",
                "-= _off()",
            )
        },
        has={"shop/cart/prices.py": "def _twice"},
    ),
    case(
        "helper of two parts",
        SPLIT,
        {
            CART_PY: (
                "def price",
                "def _one():\n    return 1\n\n\ndef price",
                "-= 5",
                "-= _one()",
                "_fields(2)",
                "_fields(_one())",
            )
        },
    ),
    case(
        "new public function",
        SPLIT,
        {
            CART_PY: ("class Cart", "def cheap(items):\n    return price(items) < 9\n\n\nclass Cart"),
            APP: ("Cart, price", "Cart, cheap, price", *appended("print(cheap([1]))")),
        },
    ),
    case(
        "new function that stays",
        MOVE,
        {CART_PY: ("class Cart", "def tax():\n    return RATE\n\n\nclass Cart")}
        | script("from shop.cart import tax\nprint(tax())\n"),
        has={CART_PY: "import RATE, price\n"},
    ),
    case(
        "deleted function",
        MOVE
        | {
            "shop/prices.py": PRICES + "\n\ndef old():\n    return 1\n",
            CART_PY: (*MOVE[CART_PY], "\n\ndef old():\n    return 1\n", ""),
        },
        {CART_PY: ("\n\ndef old():\n    return 1\n", "")},
        {CART_PY: SHOP[CART_PY] + "\n\ndef old():\n    return 1\n"},
        lacks={"shop/prices.py": "old"},
    ),
    case(
        "import in a function",
        SPLIT,
        script("def show():\n    from shop.cart import RATE, price\n\n    return price([RATE])\n\n\nprint(show())\n"),
        has={"extra.py": "    from shop.cart.prices import RATE, gross\n\n    return gross("},
    ),
    case(
        "module imported in a function",
        SPLIT,
        script("def show():\n    from shop import cart\n\n    return cart.price([1])\n\n\nprint(show())\n"),
    ),
    case(
        "plain import",
        SPLIT,
        script("import shop.cart\n\nprint(shop.cart.price([1]))\n"),
        has={"extra.py": "shop.cart.prices.gross("},
    ),
    case(
        "aliases",
        SPLIT,
        script("import shop.cart as c\nfrom shop.cart import price as p\n\nprint(c.RATE, p([1]))\n"),
        has={"extra.py": "import gross as p"},
    ),
    case("star import", SPLIT, script("from shop.cart import *\n\nprint(price([RATE]))\n")),
    case(
        "relative import",
        SPLIT,
        {"shop/tip.py": "from .cart import price\n\nTIP = price([1])\n"}
        | script("from shop.tip import TIP\nprint(TIP)\n"),
        has={"shop/tip.py": "from .cart.prices import gross"},
    ),
    case(
        "new re-export",
        SPLIT,
        {"shop/__init__.py": 'from shop.cart import price\n\n__all__ = ["price"]\n'}
        | script("from shop import price\nprint(price([2]))\n"),
    ),
    case("formatted string", SPLIT, script("from shop.cart import price\n\nprint('é', f'é {price([1]):.1f}')\n")),
    case(
        "own function of the new name",
        SPLIT,
        script("from shop.cart import price\n\n\ndef gross():\n    return 1\n\n\nprint(gross(), price([1]))\n"),
    ),
    case(
        "local of the new name", SPLIT, {APP: appended("def show(gross):\n    return price([gross])\nprint(show(3))")}
    ),
    case(
        "patch of a constant",
        SPLIT,
        script(
            "from unittest import mock\n\nfrom shop.cart import price\n\nwith mock.patch('shop.cart.RATE', 1):\n"
            "    print(price([1]))\n"
        ),
        has={"extra.py": "'shop.cart.prices.RATE'"},
    ),
    case(
        "patch goes to the reader",
        SPLIT,
        script(
            "from unittest import mock\n\nfrom shop.cart import Cart\n\nwith mock.patch('shop.cart.price', len):\n"
            "    print(Cart([1]).describe())\n"
        ),
        has={"extra.py": "'shop.cart.fields.gross'"},
    ),
    case(
        "patch of an object",
        SPLIT,
        script(
            "from unittest import mock\n\nfrom shop import cart\n\nwith mock.patch.object(cart, 'RATE', 1):\n"
            "    print(cart.price([1]))\n"
        ),
    ),
    case("assignment to a module", MOVE, script("from shop import cart\n\ncart.RATE = 2\nprint(cart.price([1]))\n")),
    case(
        "renamed members",
        RENAME_MEMBERS,
        {
            CART_PY: method("    def size(self):\n        return len(self.items), self.describe()"),
            APP: appended("print(Cart([1]).size(), Cart([2]).describe(), [*{1: 2}.items()])"),
        },
    ),
    case(
        "new override of a renamed method",
        RENAME_MEMBERS,
        script(
            "from shop.cart import Cart\n\n\nclass Loud(Cart):\n    def describe(self):\n"
            "        return super().describe().upper()\n\n\nprint(Loud([1]).describe())\n"
        ),
        has={"extra.py": "def render"},
    ),
    case(
        "another class's member",
        RENAME_MEMBERS,
        script("class Dog:\n    def describe(self):\n        return 1\n\n\nprint(Dog().describe())\n"),
        lacks={"extra.py": "render"},
    ),
    case(
        "renamed variables",
        RENAME_VARIABLES,
        {CART_PY: ("net -= 5", "net -= net // 10 + len(items)"), APP: appended("print(price(items=[300]))")},
    ),
    case(
        "new file in a moved package",
        MOVE_PACKAGE,
        {"shop/tip.py": "from shop.cart import price\n\nTIP = price([1])\n"}
        | script("from shop.tip import TIP\nprint(TIP)\n"),
        has={"store/tip.py": "from store.cart"},
    ),
    case(
        "module named in a string",
        MOVE_PACKAGE,
        script("import importlib\n\nprint(importlib.import_module('shop.cart').RATE)\n"),
    ),
    case(
        "moved and edited elsewhere",
        MOVE | {"shop/prices.py": PRICES.replace("(1 + RATE)", "(2 + RATE)")},
        DISCOUNT,
        prints='{"count": 2, "price": 227.25}\n15.75\n',
    ),
    case(
        "rewrapped by the refactor",
        MOVE | {"shop/prices.py": PRICES.replace("sum(items)", "sum(\n        items,\n    )")},
        {CART_PY: ("sum(items)", "sum(items, 1)")},
    ),
    case(
        "both sides refactor",
        MOVE,
        RENAME_VARIABLES | {CART_PY: (*RENAME_VARIABLES[CART_PY], "price(", "cost("), APP: ("price", "cost")},
        has={"shop/prices.py": "def cost(amounts)"},
    ),
    case("both sides make the same move", MOVE, MOVE | {"shop/prices.py": PRICES.replace("-= 5", "-= 9")}),
    case("reordered", {CART_PY: (f"{PRICE}\n\n", "", FIELDS, f"{FIELDS}\n\n{PRICE}")}, DISCOUNT),
    case("string keeps its margin", SPLIT, {CART_PY: ('"count": count', '"count": """a\n        b""" * count')}),
    case(
        "windows line endings",
        SPLIT
        | {
            "shop/cart/prices.py": b"\xef\xbb\xbf"
            + SPLIT["shop/cart/prices.py"].replace("\n", "\r\n").encode().rstrip()
        },
        {CART_PY: ("net -= 5", "net -= math.e\n        net -= 1", "import logging", "import logging\nimport math")},
        has={"shop/cart/prices.py": "\ufeffimport logging\r\nimport math\r\n"},
    ),
    case(
        "delegate",
        {
            CART_PY: (
                FIELDS,
                "\n    def _fields(self, digits):\n        return fields(self, digits)\n\n\n"
                + FIELDS.replace("\n    ", "\n").replace("_fields", "fields").lstrip(),
            )
        },
        {CART_PY: ("len(self.items)", "len(self.items) + 1")},
    ),
    case(
        "mixin",
        {CART_PY: (FIELDS, "", "class Cart:", f"class Fields:{FIELDS}\n\nclass Cart(Fields):")},
        {CART_PY: ("len(self.items)", "len(self.items) + 1")},
    ),
]

STOPS = [
    case(
        "both edit one line",
        MOVE | {"shop/prices.py": PRICES.replace("-= 5", "-= 6")},
        DISCOUNT,
        stops="both sides changed",
    ),
    case(
        "edit of a deleted method",
        SPLIT | {"shop/cart/fields.py": "", "shop/cart/model.py": CART.replace("json.dumps(self._fields(2))", "1")},
        {CART_PY: ("len(self.items)", "0")},
        stops="deleted",
    ),
    case(
        "new use of a deleted function",
        {CART_PY: (PRICE, "", "price(self.items)", "1"), APP: (", price", "", "price([7])", "")},
        script("from shop.cart import price\n"),
        stops="no longer has",
    ),
    case(
        "self in what is now a function",
        SPLIT,
        {CART_PY: ("len(self.items)", "len(self.owner)")},
        stops="self was a local",
    ),
    case(
        "converted method passed on", SPLIT, {CART_PY: ("self._fields(2)", "[*map(self._fields, [2])]")}, stops="Cart"
    ),
    case(
        "decorator on a converted method",
        SPLIT,
        {CART_PY: ("    def _fields", "    @(lambda f: f)\n    def _fields")},
        stops="header",
    ),
    case("file name in moved code", MOVE, {CART_PY: ("net -= 5", "net -= len(__name__)")}, stops="__name__"),
    case(
        "global of another part",
        SPLIT,
        {CART_PY: ("        return json", "        global RATE\n        RATE = 1\n        return json")},
        stops="RATE",
    ),
    case("import cycle", SPLIT, {CART_PY: ("net -= 5", "net -= len(Cart([]).items)")}, stops="cycle"),
    case(
        "new statement in a split file",
        SPLIT,
        {CART_PY: ("class Cart", "print('loaded')\n\n\nclass Cart")},
        stops="which part",
    ),
    case(
        "unknown receiver",
        RENAME_MEMBERS,
        script("def show(thing):\n    return thing.describe()\n"),
        stops="may be a use",
    ),
    case(
        "attribute of the new name",
        RENAME_MEMBERS,
        {CART_PY: ("self.owner = owner", "self.owner = owner\n        self.goods = 0")},
        stops="another goods",
    ),
    case(
        "method of the new name",
        RENAME_MEMBERS,
        {CART_PY: method("    def render(self):\n        return 1")},
        stops="render",
    ),
    case(
        "local of a variable's new name",
        RENAME_VARIABLES,
        {CART_PY: ("    if net >", "    due = 3\n    if net >")},
        stops="another due",
    ),
    case("copied to two files", MOVE | {"shop/quotes.py": PRICES}, DISCOUNT, stops="price"),
    case(
        "moved to different files",
        MOVE,
        {
            "shop/costs.py": PRICES,
            CART_PY: (*MOVE[CART_PY], "shop.prices", "shop.costs"),
            APP: (*MOVE[APP], "shop.prices", "shop.costs"),
        },
        stops="different places",
    ),
    case(
        "replaced by something alike",
        {CART_PY: ("LIMIT = 1\n", "RETRIES = 1\n")},
        {CART_PY: ("LIMIT = 1", "LIMIT = 2")},
        {CART_PY: SHOP[CART_PY] + "\n\nLIMIT = 1\n"},
        stops="guess",
    ),
    case(
        "patch that two parts read",
        SPLIT
        | {
            "shop/cart/model.py": "from shop.cart.prices import RATE\n"
            + SPLIT["shop/cart/model.py"].replace("= owner", "= owner, RATE")
        },
        script("from unittest import mock\n\nmock.patch('shop.cart.RATE', 1)\n"),
        {CART_PY: SHOP[CART_PY].replace("= owner", "= owner, RATE")},
        stops="one patch",
    ),
    case(
        "module name as a key",
        MOVE_PACKAGE,
        script("import sys\n\nimport shop.cart\n\nprint(sys.modules['shop.cart'].RATE)\n"),
        stops="shop.cart",
    ),
    case(
        "computed name",
        SPLIT,
        script("from shop import cart\n\nfor name in ['price']:\n    getattr(cart, name)\n"),
        stops=" ",
    ),
    case(
        "file that does not parse",
        SPLIT,
        {"extra.py": "from shop.cart import price\nprint price\n"},
        stops="does not parse",
    ),
]

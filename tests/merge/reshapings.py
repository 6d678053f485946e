"""Work on one side, and on the other a refactor of classes, signatures or control flow."""

from textwrap import indent

from tests.merge.cases import APP, CART_PY, case, script
from tests.merge.harness import Case
from tests.merge.shop import FIELDS, LOGGER, MOVE, PRICE, PRICES

AREA = "    def area(self):\n        return self.size * 4\n"
SHAPES = {
    "base.py": "class Shape:\n    size = 3\n",
    "shapes.py": f"from base import Shape\n\n\nclass Box(Shape):\n    sides = 4\n\n{AREA}\n\n"
    f"class Disc(Shape):\n    sides = 1\n\n{AREA}",
    APP: "from shapes import Box, Disc\n\nprint(Box().area(), Disc().area())\n",
}
PULL_UP = {"base.py": f"class Shape:\n    size = 3\n\n{AREA}", "shapes.py": (f"\n{AREA}", "")}
MIXIN = {
    "shop/fields.py": f"from shop.prices import price\n\n\nclass Fields:{FIELDS}",
    "shop/prices.py": PRICES,
    CART_PY: (
        *(f"import logging\n\n{LOGGER}\nRATE = 0.25\n\n\n{PRICE}", "\nfrom shop.fields import Fields\n"),
        *("class Cart:", "class Cart(Fields):", FIELDS, ""),
    ),
    APP: MOVE[APP],
}
COPY = {APP: "def f(n):\n    old = n\n    print(1)\n    print(2)\n    print(3)\n    return old\n\n\nprint(f(8))\n"}
INLINE_COPY = {APP: ("    old = n\n", "", "return old", "return n")}
SIZE = "def size(self):\n    edges = self.sides * 3\n    return edges + 1\n"
PAD = {
    "text.py": "def pad(word, width, fill):\n    return word.ljust(width, fill)\n",
    APP: "from text import pad\n\nprint(pad('a', 3, '.'))\n",
}
SWAP = {"text.py": ("word, width, fill", "word, fill, width"), APP: ("3, '.'", "'.', 3")}
MORE = {
    "more.py": "from text import pad\n\nprint(pad('b', len(pad('c', 4, '+')), '-'))\n",
    APP: ("from text", "import more\nfrom text"),
}

MERGES = [
    Case(
        "edit of a function that became a method",
        {APP: f"{SIZE}\n\nclass Box:\n    sides = 4\n\n\nbox = Box()\nprint(size(box))\n"},
        {APP: f"class Box:\n    sides = 4\n\n{indent(SIZE, '    ')}\n\nbox = Box()\nprint(box.size())\n"},
        {APP: ("* 3", "* 5")},
    ),
    case(
        "new instance with the old order of parameters",
        {CART_PY: ('items, owner="ann"', "owner, items"), APP: ("Cart([10", "Cart('ann', [10")},
        script("from shop.cart import Cart\n\nprint(vars(Cart([1], 'bo')))\n"),
    ),
    Case("new call with the old order of parameters", PAD, SWAP, MORE, has={"more.py": "'c', width=4, fill='+'"}),
    Case(
        "new call in a file whose other calls were reordered",
        PAD,
        SWAP,
        {APP: ("pad\n\n", "pad\n\nprint(pad('b', 2, '-'))\n\n# One\n")},
    ),
    Case(
        "edit of a function whose parameters changed places",
        PAD,
        SWAP,
        {"text.py": ("ljust(width, fill)", "ljust(width, fill)\n\n\nprint(pad('z', 2, '_'))")},
    ),
    case("edit of a method that went to a mixin", MIXIN, {CART_PY: ("len(self.items)", "len(self.items) + 1")}),
    case("new call of a method that went to a mixin", MIXIN, {CART_PY: ("_fields(2)", "_fields(2) | self._fields(0)")}),
    Case("new call of a pulled-up method", SHAPES, PULL_UP, {APP: ("Disc().area()", "Disc().area() + Disc().area()")}),
    Case("edit that an inlined variable does not see", COPY, INLINE_COPY, {APP: ("print(2)", "print(n)")}),
]
STOPS = [
    Case("edit of the first pulled-up copy", SHAPES, PULL_UP, {"shapes.py": ("* 4\n\n\n", "* 5\n\n\n")}, "area"),
    Case("edit of the other copy", SHAPES, PULL_UP, {"shapes.py": (f"1\n\n{AREA}", f"1\n\n{AREA[:-2]}5\n")}, "area"),
    Case(
        "edit of a method that another class now inherits",
        SHAPES | {"base.py": PULL_UP["base.py"]},
        {"shapes.py": PULL_UP["shapes.py"]},
        {"base.py": ("* 4", "* 5")},
        "double",
    ),
    Case("assignment that an inlined variable would see", COPY, INLINE_COPY, {APP: ("print(2)", "n = 2")}, "rewritten"),
    Case(
        "new call that spreads its arguments",
        *(PAD, SWAP, {"more.py": "from text import pad\n\nprint(pad('b', *[4, '-']))\n"}),
        "the parameters of pad changed",
    ),
]

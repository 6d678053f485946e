import pytest

from tests.edit.trees import Behaviour

FAMILY = """
class Base:
    def name(self):
        return "base"


class A(Base):
    size = 2

    def name(self):
        return "a" + super().name()

    # How big it is.
    def area(self):
        return self.size**2


class B(Base):
    size = 3

    # How big it is.
    def area(self):
        return self.size**2


print(A().name(), A().area(), B().name(), B().area())
"""
CARTS = """
class Cart:
    def __init__(self):
        self.items = [1, 2]


class Shop:
    rate = 2

    def __init__(self):
        self.cart = Cart()

    def count(self, extra):
        return len(self.cart.items) + extra

    def bill(self, cart: Cart, tip=0):
        return sum(cart.items) * self.rate + tip

    @staticmethod
    def first(self: Cart):
        return self.items[0]

    @staticmethod
    def unit():
        return "kg"


shop = Shop()
print(shop.count(1), shop.bill(Cart(), tip=1), Shop.first(shop.cart), shop.unit())
"""


def pull(names, into="Mixin", **options):
    return lambda project: project.pull_up("m.py", names, into, **options)


def move(name, **options):
    return lambda project: project.move_method("m.py", f"Shop.{name}", "Cart", **options)


SMALL = "class Cart:\n    n = 1\nclass Shop:\n"
CASES = [
    Behaviour(
        "a decorator that now runs in the file of the base",
        {
            "hooks.py": "ALL = []\ndef add(f):\n    ALL.append(f)\n    return f\n",
            "base.py": "class Base:\n    n = 1\n",
            "m.py": "import hooks\nfrom base import Base\nclass A(Base):\n    @hooks.add\n    def f(self):\n"
            "        return 2\nprint(A().f())\n",
        },
        pull(["A.f"], "Base"),
        warns="now also runs `class Base:`",
    ),
    Behaviour(
        "an object of no known class",
        SMALL + "    def f(self, cart):\n        return cart.n\ndef g(it):\n    return shop.f(it)\n"
        "shop = Shop()\nprint(g(Cart()))\n",
        move("f", via="cart"),
        warns="nothing shows that `it` is a Cart",
    ),
    Behaviour(
        "None as the new receiver",
        SMALL + "    def f(self, cart: Cart | None):\n        return cart\nshop = Shop()\nshop.f(None)\n",
        move("f"),
        refused="this passes None",
    ),
    Behaviour(
        "a field that is assigned again",
        SMALL + "    def reset(self):\n        self.cart = Cart()\n    def f(self):\n        return self.cart.n\n"
        "shop = Shop()\nshop.reset()\nprint(shop.f())\n",
        move("f"),
        warns="m.py:5 assigns `self.cart`",
    ),
    Behaviour(
        "a class that reads its ancestry",
        "class A:\n    def f(self):\n        return A.__mro__[0]\nprint(A().f())\n",
        pull("A.f"),
        warns="m.py:3: `__mro__` may see",
    ),
    Behaviour(
        "a mixin comes first",
        FAMILY,
        pull(["A.name", "A.are*"]),
        "    # How big it is.\n    def area(self):\n        return self.size**2\n\n\nclass A(Mixin, Base):\n"
        "    size = 2\n\n\n",
    ),
    Behaviour(
        "twins become one", FAMILY, pull(["A.area", "B.area"], "Base"), "class B(Base):\n    size = 3\n\n\nprint"
    ),
    Behaviour("one mixin for two classes", FAMILY, pull(["A.area", "B.area"]), "class B(Mixin, Base):"),
    Behaviour(
        "a base in another file gets imports and helpers",
        {
            "base.py": "class Base:\n    pass\n",
            "m.py": "import json\n\nfrom base import Base\n\n_N = 1\n\n\nclass A(Base):\n"
            "    def dump(self):\n        return json.dumps(_N)\n\n\nprint(A().dump())\n",
        },
        pull("A.dump", "Base"),
        "import json\n\n_N = 1\n\n\nclass Base:\n    def dump(self):\n        return json.dumps(_N)\n\nfrom base",
    ),
    Behaviour(
        "slots",
        "class A:\n    __slots__ = ()\n\n    def f(self):\n        return 1\nprint(hasattr(A(), '__dict__'))\n",
        pull("A.f", to="mixin.py"),
        "class Mixin:\n    __slots__ = ()\n",
    ),
    Behaviour(
        "the base has its own", FAMILY.replace("super()", "Base()"), pull("A.name", "Base"), refused="of its own"
    ),
    Behaviour("super would skip the base", FAMILY, pull("A.name", "Base"), refused="`super` would mean"),
    Behaviour(
        "a sibling's other base would lose",
        "class Base:\n    pass\nclass A(Base):\n    def f(self): ...\n"
        "class Other:\n    def f(self): ...\nclass B(Base, Other):\n    pass\n",
        pull("A.f", "Base"),
        refused="B would get Base.f in place of Other.f",
    ),
    Behaviour(
        "super would reach the mixin",
        "class A(B):\n    def f(self): ...\n    def g(self):\n        super().f()\n",
        pull("A.f"),
        refused="would reach the moved one",
    ),
    Behaviour(
        "a mixin that needs its class",
        "class A:\n    def f(self):\n        return A()\n",
        pull("A.f", to="mixin.py"),
        refused="in mixin.py, the code would need 'A'; keep the code in m.py",
    ),
    Behaviour("a field", "@dataclass\nclass A:\n    x: int = 1\n", pull("A.x"), refused="only in the body"),
    Behaviour("a metaclass", "class A(metaclass=M):\n    def f(self): ...\n", pull("A.f"), refused="metaclass M"),
    Behaviour("an alias", "class A:\n    def f(self): ...\n    g = f\n", pull("A.f"), refused="move both"),
    Behaviour("no member", "def f(): ...\n", pull("f"), refused="members of a class"),
    Behaviour("a method moves to its field", CARTS, move("count"), "shop.cart.count(1)"),
    Behaviour(
        "a method moves to its parameter",
        CARTS,
        move("bill"),
        "    def bill(self, shop, tip=0):\n        return sum(self.items) * shop.rate + tip\n",
    ),
    Behaviour("a static method gets a self", CARTS, move("first"), "shop.cart.first()"),
    Behaviour("a static method stays one", CARTS, move("unit"), "Cart.unit()"),
    Behaviour("a wrong via", CARTS, move("count", via="cart"), refused="`via` must be"),
]


@pytest.mark.parametrize("case", CASES, ids=str)
def test_members_change_class(tree, case):
    case.check(tree)

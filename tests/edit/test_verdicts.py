"""`check`, which shares no scope analysis with the helpers, calls their results mechanical."""

import pytest

SHOP = """
import json

RATE = 2


def gross(net, extra=0):
    total = net * RATE
    return total + extra


class Order:
    def bill(self, prices):
        total = sum(prices)
        due = gross(total, 1)
        return self.dump([total, due])

    def dump(self, rows):
        return json.dumps(rows)
"""
CALLS = [
    'extract_function("m.py", "Order.bill", "_sums", first="total =", last="due =")',
    'extract_function("m.py", "Order.bill", "_bill", first="total =", last="return")',
    'extract_function("m.py", "Order.dump", "encode", first="return", last="return", to="wire.py")',
    'inline("m.py", "gross")',
    'inline("m.py", "RATE")',
    'inline("m.py", "Order.dump")',
    'pull_up("m.py", "Order.d*", "JsonMixin", to="wire.py")',
    'change_signature("m.py", "gross", ["net", "*", "extra"])',
    'move("m.py", "gr*", "prices.py", helpers=True)',
    'move("m.py", "gross", "prices.py", helpers=True, reexport="deprecated")',
    'extract_function("m.py", "Order.bill", "_due", first="due =", last="due ="); '
    'project.change_signature("m.py", "gross", ["net", "*", "extra"])',
]


@pytest.mark.parametrize("call", CALLS)
def test_the_result_is_mechanical(tree, call):
    project, base = tree.write({"m.py": SHOP}), tree.record()
    exec(f"project.{call}", {"project": project})
    assert not tree.doubts(base)

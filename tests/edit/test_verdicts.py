"""`check`, which shares no scope analysis with the helpers, calls their results mechanical."""

import pytest

from mrverify.check import check
from mrverify.edit import Project
from mrverify.vcs import Repository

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
]


@pytest.mark.parametrize("call", CALLS)
def test_the_result_is_mechanical(history, call):
    base = history.commit({"m.py": SHOP})
    eval(f"project.{call}", {"project": Project(history.root)})
    result = check(Repository.discover(history.root), base, history.commit())
    assert result.verdict == "mechanical", (result.residue, result.hazards)

import json
import logging
from decimal import Decimal

logger = logging.getLogger(__name__)

FREE_ABOVE = Decimal(50)


def subtotal(prices):
    logger.debug("adding up")
    return sum(map(Decimal, prices))


# Small orders pay for their parcel.
def postage(prices):
    return 0 if subtotal(prices) > FREE_ABOVE else 4


class Order:
    def __init__(self, prices):
        self.prices = prices

    def describe(self):
        return json.dumps(self._fields())

    def _fields(self):
        return {"due": str(subtotal(prices=self.prices) + postage(self.prices))}

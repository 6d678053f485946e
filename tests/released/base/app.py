import shop.orders
from shop.orders import Order, postage

print(Order([10]).describe(), postage([60]), shop.orders.subtotal([1, 2]))

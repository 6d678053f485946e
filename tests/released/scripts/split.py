from mrverify.edit import Project


def transform(root):
    project = Project(root)
    project.method_to_function("shop/orders.py", {"Order._fields": "fields_of"})
    project.split("shop/orders.py", {"sums": ["FREE_ABOVE", "subtotal", "postage"]}, reexport=True)
    project.move_module("shop/orders/sums.py", "shop/orders/prices.py")

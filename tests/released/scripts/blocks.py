from mrverify.edit import Project


def transform(root):
    project = Project(root)
    project.reorder("shop/orders.py", ["__init__", "_fields", "describe"], within="Order")
    project.comment("shop/orders.py", "What a customer buys.", above="Order")
    project.insert("shop/orders.py", project.extract("shop/orders.py", "postage"), after="Order")
    project.write("shop/py.typed", "")

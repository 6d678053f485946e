from mrverify.edit import Project


def transform(root):
    project = Project(root)
    project.move("shop/orders.py", ["FREE_ABOVE", "subtotal", "postage"], "shop/prices.py")
    project.rename("shop/prices.py", {"postage": "shipping", "subtotal.prices": "amounts"})
    project.edit("shop/prices.py", "> FREE_ABOVE", ">= FREE_ABOVE")

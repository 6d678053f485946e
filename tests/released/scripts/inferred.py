"""Refactor"""

from pathlib import Path

from mrverify.edit import Project

BASE_COMMIT = "e7898b37e8a9ff7eecdf818483a378ae55a32542"
TARGET_COMMIT = "b243a0320ebde94bcd017174c3724325c33fba68"


def transform(root: Path) -> None:
    project = Project(root)

    # Moves and renames
    project.rename("shop/orders.py", {"postage": "shipping", "subtotal.prices": "amounts"})
    project.move("shop/orders.py", ["FREE_ABOVE", "subtotal", "shipping"], "shop/prices.py")

    # LOGIC EDITS: up to here the change leaves no residue. What follows needs a review.
    project.edit(
        "shop/prices.py",
        "    return 0 if subtotal(prices) > FREE_ABOVE else 4\n",
        "    return 0 if subtotal(prices) >= FREE_ABOVE else 4\n",
    )

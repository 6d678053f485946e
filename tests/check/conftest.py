import pytest

from mrverify.check import check
from mrverify.vcs import Repository


@pytest.fixture
def compare(history):
    """Commit a base, lay a change over it, and check that."""

    def run(base, changed, message="change"):
        ids = history.commit(base), history.commit(changed, message)
        return check(Repository.discover(history.root), *ids)

    return run

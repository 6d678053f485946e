import pytest

from tests.edit.trees import Tree


@pytest.fixture
def tree(tmp_path):
    return Tree(tmp_path / "project")

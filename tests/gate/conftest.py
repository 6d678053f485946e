import pytest

from tests.gate.pulls import Pull


@pytest.fixture
def pull(history):
    return Pull(history)

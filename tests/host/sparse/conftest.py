import pytest

from quadir import open_device


@pytest.fixture
def golden():
    with open_device("numpy") as device:
        yield device

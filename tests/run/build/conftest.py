import pytest

from tests.standins.anthropic import structured


@pytest.fixture
def claude(claude):
    return claude.on("<diff-", *[structured(findings=[])] * 5)

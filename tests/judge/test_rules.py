import pytest

from tenet.judge.rules import shadows
from tenet.workspace.git.repository import LINK, Entry


@pytest.mark.parametrize(
    ("workdir", "refused", "allowed"),
    [
        (".", "json.py", "src/json.py"),
        (".", "json/__init__.py", "json/schema.json"),
        (".", "json.pyc", "json.md"),
        (".", "json.cpython-312-x86_64-linux-gnu.so", "fast.cpython-312-x86_64-linux-gnu.so"),
        (".", "src/pytest.py", "src/pkg/pytest.py"),
        (".", "src/unittest/__init__.py", "unittest/test_parser.cpp"),
        (".", "_pytest/__init__.pyc", "src/coverage.py"),
        (".", "deep/down/usercustomize/__init__.py", "deep/down/customize.py"),
        ("api", "api/json.py", "json.py"),
        ("api", "api/src/pytest.py", "web/src/pytest.py"),
        ("api", "pytest.py", "api/src/types.py"),
    ],
)
def test_modules_that_python_would_load_in_place_of_the_evals(workdir, refused, allowed):
    assert shadows(Entry(refused, "100644", ""), workdir)
    assert not shadows(Entry(allowed, "100644", ""), workdir)


def test_a_link_may_stand_for_a_package():
    assert shadows(Entry("pytest", LINK, ""), ".")
    assert not shadows(Entry("pytest", "100755", ""), ".")

import pytest

from tenet.judge.diff import Diff, Refusal
from tenet.judge.silencing import refuse_silencing
from tenet.languages.ci.check_names import is_shown_as
from tenet.run.build.placing import commit_files
from tenet.workspace.git.mirror import Mirror

TEST = "def test_a():\n    assert a() == 1\n"
BASE = {"a.py": "x = 1  # noqa: E1\n", "tests/test_old.py": TEST, "setup.cfg": "[a]\n"}
PULL = {"a.py": "x = 2  # noqa: E1\n", "tests/test_new.py": f"import os\n{TEST}", "setup.cfg": ""}


@pytest.fixture(scope="module")
def judge(tmp_path_factory):
    mirror = Mirror(tmp_path_factory.mktemp("home"), "key")
    base = commit_files(mirror, mirror.commit(mirror.git("mktree", stdin=b""), None, "Start"), BASE)
    pull = Diff(mirror, base, commit_files(mirror, base, PULL))
    return lambda files: refuse_silencing(
        Diff(mirror, pull.new, commit_files(mirror, pull.new, files)), pull
    )


@pytest.mark.parametrize(
    ("path", "text", "why"),
    [
        ("a.py", "x = 2  # noqa: E1\ny = 1  # type: ignore\n", "silences"),
        ("b.js", "// eslint-disable-next-line\n", "silences"),
        ("b.rs", "#[allow(dead_code)]\n", "silences"),
        ("tests/test_new.py", f"@pytest.mark.skipif(WINDOWS)\n{TEST}", "silences|weakens"),
        ("tests/test_new.py", "def test_a():\n    a()\n", "weakens"),
        ("tests/test_old.py", f"a = lambda: 1\n{TEST}", "project's tests"),
        ("ruff.toml", "line-length = 999\n", "settings"),
        (".github/workflows/ci.yml", "", "settings"),
    ],
)
def test_a_check_may_not_be_weakened(judge, path, text, why):
    with pytest.raises(Refusal, match=why):
        judge({path: text})


def test_code_and_the_pull_requests_own_tests_may_be_mended_and_settings_restored(judge):
    code = "x = 3  # noqa: E1\n# We ignore case, and then skip blanks.\n# Callers ignore it.\n"
    judge({"a.py": code, "tests/test_new.py": TEST, "setup.cfg": BASE["setup.cfg"]})


def test_a_job_is_found_by_the_name_of_its_check():
    assert all(is_shown_as("test", name) for name in ("test", "test (3.12, x)", "ci / test"))
    assert is_shown_as("[a] ${{ matrix.os }}", "[a] linux") and not is_shown_as("test", "tests")

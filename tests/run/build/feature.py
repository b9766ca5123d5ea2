"""A small feature, and what a check writer and a builder say about it."""

from tests.standins.anthropic import call, edit, together

SPEC = "# Double and halve\n\nAdd double(n) in calc/double.py and halve(n) in calc/halve.py."
PROJECT = {
    "calc/__init__.py": "ONE = 1\n",
    "tests/test_old.py": "import calc\n\ndef test_one():\n    assert calc.ONE == 1\n",
    ".tenet/config.toml": "[workspace]\nsetup = []\nenv.PYTEST_DISABLE_PLUGIN_AUTOLOAD = 1\n",
}


def checks(function, **cases):
    """For unittest, which starts several times faster than pytest."""
    head = (
        f"import unittest\nfrom calc.{function} import {function}\n\nclass T(unittest.TestCase):\n"
    )
    tests = (f"    def test_{n}(self):\n        assert {function}{x}\n" for n, x in cases.items())
    return head + "".join(tests)


CHECKS = {
    "tests/test_double.py": checks("double", two="(2) == 4", zero="(0) == 0"),
    "tests/test_halve.py": checks("halve", four="(4) == 2"),
    "tests/test_edges.py": checks("double", unseen="(7171) == 14342"),
}
VISIBLE = dict(list(CHECKS.items())[:-1])
DOUBLE, HALVE = "def double(n):\n    return 2 * n\n", "def halve(n):\n    return n / 2\n"


def creates(files):
    return [edit("create", path, file_text=text) for path, text in files.items()]


def writes(files=CHECKS, run="python3 -m unittest", fails_with="No module named"):
    """The last file is held out."""
    groups = [
        {"name": name, "file": file, "fails_with": [fails_with], "held_out": file == [*files][-1]}
        for file in files
        for name in [file.rpartition("/")[2].partition(".")[0].removeprefix("test_")]
    ]
    return together(*creates(files), call("submit_checks", run=run, groups=groups))


def builds(files, *before):
    return together(*before, *creates(files), call("try_eval", submit=f"Add {next(iter(files))}"))

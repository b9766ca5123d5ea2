"""A small feature, and what a check writer and a builder say about it."""

from tests.standins.anthropic import call, edit, together

SPEC = "# Double and halve\n\nAdd double(n) in calc/double.py and halve(n) in calc/halve.py."
PROJECT = {
    "calc/__init__.py": "ONE = 1\n",
    "tests/test_old.py": "import calc\n\ndef test_one():\n    assert calc.ONE == 1\n",
    ".tenet/config.toml": "[workspace]\nsetup = []\nenv.PYTEST_DISABLE_PLUGIN_AUTOLOAD = 1\n",
}
CHECKS = {
    "tests/test_double.py": "from calc.double import double\n\n"
    "def test_two():\n    assert double(2) == 4\n\ndef test_zero():\n    assert double(0) == 0\n",
    "tests/test_halve.py": "from calc.halve import halve\n\n"
    "def test_four():\n    assert halve(4) == 2\n",
    "tests/test_edges.py": "from calc.double import double\n\n"
    "def test_unseen():\n    assert double(7171) == 14342\n",
}
VISIBLE = dict(list(CHECKS.items())[:-1])
DOUBLE, HALVE = "def double(n):\n    return 2 * n\n", "def halve(n):\n    return n / 2\n"


def creates(files):
    return [edit("create", path, file_text=text) for path, text in files.items()]


def writes(files=CHECKS, run="python3 -m pytest -q", fails_with="No module named"):
    """The last file is held out."""
    groups = [
        {"name": name, "file": file, "fails_with": [fails_with], "held_out": file == [*files][-1]}
        for file in files
        for name in [file.rpartition("/")[2].partition(".")[0].removeprefix("test_")]
    ]
    return together(*creates(files), call("submit_checks", run=run, groups=groups))


def builds(files, *before):
    return together(*before, *creates(files), call("try_eval", submit=f"Add {next(iter(files))}"))

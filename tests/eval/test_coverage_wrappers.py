"""test-coverage measures Python through the project's own test command."""

from tests.support.repo import toml

FILES = {
    "requirements.txt": "",
    ".coveragerc": "[run]\nsource = shop\n",
    "shop/__init__.py": "def used():\n    return 1\ndef unused():\n    return 2\n",
    "sample_app/__init__.py": "NOT_SOURCE = 1\n",
    "test_shop.py": """
        import unittest, shop

        class Shop(unittest.TestCase):
            def test_used(self):
                self.assertEqual(shop.used(), 1)
    """,
    "Makefile": "test:\n\tpython3 -m coverage run -m unittest\n\tpython3 -m coverage report\n",
}


def test_a_wrapper_that_runs_coverage_itself_is_measured(repo):
    tables = {
        "eval": {"builtin": "test-coverage"},
        "constraints": {"guards": ["make test"]},
        "workspace": {"setup": ["uv pip install -q coverage"]},
    }
    repo.commit(FILES).write({".tenet/agents/bump.toml": toml(tables)})

    assert "coverage_percent = 75 " in repo.tenet("check", "bump").text

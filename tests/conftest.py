import gc
import os
import shutil
import sys
from pathlib import Path

import pytest

from tenet.store.database import Store
from tenet.workspace.files import remove_tree
from tests.standins.anthropic import FakeAnthropic
from tests.support import cli, watched
from tests.support.repo import COUNTER, Repo

# The projects in the tests use this environment's Python and pytest, whatever the machine has.
os.environ["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"


def pytest_collection_finish():
    gc.freeze()  # so that no later collection scans the imported modules


@pytest.fixture(scope="session")
def empty_database(tmp_path_factory):
    path = tmp_path_factory.mktemp("database") / "tenet.db"
    Store(f"sqlite:///{path}").engine.dispose()
    return path


@pytest.fixture
def repo(tmp_path, empty_database):
    """An empty checkout. Its TENET_HOME has what would break a mount option or a shell line."""
    (home := tmp_path / "home, of tenet").mkdir()
    shutil.copy(empty_database, home)
    yield Repo(tmp_path, home)
    remove_tree(home)


@pytest.fixture
def counter(repo):
    """A checkout whose score is the number in src/value.txt."""
    return repo.commit(COUNTER)


@pytest.fixture
def whole_runs(repo, monkeypatch, tmp_path):
    """Lists the whole runs so far: "eval", or a guard's command."""
    monkeypatch.setattr(cli, "_main", watched.main)
    repo.env["WHOLE_RUNS"] = str(log := tmp_path / "whole-runs")
    return lambda: log.read_text().splitlines()


@pytest.fixture
def claude():
    with FakeAnthropic() as fake:
        yield fake

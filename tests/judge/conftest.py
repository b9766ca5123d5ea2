import os
import subprocess
import textwrap
from types import SimpleNamespace

import pytest

from tenet.judge.diff import Diff
from tenet.languages.suites import REPORTERS, activate_reporters
from tenet.workspace.git.mirror import Mirror
from tenet.workspace.git.repository import Entry


@pytest.fixture
def diff_of(tmp_path):
    """The diff between two commits, each given as texts by path. None deletes a file."""
    mirror = Mirror(tmp_path, "diffs")

    def commit(parent, files):
        entries = [
            Entry.absent(path)
            if text is None
            else Entry(path, "100644", mirror.new_blob(textwrap.dedent(text).encode()))
            for path, text in files.items()
        ]
        return mirror.commit(mirror.tree_with(parent, entries), parent, "Change")

    def make(before, changes):
        old = commit(mirror.commit(mirror.git("mktree"), None, "Empty"), before)
        return Diff(mirror, old, commit(old, changes))

    return make


@pytest.fixture
def run_with_reporters(tmp_path):
    """Runs a test command in `tmp_path`, without a sandbox."""
    (reporters := tmp_path / ".reporters").mkdir()
    for name, folder in REPORTERS.items():
        (reporters / name).symlink_to(folder)
    sandbox = SimpleNamespace(work=str(tmp_path), home=str(tmp_path / ".home"))

    def run(command, env):
        env = {"PATH": os.environ["PATH"], "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", **env}
        line = activate_reporters(sandbox, str(reporters), str(tmp_path)) + command
        subprocess.run(["bash", "-c", line], cwd=tmp_path, env=env, check=True)

    return run

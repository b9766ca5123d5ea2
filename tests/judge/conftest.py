import textwrap

import pytest

from tenet.judge.diff import Diff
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

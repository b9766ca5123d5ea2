"""Reading objects from the mirror, which shares long-lived git processes between reads."""

import os
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from git import Git

from tenet.workspace.git.mirror import Mirror
from tenet.workspace.git.repository import Entry, GitError, close_objects


@pytest.fixture
def mirror(tmp_path):
    yield Mirror(tmp_path, "key")
    close_objects()


def readers():
    return [child.pid for child in psutil.Process().children() if child.name() == "git"]


def reads_back(mirror, count):
    contents = [os.urandom(size * 100) + b"\r\n" for size in range(count)]
    return [mirror.blob(mirror.new_blob(content)) for content in contents] == contents


def test_many_blobs_are_read_exactly_by_one_process(mirror):
    assert reads_back(mirror, 1)
    [reader] = readers()
    assert reads_back(mirror, 50)
    assert mirror.blob(mirror.new_blob(b"")) == b""
    assert readers() == [reader]


def test_processes_and_descriptors_do_not_pile_up(tmp_path):
    close_objects()
    before = psutil.Process().num_fds()
    mirrors = [Mirror(tmp_path, str(number)) for number in range(4)]
    assert all(reads_back(mirror, 1) for mirror in mirrors)
    assert len(readers()) == 1
    close_objects()
    assert not readers()
    assert psutil.Process().num_fds() <= before


def test_threads_and_forks_read_at_the_same_time(mirror):
    assert reads_back(mirror, 1)
    if not (child := os.fork()):
        try:
            os._exit(0 if reads_back(mirror, 100) else 1)
        finally:
            os._exit(1)
    with ThreadPoolExecutor(2) as pool:
        others = pool.map(reads_back, [mirror] * 2, [100] * 2)
        assert reads_back(mirror, 100) and all(others)
    assert os.waitpid(child, 0)[1] == 0
    assert len(readers()) == 1


def test_a_failed_or_interrupted_read_does_not_spoil_the_next(mirror, monkeypatch):
    with pytest.raises(GitError):
        mirror.blob("1" * 40)

    def interrupt(*args):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Git, "CatFileContentStream", interrupt)
        mirror.blob(mirror.new_blob(b"never read"))
    assert reads_back(mirror, 2)


@pytest.mark.parametrize("name", ["GIT_DIR", "GIT_COMMON_DIR"])
def test_variables_from_a_hook_do_not_redirect_reads(tmp_path, mirror, monkeypatch, name):
    monkeypatch.setenv(name, str(Mirror(tmp_path, "other").path))
    first = mirror.commit(mirror.git("mktree"), None, "First")
    entry = Entry(os.fsdecode(b"caf\xe9"), "100644", mirror.new_blob(b"text"))
    second = mirror.commit(mirror.tree_with(first, [entry]), first, "Second")
    assert mirror.changes(first, second) == list(mirror.entries(second).values()) == [entry]
    assert mirror.sizes([entry, Entry.absent("gone")]) == [4, 0]
    assert mirror.is_ancestor(first, second) and not mirror.is_ancestor(second, first)

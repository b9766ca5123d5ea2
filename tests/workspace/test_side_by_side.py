"""Measurements in threads, and which installed tools keep agents from sharing a guard's run."""

import threading
import time
from contextlib import closing

import pytest

from tenet.parallel import side_by_side
from tenet.workspace.files import locked, one_at_a_time
from tenet.workspace.installs import _is_eval_only
from tenet.workspace.sandbox.limits import Limits, Watchdog
from tenet.workspace.sandbox.process import Process


def test_tasks_run_at_once_and_their_results_keep_their_order():
    both, seen = threading.Barrier(2, timeout=30), []

    def task(name, seconds):
        return lambda: (both.wait(), time.sleep(seconds), name)[-1]

    assert side_by_side([task("a", 0.1), task("b", 0)], seen.append) == seen == ["a", "b"]


def test_an_error_ends_the_commands_and_the_waits_of_the_other_tasks(tmp_path):
    started, processes = threading.Event(), []

    def command():
        watchdog = Watchdog(Limits.load(), tmp_path)
        with closing(Process(["/bin/sleep", "60"], tmp_path, {}, watchdog)) as process:
            processes.append(process)
            started.set()
            process.wait(60)

    def wait_for_lock():
        with locked(tmp_path / "lock"):
            pytest.fail("the lock is held")

    def fail():
        started.wait(30)
        raise ValueError

    began = time.monotonic()
    with locked(tmp_path / "lock"), pytest.raises(ValueError):
        side_by_side([fail, lambda: side_by_side([command]), wait_for_lock])

    assert time.monotonic() - began < 30 and processes[0].status is not None


@pytest.mark.parametrize(
    ("file", "shared"),
    [
        ("home/quality/bin/ruff", True),
        ("home/venv/bin/pytest", False),
        ("home/.tenet/tools/bin/golangci-lint", False),
        ("work/node_modules/@vitest/coverage-v8", False),
    ],
)
def test_only_tools_that_no_guard_can_use_are_ignored(tmp_path, file, shared):
    for path in (tmp_path / "home/.tenet/coverage/__init__.py", tmp_path / file):
        path.parent.mkdir(parents=True)
        path.touch()

    assert _is_eval_only(tmp_path) is shared


def test_a_latecomer_does_not_pass_a_waiter_at_a_lock(tmp_path):
    inside, most = [], []

    def take_turns():
        for _ in range(5):
            with one_at_a_time(tmp_path / "lock"):
                inside.append(None)
                time.sleep(0.01)
                most.append(len(inside))
                inside.pop()

    threads = [threading.Thread(target=take_turns) for _ in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()

    assert most == [1] * 15 and not any(tmp_path.iterdir())

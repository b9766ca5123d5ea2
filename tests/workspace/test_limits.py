"""Careless code, kept small: each limit is set low, and each glutton stops by itself."""

import os
import time

import psutil
import pytest

from tenet.workspace.files import scratch
from tenet.workspace.sandbox import limits
from tenet.workspace.sandbox.process import Process
from tenet.workspace.sweep import DAY, sweep
from tests.service.harness import alive
from tests.support.repo import expect

LOW = {"sandbox_memory_mb": 100, "sandbox_processes": 30, "sandbox_disk_mb": 20}
GLUTTONS = {
    "python3 -c 'import time; a = b\"x\" * 200_000_000; time.sleep(20)'": "memory limit of 100 MB",
    "for i in $(seq 45); do sleep 20 & done; wait": "limit of 30 processes",
    "for i in 1 2 3 4 5 6; do head -c 15M /dev/zero > $TMPDIR/$i; done; sleep 20": "disk limit of 20 MB",
}


def test_a_round_past_a_limit_fails_with_that_reason(counter):
    counter.agent(*GLUTTONS, "echo 2 > src/value.txt")

    result = counter.run(**{f"TENET_{name.upper()}": str(value) for name, value in LOW.items()})

    expect(result, *GLUTTONS.values(), None)


@pytest.mark.parametrize("command", list(GLUTTONS)[:2], ids=["memory", "processes"])
def test_the_watchdog_needs_no_cgroups(tmp_path, command):
    watchdog = limits.Watchdog(limits.Limits(**LOW), tmp_path)
    process = Process(["bash", "-c", f"{command}; true"], tmp_path, os.environ, watchdog)
    try:
        assert GLUTTONS[command] in process.wait(60)
        members = process.members()
    finally:
        process.close()
    psutil.wait_procs(members, 5)
    assert not any(map(alive, members))


def test_the_sweeper_takes_the_oldest_and_spares_what_is_in_use(tmp_path):
    def layer(path, days):
        (folder := tmp_path / "repositories" / path).mkdir(parents=True)
        (folder / "file").write_bytes(b"x" * 1_000_000)
        os.utime(folder, (time.time() - days * DAY,) * 2)
        return folder

    names = {
        "a/trees/stale": 40,
        "a/evals/stale": 40,
        "a/setups/old": 3,
        "a/setups/new": 1,
        "a/scratch/dead": 0,
        "b/trees/busy": 9,
    }
    layers = [layer(name, days) for name, days in names.items()]

    with scratch(tmp_path / "repositories/b/scratch"):
        sweep(tmp_path, 1e9)
        assert [path.name for path in layers if path.exists()] == ["old", "new", "busy"]
        sweep(tmp_path, 2_500_000)
        assert [path.name for path in layers if path.exists()] == ["new", "busy"]

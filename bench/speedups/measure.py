"""A long measurement of a patch that shares no code with Tenet, and uses no sandbox."""

import os
import random
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from ..projects import run

PAIRS = 40


def long_measurement(clone: Path, workload: str) -> dict:
    """The share of CPU time saved: the median of the pairs, and its 95% interval."""
    with tempfile.TemporaryDirectory() as scratch:
        trees = [Path(scratch, name) for name in ("old", "new")]
        for tree in trees:
            shutil.copytree(clone, tree, ignore=shutil.ignore_patterns(".git", "tests"))
        run(["git", "apply", ".tenet/change.patch"], trees[1])
        for tree in trees:
            _cpu_seconds(workload, tree)  # this one compiles the bytecode
        gains = sorted(_gain(workload, trees) for _ in range(PAIRS))
    outside = int(PAIRS / 2 - 0.98 * PAIRS**0.5) - 1  # the sign test's interval
    interval = [gains[outside], gains[-1 - outside]]
    return {"gain": statistics.median(gains), "interval": interval, "pairs": PAIRS}


def _gain(workload: str, trees: list[Path]) -> float:
    seconds = {tree: _cpu_seconds(workload, tree) for tree in random.sample(trees, 2)}
    return 1 - seconds[trees[1]] / seconds[trees[0]]


def _cpu_seconds(workload: str, tree: Path) -> float:
    program, *arguments = shlex.split(workload)
    # Without site-packages, where another copy of the project may be installed.
    argv = [sys.executable, "-S"] if program == "python" else [program]
    env = {"PATH": os.environ["PATH"], "PYTHONPATH": str(tree)}
    process = subprocess.Popen([*argv, *arguments], cwd=tree, env=env, stdout=subprocess.DEVNULL)
    _, process.returncode, usage = os.wait4(process.pid, 0)
    if process.returncode:
        raise RuntimeError(f"`{workload}` fails in the {tree.name} tree.")
    return usage.ru_utime + usage.ru_stime

"""The real command line in a process of its own, forked from a server that has done the imports."""

import gc
import json
import multiprocessing
import os
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(["tests.support.preload"])


@dataclass
class Ran:
    status: int
    stdout: str
    stderr: str

    @property
    def json(self):
        assert self.stdout.strip(), self.stderr
        return json.loads(self.stdout)

    @property
    def text(self):
        return self.stdout + self.stderr


class Started:
    def __init__(self, args, cwd, env, folder):
        self.files = [Path(tempfile.mkstemp(dir=folder, prefix=name)[1]) for name in ("out", "err")]
        self.process = FORKS.Process(target=_main, args=(list(args), cwd, env, self.files))
        self.process.start()

    @property
    def text(self):
        return "".join(file.read_text() for file in self.files)

    def wait_for(self, text, seconds=120):
        deadline = time.monotonic() + seconds
        while text not in self.text:
            assert time.monotonic() < deadline and self.process.is_alive(), self.text
            time.sleep(0.02)

    def signal(self, number):
        os.kill(self.process.pid, number)

    def wait(self):
        try:
            self.process.join()
        finally:
            self.process.kill()
        ran = Ran(self.process.exitcode, *(file.read_text() for file in self.files))
        assert "Traceback (most recent call last)" not in ran.stderr or ran.status != 70, ran.stderr
        return ran


def _main(args, cwd, env, files):
    gc.freeze()  # as in the service's forks
    import traceback

    from tenet.app.cli import main

    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    tempfile.tempdir = None
    multiprocessing.current_process().daemon = False
    for descriptor, file in enumerate(files, 1):
        os.dup2(os.open(file, os.O_WRONLY | os.O_APPEND), descriptor)
    sys.argv = ["tenet", *args]
    try:
        main()
    except Exception:
        traceback.print_exc()
        sys.exit(70)

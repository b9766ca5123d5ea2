"""A real `tenet` process, and a project that is quick to measure."""

import os
import re
import subprocess
import sys
import time
import urllib.request
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import psutil
from sqlalchemy import text

from tenet.service.queues import PERIODIC, Lane, Queues, retry_in, socket_url
from tenet.store.database import Store

AGENT = """
[agent]
metric = "points"
direction = "maximize"
rounds = 1

[eval]
command = "cat points"

[workspace]
setup = []

[constraints]
guards = ["test -s points"]

[coder]
command = "bash coder.sh"
"""
ADD_ONE = 'echo $(($(cat points) + 1)) > points; echo "Add a point"'


def project(coder=ADD_ONE, agent=AGENT):
    return {"points": "1\n", "coder.sh": coder, ".tenet/agents/points.toml": agent}


def clean_env(**more):
    ours = re.compile("TENET_|ANTHROPIC_|DATABASE_URL|REDIS_URL|GH_TOKEN|GITHUB_TOKEN")
    return {k: v for k, v in os.environ.items() if not ours.match(k)} | more


def until(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)
    return value


def alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def arguments(process):
    """Empty for a process that has ended, which it may do at any moment."""
    with suppress(psutil.Error):
        return process.cmdline() if alive(process) else []
    return []


class Served:
    """`tenet serve` on a free port, receiving the stand-in's webhooks."""

    def __init__(self, github, home, program=None, **env):
        self.github, self.home = github, Path(home)
        self.program = program or Path(sys.executable).with_name("tenet")
        self.env = clean_env(**github.env, TENET_HOME=str(home), **env)
        self.home.mkdir(parents=True, exist_ok=True)
        self._log = self.home / "serve.log"

    def __enter__(self):
        with self._log.open("w") as log:
            command = [self.program, "serve", "--port", "0"]
            self.process = psutil.Popen(
                command, env=self.env, cwd=self.home, stdout=log, stderr=subprocess.STDOUT
            )
        try:
            self.url = until(self._address)[0]
            until(self.healthy)
        except BaseException:
            self.__exit__()
            raise
        self.github.webhook_url = f"{self.url}/webhook"
        return self

    def __exit__(self, *_):
        if self.process.poll() is None:
            self.process.terminate()
        self.process.wait(30)
        print(self.log)

    @property
    def log(self):
        return self._log.read_text()

    @cached_property
    def store(self):
        return Store(self.env.get("DATABASE_URL", f"sqlite:///{self.home}/tenet.db"))

    @cached_property
    def queues(self):
        return Queues(socket_url(self.home / "redis"))

    def hold_timers(self):
        """Let the periodic jobs run once, and then keep them out of whichever test is under way.

        The one that only enqueues what is due goes on.
        """
        # The survey is enqueued last.
        until(lambda: any(each.path == "/app/installations" for each in self.github.requests))
        for job, _ in PERIODIC:
            if job.lane is not Lane.EVENTS:
                until(lambda job=job: not self.queues.redis.keys(f"rq:job:{job.label()}-*"))
                retry_in(self.queues, job, 86_400)
        return self

    def sql(self, statement):
        reads = statement.startswith("SELECT")
        with self.store.read() if reads else self.store.write() as session:
            result = session.execute(text(statement))
            return result.all() if reads else None

    def healthy(self):
        with suppress(OSError), urllib.request.urlopen(f"{self.url}/healthz", timeout=30) as answer:
            return answer.status == 200

    def family(self):
        return self.process.children(recursive=True)

    def named(self, word):
        return [process for process in self.family() if word in " ".join(arguments(process))]

    def running(self, *command):
        return [process for process in self.family() if arguments(process) == [*command]]

    def _address(self):
        assert self.process.poll() is None, self.log
        return re.search(r"http://127\.0\.0\.1:\d+", self.log)

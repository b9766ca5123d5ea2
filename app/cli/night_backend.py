"""A night in a developer's checkout: its runs are processes of their own."""

import os
import signal
import subprocess
import sys
from collections.abc import Iterable, Iterator
from functools import cached_property

from sqlalchemy.orm import Session

from tenet.config.load import AgentFiles
from tenet.config.models import Agent
from tenet.github import pulls
from tenet.github.client import Repo
from tenet.night.backend import NightBackend, PublishedRun
from tenet.night.learning import history
from tenet.night.linear import KEY
from tenet.night.nights import BacklogBuild, Night
from tenet.records import Request
from tenet.service.nights.backlog import labelled
from tenet.store import runs
from tenet.text import one_line
from tenet.workspace.git.mirror import Mirror

from .local.context import Local
from .local.freeze import freeze_eval

ENDED = "night/ended/{}"  # the key under which a run's process leaves its pull request


class LocalBackend(NightBackend):
    def __init__(self, local: Local, as_json: bool = False) -> None:
        self.local = local
        self.settings, self.store = local.settings, local.store
        self.repository_id = local.repository_id
        # Not `local.mirror`, which needs a sandbox: planning and scoring run no code.
        self.mirror = Mirror(local.settings.home, local.checkout.key)
        self.linear_key = os.environ.get(KEY, "")
        self.host, self.sandboxed = local.host, local.host.sandboxed
        self._flags = [str(int(flag)) for flag in (self.sandboxed, bool(local.github), as_json)]
        self._children: dict[int, subprocess.Popen[bytes]] = {}

    @cached_property
    def base(self) -> str:
        remote = self.local.github.remote if self.local.github else None
        return self.local.checkout.default(self.mirror, remote).commit

    @property
    def files(self) -> AgentFiles:
        return self.local.files

    @property
    def repo(self) -> Repo | None:
        return self.local.github.repo if self.local.github else None

    def base_of(self, agent: Agent) -> str:
        return self.local.checkout.head(self.mirror).commit if agent.builds else self.base

    def eval_commit(self, agent: Agent, base: str) -> str:
        return freeze_eval(self.local.checkout, self.mirror, agent, base)

    def is_dropped(self, branch: str) -> bool:
        if self.repo and (pull := pulls.newest(self.repo, branch)):
            return not (pull.is_open or pull.merged_at)
        return not self.local.checkout.git(
            "for-each-ref", f"refs/heads/{branch}", f"refs/remotes/*/{branch}"
        )

    def history(self) -> Iterator[tuple[str, str, Iterable[bytes]]]:
        for path in history.files_in_checkout(root := self.local.checkout.path):
            version = f"{path.stat().st_size} {path.stat().st_mtime_ns}"
            yield one_line(path.relative_to(root).as_posix()), version, history.lines_of(path)

    def github_backlog(self, repo: Repo, night: Night) -> Iterator[BacklogBuild]:
        return labelled(self, repo, night)

    def create_run(self, session: Session, request: Request) -> int:
        return runs.create(session, self.repository_id, request).id

    def start_run(self, run_id: int) -> None:
        # -P keeps the checkout's own modules off the path. In a session of its own, a run hears
        # of Ctrl-C only once, from this process.
        module = [sys.executable, "-P", "-m", f"{__package__}.night_process"]
        command = [*module, str(os.getpid()), str(run_id), *self._flags]
        self._children[run_id] = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, start_new_session=True
        )

    def ended(self, run_id: int) -> PublishedRun | None:
        if (status := self._children[run_id].poll()) is None:
            return None
        with self.store.write() as session:
            runs.abandon(session, run_id, f"Its process ended with status {status}.")
        return PublishedRun(**self.load_state(ENDED.format(run_id)))

    def count_running(self) -> int:
        return sum(child.poll() is None for child in self._children.values())

    def failed(self, run_id: int) -> bool:
        return bool(self._children[run_id].poll())

    def stop_runs(self) -> None:
        for child in self._children.values():
            child.send_signal(signal.SIGTERM)

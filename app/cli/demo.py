"""The demo: a new example repository, through a queue and a worker of its own."""

import logging
import shlex
import signal
import tempfile
import time
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from multiprocessing.process import BaseProcess
from pathlib import Path

from rich.console import Console
from rich.markdown import Markdown

from tenet.errors import TenetError
from tenet.github.markdown import GAP
from tenet.publish.scorecard import scorecard
from tenet.records import Request, Result, StopReason
from tenet.run.events import BaselineMeasured, Listener, Progress, RoundFinished
from tenet.service import context
from tenet.service.queues import Lane, socket_url
from tenet.service.settings import ServiceSettings
from tenet.settings import Settings
from tenet.store import repositories, runs
from tenet.store.queue import tickets
from tenet.store.tables import RunRow, RunStatus, TicketRow
from tenet.text import render, resource
from tenet.workspace.files import remove_tree, scratch
from tenet.workspace.git.mirror import Mirror
from tenet.workspace.git.repository import Repository
from tenet.workspace.sandbox.bubblewrap import check_sandbox

from ..processes import children
from ..processes.redis import redis_pool
from ..processes.supervisor import DRAIN_SECONDS, start_logging, supervise
from ..processes.workers import worker_pools
from .terminal import Terminal

CODEMOD = '[coder]\ncommand = "bash tools/codemod.sh"\n'


def demo() -> None:
    settings, console = Settings.load(), Console(highlight=False)
    say = partial(console.print, markup=False, soft_wrap=True, end="\n\n")
    check_sandbox(settings.home)
    claude = settings.anthropic_api_key is not None
    project = write_example(settings.home / "demo", claude)
    say(render("demo/start.md", project=project, claude=claude))
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with _own_service(settings) as (service, supervisor), Terminal(json=False) as terminal:
        result = _run(service, supervisor, project, terminal)
    remove_tree(Mirror(settings.home, project.name).folder)  # no later run would use its caches
    console.print("", Markdown(scorecard(result).replace(GAP, "")), "")
    if result.branch:
        quoted = shlex.quote(str(project))
        say(render("demo/end.md", project=project, quoted=quoted, branch=result.branch))
    if result.stop_reason is StopReason.ERROR:
        raise TenetError(result.message)


def write_example(parent: Path, claude: bool) -> Path:
    parent.mkdir(exist_ok=True)
    project = Path(tempfile.mkdtemp(dir=parent, prefix="pantry-"))
    files = tomllib.loads((resource("templates") / "demo/project.toml").read_text())
    for name, text in (files if claude else files | {".tenet/config.toml": CODEMOD}).items():
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_text(text)
    repository = Repository(project)
    repository.git("init", "--initial-branch=main", "--template=")
    repository.git("add", ".")
    repository.git("commit", "-m", "Add pantry")
    return project


@contextmanager
def _own_service(settings: Settings) -> Iterator[tuple[context.Service, BaseProcess]]:
    """Nothing of a real service's: its variables are not read, and its queue is not touched."""
    start_logging(logging.WARNING)
    logging.getLogger("rq.worker").disabled = True  # it reports the demo's own end as a kill
    with scratch(settings.home / "scratch") as folder:
        own = {**dict(settings), "redis_url": socket_url(folder), "concurrent_runs": 1}
        service = context.use(ServiceSettings.model_construct(**own))
        supervised = partial(supervise, worker_pools(service, Lane.RUNS), redis_pool(folder))
        supervisor = children.fork("supervisor", supervised)
        try:
            yield service, supervisor
        finally:
            children.stop([supervisor], DRAIN_SECONDS + 2)


def _run(
    service: context.Service, supervisor: BaseProcess, project: Path, listener: Listener
) -> Result:
    with service.store.write() as session:
        repository = repositories.register(session, project.name, str(project))
        run_id = tickets.add(session, repository.id, Request(agent="lint"), None)
    try:
        for _ in _follow(service, run_id, listener):
            if not supervisor.is_alive():
                raise TenetError("The demo's worker has ended. Run the demo again.")
            if service.queues.answers():
                service.wake(repository.id)
    except BaseException:
        children.stop([supervisor], DRAIN_SECONDS + 2)
        _abandon(service, run_id)
        raise
    with service.store.read() as session:
        if problem := session.get_one(TicketRow, run_id).problem:
            raise TenetError(problem)
        return Result.model_validate(session.get_one(RunRow, run_id).result)


def _follow(service: context.Service, run_id: int, listener: Listener) -> Iterator[None]:
    """Tell the listener what the worker records, yielding between looks, until the run is over."""
    measured, told, progress = False, 0, ""
    while True:
        with service.store.read() as session:
            ticket, rounds = session.get_one(TicketRow, run_id), runs.rounds_of(session, run_id)
        if ticket.baseline is not None and not measured:
            measured = True
            listener(BaselineMeasured(ticket.baseline, ticket.sigma))
        for round in rounds[told:]:
            listener(RoundFinished(round))
        if ticket.due_at is None:
            return
        if ticket.progress != progress:
            listener(Progress(progress := ticket.progress))
        told = len(rounds)
        yield
        time.sleep(0.2)


def _abandon(service: context.Service, run_id: int) -> None:
    """Or the next `tenet serve` on this machine would go on with it."""
    with service.store.write() as session:
        session.get_one(TicketRow, run_id).close("The demo was interrupted.")
        session.get_one(RunRow, run_id).status = RunStatus.FINISHED

"""A night in the service: its runs are tickets, and it answers on the dashboard issue."""

from collections.abc import Iterable, Iterator
from functools import cached_property

from sqlalchemy.orm import Session

from ...config.load import AgentFiles
from ...github.client import Repo
from ...github.writes.replies import ReplyTarget
from ...night.backend import NightBackend, PublishedRun
from ...night.learning import history
from ...night.linear import KEY
from ...night.nights import BacklogBuild, Night
from ...records import Request
from ...store.queue import outbox, tickets
from ...store.tables import TicketRow
from ...text import one_line
from ...workspace.git.repository import Entry
from ..repos.served import ServedRepo
from .backlog import labelled


class ServiceBackend(NightBackend):
    """Lazy, so that a turn that only starts the next run asks nothing of GitHub."""

    def __init__(self, served: ServedRepo) -> None:
        service, host = served.service, served.service.host_for(served.row)
        self.served = served
        self.repository_id = served.id
        self.store = service.store
        self.host, self.settings = host, host.settings
        self.mirror = served.mirror
        self.linear_key = service.linear_key(served.row) or host.secrets.get(KEY, "")

    @cached_property
    def base(self) -> str:
        self.served.fetch()
        return self.served.base

    @cached_property
    def files(self) -> AgentFiles:
        return self.served.agent_files(self.base)

    @property
    def repo(self) -> Repo | None:
        return self.served.repo

    def queue_answers(self) -> bool:
        return self.served.service.queues.answers()

    def history(self) -> Iterator[tuple[str, str, Iterable[bytes]]]:
        found = self.mirror.entries(self.base, ".tenet").values()
        entries = [entry for entry in found if entry.is_file and history.is_history(entry.path)]
        entries.sort(key=lambda entry: entry.path not in history.FILES)
        for entry, size in zip(entries, self.mirror.sizes(entries), strict=True):
            yield one_line(entry.path), entry.blob, self._lines(entry, size)

    def github_backlog(self, repo: Repo, night: Night) -> Iterator[BacklogBuild]:
        return labelled(self, repo, night)

    def create_run(self, session: Session, request: Request) -> int:
        name = f"night-{request.night_context and request.night_context.night_id}-{request.agent}"
        reply_to = ReplyTarget(name=name, agent=request.agent, issue=request.issue, quiet=True)
        return tickets.add(session, self.repository_id, request, reply_to.model_dump(mode="json"))

    def start_run(self, run_id: int) -> None:
        self.served.service.wake(self.repository_id)

    def ended(self, run_id: int) -> PublishedRun | None:
        with self.store.read() as session:
            ticket = session.get_one(TicketRow, run_id)
            pull = outbox.pull_request_for(session, self.repository_id, ticket)
        if ticket.due_at is not None or (pull and pull.due_at is not None):
            return None
        return PublishedRun(pull.url if pull and pull.url else None)

    def _lines(self, entry: Entry, size: int) -> Iterator[bytes]:
        history.check_size(entry.path, size)
        yield self.mirror.blob(entry.blob)

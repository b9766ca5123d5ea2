"""What the Run and Stop buttons do."""

import uuid

from ..agents.records import Request
from ..errors import TenetError
from ..github.writes.asker import Asker
from ..service import options
from ..service.context import Service
from ..service.runs import stopping
from ..store import browse
from ..store.queue import tickets
from ..store.tables import RepositoryRow, RunRow, TicketRow
from .standing import Standing


def start(service: Service, repository: RepositoryRow, agent: str, who: str) -> int:
    """A second click leads to the run of the first."""
    request = Request(agent=options.agent(agent), sender=who)
    asker = Asker(name=f"request-{uuid.uuid4()}", agent=request.agent)
    with service.store.write() as session:
        newest = browse.newest_run(session, repository.id, request.agent)
        if newest and Standing.of(session, session.get_one(RunRow, newest)).live:
            return newest
        if refusal := stopping.refusal(session, repository.id, request.agent):
            raise TenetError(refusal)
        run_id = tickets.add(session, repository.id, request, asker.model_dump(mode="json"))
    service.wake(repository.id)
    return run_id


def stop(service: Service, run: RunRow, who: str) -> None:
    """Once only: a second stop would leave what was won unconfirmed, and may be a double click."""
    with service.store.write() as session:
        if not session.get_one(TicketRow, run.id).stops:
            stopping.stop(session, run.id, who)
    service.wake(run.repository_id)

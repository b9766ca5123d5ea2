"""One run of a local night, in a process of its own.

python -m tenet.app.cli.night_process PARENT RUN SANDBOXED PUBLISH JSON
"""

import sys

from tenet.errors import TenetError
from tenet.night.guidance import lower_priority
from tenet.records import Request
from tenet.stop import Stop
from tenet.store import runs
from tenet.store.tables import RunRow, StateRow

from ..processes.children import die_with
from .local.context import Local
from .local.runner import LocalRunner
from .night_backend import ENDED
from .terminal import STOPPING, Terminal


def main(parent: int, run_id: int, sandboxed: int, publish: int, as_json: int) -> int:
    die_with(parent)
    lower_priority()
    with (stop := Stop()).listening(*STOPPING):
        local = Local(bool(sandboxed), bool(publish))
        with local.store.read() as session:
            request = Request.model_validate(session.get_one(RunRow, run_id).request)
        terminal = Terminal(bool(as_json), request.agent)
        try:
            _play(local, run_id, request, terminal, stop)
        except TenetError as error:
            terminal.error(str(error))
            with local.store.write() as session:
                runs.abandon(session, run_id, str(error))
            return 1
    return 0


def _play(local: Local, run_id: int, request: Request, terminal: Terminal, stop: Stop) -> None:
    finished = LocalRunner(local, terminal, stop, run_id).run(request)
    terminal.summary(finished.result, finished.pull_request)
    if finished.error:
        raise finished.error
    if url := finished.pull_request:
        with local.store.write() as session:
            StateRow.put(session, local.repository_id, ENDED.format(run_id), {"pull_request": url})


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))

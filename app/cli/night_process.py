"""One run of a local night: `python -m tenet.app.cli.night_process`."""

import sys

from tenet.agents.records import Request
from tenet.errors import TenetError
from tenet.github.writes.asker import Asker
from tenet.local.runner import Local
from tenet.night.deadline import lower_priority
from tenet.stop import Stop
from tenet.store import memos, runs
from tenet.store.tables import RunRow

from ..processes.children import die_with
from .local_run import STOPPING
from .terminal import Terminal


def main(parent: int, run_id: int, sandboxed: int, publish: int, as_json: int) -> int:
    die_with(parent)
    lower_priority()
    with (stop := Stop()).listening(*STOPPING):
        local = Local(bool(sandboxed), bool(publish), run_id)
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
    if request.from_spec:
        finished = local.build(request, False, terminal, stop)
    else:
        finished = local.run(local.files.load(request.agent), request, terminal, stop)
    terminal.summary(finished.result)
    asker = Asker(name=request.agent, agent=request.agent, issue=request.issue)
    if url := local.publish(finished, asker if request.issue else None):
        terminal.say(f"Pull request: {url}")
        with local.store.write() as session:
            memos.put(session, local.repository_id, f"night/ended/{run_id}", {"pull_request": url})


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))

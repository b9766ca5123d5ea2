"""Dollars and turns for a kept gain: Tenet's coder, or a plain loop under the same judge.

    ANTHROPIC_API_KEY=... .venv/bin/python -m bench.cost TASK tenet|plain

The plain loop gets the task, a shell and prompt caching. It has no brief and no review.
"""

import json
import os
import signal
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path
from unittest.mock import patch

from bench.projects import prepare
from tenet.agents.claude import ClaudeCoder
from tenet.agents.coder import Attempt, draft_of
from tenet.agents.deliver import Delivery
from tenet.agents.records import Request
from tenet.local.context import Local
from tenet.local.runner import LocalRunner
from tenet.model.conversation import Conversation
from tenet.model.tools import bash_tool
from tenet.stop import Stop
from tenet.workspace.shell import Shell

IMPORTS = """set -e
python -X importtime -m dotenv --help 2> /tmp/imports > /dev/null
echo "Imported directly by the project, with all that they import (microseconds):"
grep -E '\\| {1,7}[a-z]' /tmp/imports | sort -t'|' -k2 -nr | head -25
echo "METRIC modules=$(wc -l < /tmp/imports)"
"""
TASKS = {
    "coverage": ("cleo", '[eval]\nbuiltin = "test-coverage"\n'),
    "quality": ("schedule", '[eval]\nbuiltin = "code-quality"\n'),
    "imports": (
        "python-dotenv",
        'metric = "modules"\ndirection = "minimize"\n'
        'description = "Make `python -m dotenv --help` import fewer modules."\n'
        '[eval]\nscript = "eval/imports.sh"\n[constraints]\nfiles_in_scope = ["src/**"]\n',
    ),
}
PLAIN = {
    "coverage": "Add tests that raise this project's line and branch coverage. Change only tests.",
    "quality": "Fix findings of ruff and mypy (both in ~/quality/bin), uses of Any, TODOs and "
    "debug prints in the package. Don't suppress findings, change settings or edit tests.",
    "imports": "Make `python -m dotenv --help` import fewer modules. Change only src/.",
}
SYSTEM = (
    "You are a coding agent with a shell in a repository, and no network. Make one change for the "
    "task, and keep the tests passing. You have {} turns. End with a commit message; don't commit."
)


def plain_loop(task):
    def attempt(coder, number, best, brief):
        workspace, deadline = coder.judge.workspace, time.monotonic() + 1800
        turns, view = workspace.agent.max_turns, workspace.view(best.commit)
        with workspace.open(view) as session, closing(Shell(session)) as shell:
            tools = [bash_tool(shell, lambda: deadline - time.monotonic())]
            system = SYSTEM.format(turns)
            talk = Conversation(coder.model, system, PLAIN[task], "Begin.", tools, turns, deadline)
            said = talk.run().text
            shell.close()
            return Attempt(draft_of(coder.judge, session, best), said, turns=talk.turns)

    return attempt


def play(task, folder):
    project, tables = TASKS[task]
    os.chdir(prepare(project, folder))
    for name, text in {
        ".tenet/agents/task.toml": f"[agent]\ntime_budget_seconds = 1800\n{tables}",
        "eval/imports.sh": IMPORTS if task == "imports" else None,
    }.items():
        if text:
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_text(text)
    local, stop, request = Local(), Stop(), Request(agent="task", rounds=1)
    with stop.listening(signal.SIGINT):
        return LocalRunner(local, lambda _: None, stop).run(request).result


def main(task, coder):
    if coder == "plain":
        patch.object(ClaudeCoder, "attempt", plain_loop(task)).start()
        patch.object(Delivery, "_review", lambda *_: None).start()
    with tempfile.TemporaryDirectory() as folder:
        result = play(task, Path(folder))
    print(result.message)
    for round in result.rounds:
        keys = {"verdict", "reason", "before", "after", "turns", "cost_usd"}
        print(json.dumps(round.model_dump(include=keys) | {"with_review_usd": result.cost_usd}))


if __name__ == "__main__":
    if len(sys.argv) != 3 or sys.argv[1] not in TASKS or sys.argv[2] not in ("tenet", "plain"):
        sys.exit(f"{__doc__}\nTasks: {', '.join(TASKS)}")
    main(*sys.argv[1:])

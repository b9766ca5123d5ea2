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
from typing import NamedTuple
from unittest.mock import patch

from tenet.app.cli.local.context import Local
from tenet.app.cli.local.runner import LocalRunner

from bench.projects import prepare
from tenet.model.conversation import Conversation
from tenet.model.tools import bash_tool
from tenet.records import Request
from tenet.run.claude_coder import ClaudeCoder
from tenet.run.coder import capture_candidate
from tenet.run.confirm import Confirmation
from tenet.stop import Stop
from tenet.workspace.sandbox.shell import Shell

IMPORTS = """set -e
python -X importtime {} 2> /tmp/imports > /dev/null
echo "Imported directly by the project, with all that they import (microseconds):"
grep -E '\\| {{1,7}}[a-z]' /tmp/imports | sort -t'|' -k2 -nr | head -25
echo "METRIC modules=$(wc -l < /tmp/imports)"
"""
COVERAGE = "Add tests that raise this project's line and branch coverage. Change only tests."
QUALITY = (
    "Fix findings of ruff and mypy (both in ~/quality/bin), uses of Any, TODOs and debug prints "
    "in the package. Don't suppress findings, change settings or edit tests. Remove a TODO only "
    "by doing what it says."
)


class Task(NamedTuple):
    project: str
    plain: str  # what the plain loop is told
    files: dict[str, str]


def agent(tables):
    return {".tenet/agents/task.toml": f"[agent]\ntime_budget_seconds = 1800\n{tables}"}


def builtin(project, name, plain):
    return Task(project, plain, agent(f'[eval]\nbuiltin = "{name}"\n'))


def imports(project, arguments):
    goal = f"Make `python {arguments}` import fewer modules."
    tables = (
        f'metric = "modules"\ndirection = "minimize"\ndescription = "{goal}"\n'
        '[eval]\nscript = "eval/imports.sh"\n[constraints]\nfiles_in_scope = ["src/**"]\n'
    )
    files = agent(tables) | {"eval/imports.sh": IMPORTS.format(arguments)}
    return Task(project, f"{goal} Change only src/.", files)


TASKS = {
    "coverage": builtin("python-dotenv", "test-coverage", COVERAGE),
    "quality": builtin("cleo", "code-quality", QUALITY),
    "imports": imports("humanize", "-c 'import humanize'"),
    # The brief was tuned on these three, so they prove less.
    "tuned-coverage": builtin("superstruct", "test-coverage", COVERAGE),
    "tuned-quality": builtin("parse", "code-quality", QUALITY),
    "tuned-imports": imports("cleo", "-c 'import cleo.application'"),
}
SYSTEM = (
    "You are a coding agent with a shell in a repository, and no network. Make one change for the "
    "task, and keep the tests passing. You have {} turns. End with a commit message; don't commit."
)


def plain_loop(task):
    def propose(coder, number, best, brief):
        workspace, deadline = coder.workspace, time.monotonic() + 1800
        turns, view = workspace.agent.max_turns, workspace.view(best.commit)
        with workspace.open(view) as session, closing(Shell(session)) as shell:
            tools = [bash_tool(shell, lambda: deadline - time.monotonic())]
            system = SYSTEM.format(turns)
            talk = Conversation(coder.model, system, task.plain, "Begin.", tools, turns, deadline)
            said = talk.run().text
            shell.close()
            candidate = capture_candidate(workspace, session, best.commit)
            return candidate.replace(description=said, turns=talk.turns)

    return propose


def play(task, folder):
    os.chdir(prepare(task.project, folder))
    for name, text in task.files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    local, stop, request = Local(), Stop(), Request(agent="task", rounds=1)
    with stop.listening(signal.SIGINT):
        return LocalRunner(local, lambda _: None, stop).run(request).result


def main(task, coder):
    if coder == "plain":
        patch.object(ClaudeCoder, "propose", plain_loop(task)).start()
        patch.object(Confirmation, "_review", lambda *_: None).start()
    with tempfile.TemporaryDirectory() as folder:
        result = play(task, Path(folder))
    print(result.message)
    for round in result.rounds:
        keys = {"verdict", "reason", "before", "after", "turns", "cost_usd"}
        print(json.dumps(round.model_dump(include=keys) | {"with_review_usd": result.cost_usd}))


if __name__ == "__main__":
    if len(sys.argv) != 3 or sys.argv[1] not in TASKS or sys.argv[2] not in ("tenet", "plain"):
        sys.exit(f"{__doc__}\nTasks: {', '.join(TASKS)}")
    main(TASKS[sys.argv[1]], sys.argv[2])

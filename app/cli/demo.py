"""tenet demo: `tenet run` on a new example repository."""

import os
import shlex
import tempfile
import tomllib
from functools import partial
from pathlib import Path

from rich.console import Console
from rich.markdown import Markdown

from tenet.admin.access import own_command
from tenet.errors import TenetError
from tenet.github.markdown import GAP
from tenet.publish.scorecard import scorecard
from tenet.records import Request, Result, StopReason
from tenet.settings import Settings
from tenet.stop import Stop
from tenet.store import browse
from tenet.text import render, resource
from tenet.workspace.files import remove_tree
from tenet.workspace.git.repository import Repository
from tenet.workspace.sandbox.bubblewrap import check_sandbox

from .local.context import Local
from .local.runner import LocalRunner
from .terminal import Terminal, stopping_signals

CODEMOD = '[coder]\ncommand = "bash tools/codemod.sh"\n'


def run_demo() -> None:
    settings, console = Settings.load(), Console(highlight=False)
    say = partial(console.print, markup=False, soft_wrap=True, end="\n\n")
    check_sandbox(settings.home)
    claude = settings.anthropic_api_key is not None
    project = write_example(settings.home / "demo", claude)
    say(render("demo/start.md", project=project, claude=claude))
    result = _run(local := Local(root=project))
    console.print("", Markdown(scorecard(result).replace(GAP, "")), "")
    say(_ending(local, project, result))
    if result.stop_reason is StopReason.ERROR:
        raise TenetError(result.message)


def _run(local: Local) -> Result:
    with Terminal() as terminal, (stop := Stop()).listening(*stopping_signals()):
        finished = LocalRunner(local, terminal, stop).run(Request(agent="lint"))
    remove_tree(local.mirror.folder)  # no later run would use its caches
    if finished.error:
        raise finished.error
    return finished.result


def _ending(local: Local, project: Path, result: Result) -> str:
    with local.store.read() as session:
        [run_id] = browse.newest_runs(session, [local.repository_id])
    # The run is in SQLite, and these would send the service elsewhere.
    unset = "".join(f"-u {name} " for name in ("DATABASE_URL", "REDIS_URL") if name in os.environ)
    return render(
        "demo/end.md",
        project=project,
        quoted=shlex.quote(str(project)),
        branch=result.branch,
        command=(f"env {unset}" if unset else "") + own_command(local.settings),
        port=os.environ.get("TENET_PORT", "8000"),
        page=f"/local/{local.repository_id}/runs/{run_id}",
    )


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

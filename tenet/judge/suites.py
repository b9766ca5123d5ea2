"""Running a test command so that it gives a result for each test, where its runner can.

The command is not changed. The reporters reach each runner through the environment, so it does
not matter whether npm, make, tox or a shell script stands in between.
"""

import shlex
import shutil
import tempfile
from pathlib import Path

from ..workspace.project import Project
from ..workspace.sandbox.process import Output
from ..workspace.sandbox.session import Session
from .output.reports import Case, read_report

REPORTERS = Path(__file__).with_name("reporters")


def run_suite(
    command: str, session: Session, project: Project, seconds: float
) -> tuple[Output, dict[str, Case]]:
    """A run that was stopped at a limit has no results."""
    name = _copy_reporters(session.folder / "io")
    sandbox = session.sandbox
    folder = f"{sandbox.io}/{name}"
    activate = shlex.join([".", f"{folder}/activate.sh", folder, sandbox.work, sandbox.home])
    output = session.run(f"{activate}; {command}", seconds)
    if output.limit:
        return output, {}
    return output, read_report(output.text, session.left(f"{name}/report.jsonl"))


def _copy_reporters(io: Path) -> str:
    """Into a new folder, where no earlier command can have left a link or a report."""
    folder = Path(tempfile.mkdtemp(prefix="reporters-", dir=io))
    for part in ("node", "python", "bin"):
        (folder / part).mkdir()
    for source in (*REPORTERS.glob("*/*.*js"), *REPORTERS.glob("python/*.py")):
        shutil.copyfile(source, folder / source.relative_to(REPORTERS))
    shutil.copyfile(REPORTERS / "activate.sh", folder / "activate.sh")
    shutil.copyfile(REPORTERS / "bin/node.sh", folder / "bin/node").chmod(0o755)
    return folder.name

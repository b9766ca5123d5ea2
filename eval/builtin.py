"""The base class of built-ins whose eval is a script in the sandbox, and their shared helpers."""

import json
import posixpath
import re
import shlex
import tomllib
from abc import abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, TypeVar

from pydantic import TypeAdapter

from tenet.judge.builtin import Builtin, Proposal
from tenet.judge.diff import Diff, Refusal
from tenet.judge.eval_runner import EvalRunner
from tenet.judge.evals import Eval
from tenet.languages import LANGUAGES
from tenet.languages.suites import REPORTERS
from tenet.text import clip
from tenet.workspace.project import Project
from tenet.workspace.sandbox.base import Sandbox
from tenet.workspace.sandbox.process import Output
from tenet.workspace.sandbox.session import Session

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

PACKAGE = "tenet_eval"  # this folder's name in the sandbox
START = (
    "import sys; sys.path.append(sys.argv[1]); "
    f"from {PACKAGE}.sandbox.script import main; main(*sys.argv[2:])"
)
# Each language's sandbox code, which a script imports as `tenet_<language>`.
LANGUAGE_CODE = {
    f"tenet_{it.name}": it.coverage_script.parent for it in LANGUAGES if it.coverage_script
}
OBSERVATION_FILE, MAX_OBSERVATION_BYTES = "observation.json", 512 * 1024 * 1024
NEWLINE = re.compile(r"\r\n?")

T = TypeVar("T")
Texts = Mapping[str, tuple[str, str]]  # each changed file, before and after


class ScriptBuiltin(Builtin):
    # Isolated and without site-packages, so that none of the project's code loads into the script.
    python_flags: ClassVar[str] = "-ISB"
    # The score's fixed name, for a script with several metrics. By default, the agent's `metric`.
    score_key: ClassVar[str] = ""
    # For a script that only reads the tree, or whose audit would expose a gain by chance.
    single_run: ClassVar[bool] = False

    @abstractmethod
    def job(self, sandbox: Sandbox) -> "DataclassInstance":
        """The script's input. Raises ConfigError if there is nothing to measure."""

    @abstractmethod
    def tools(self) -> list[str]:
        """The commands that install what the script needs."""

    def eval(self, sandbox: Sandbox) -> Eval:
        folder = str(self.agent.eval.builtin).replace("-", "_")
        key = self.score_key or self.agent.agent.metric
        arguments = [folder, key, json.dumps(asdict(self.job(sandbox)))]
        command = shlex.join(["python3", self.python_flags, "-c", START, sandbox.run, *arguments])
        mounts = {PACKAGE: Path(__file__).parent, **LANGUAGE_CODE, **REPORTERS}
        steady = not self.agent.eval.timing
        tools, single = tuple(self.tools()), steady and self.single_run
        return Eval("eval", command, tools=tools, mounts=mounts, steady=steady, single_run=single)


@contextmanager
def run_observer(
    eval_runner: EvalRunner,
    commit: str,
    shape: type[T],
    subject: str,
    budgets: int = 1,
    observer: str = "observe",
) -> Iterator[tuple[T, Session]]:
    """Run the script's function `observer` on a commit.

    Yields its result and the session that holds its files. It may take `budgets` times as long as
    an eval. If it fails, the refusal starts with `subject`.
    """
    workspace = eval_runner.workspace
    arguments = shlex.join([f"{workspace.sandbox.io}/{OBSERVATION_FILE}", observer])
    command = f"{eval_runner.eval.command} {arguments}"
    view = workspace.view(commit, eval_runner.hidden)
    readonly = eval_runner.eval.readonly(eval_runner.files)
    with workspace.open(view, None, eval_runner.eval.mounts, readonly) as session:
        output = session.run(command, budgets * eval_runner.limit)
        if output.failure:
            raise Refusal(f"{subject} {output.failure}", clip(output.text, 3000))
        yield observation(session, output, shape, subject), session


def observation(session: Session, output: Output, shape: type[T], subject: str) -> T:
    """What a script left in its observation file."""
    try:
        observed = json.loads(session.left(OBSERVATION_FILE, MAX_OBSERVATION_BYTES))
        return TypeAdapter(shape).validate_python(observed)
    except ValueError:
        raise Refusal(f"{subject} left no readable result", clip(output.text, 3000)) from None


def not_applicable(project: Project, why_not: str, remedy: str) -> Proposal:
    """Say why a built-in does not apply. A broken manifest is named first, as the likely cause."""
    for name, parse in (("pyproject.toml", tomllib.loads), ("package.json", json.loads)):
        try:
            if project.has(name):
                parse(project.text(name))
        except (ValueError, RecursionError) as error:
            fault = f"{project.path(name)} can't be read: {error}."
            return Proposal(why_not=fault, remedy="Fix it and commit it.")
    return Proposal(why_not=why_not, remedy=remedy)


def changed_texts(diff: Diff, workdir: str = ".") -> Texts:
    """The keys are paths from `workdir`. A file that does not exist has an empty text."""
    texts = {}
    for path in diff.paths:
        old, new = (it.decode("utf-8-sig", "replace") for it in diff.contents(path))
        texts[posixpath.relpath(path, workdir)] = (NEWLINE.sub("\n", old), NEWLINE.sub("\n", new))
    return texts


def all_files(project: Project) -> list[str]:
    return project.matching(re.compile(""))

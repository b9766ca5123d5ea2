"""Putting an agent's workspace and judge together."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial

from ..config.load import require_paths
from ..config.models import Agent
from ..errors import TenetError
from ..judge.builtin import Builtin, builtin_of
from ..judge.eval_runner import EvalRunner
from ..judge.evalfiles import EvalFiles, eval_files
from ..judge.evals import Eval
from ..judge.guards import Guard
from ..judge.judge import Judge
from ..judge.rules import Rules
from ..languages.recipe import AgentRecipe, guard_commands
from ..store.memos import Memos
from ..workspace.contents import ContentStore
from ..workspace.files import scratch
from ..workspace.git.mirror import Mirror
from ..workspace.project import Project
from ..workspace.sandbox.base import Sandbox
from ..workspace.sandbox.cpu import showing_waits
from ..workspace.secrets import Secrets
from ..workspace.views import PinnedFiles
from ..workspace.workspace import Workspace
from .build.builtin import ChecksBuiltin
from .build.placing import suite_of, tree_without, with_checks_in_place
from .context import Host
from .conventions import scope_with_changelog
from .recipe.finding import RecipeFinder
from .recipe.tried import TriedRecipe


@dataclass(frozen=True)
class JudgeInputs:
    """An agent on a base commit, with the eval files of `eval_commit`."""

    agent: Agent
    base: str
    eval_commit: str
    may_change_tests: bool = False  # a person asked for the change or wrote it; a build always may
    recipe: TriedRecipe | None = None  # without one, `open_judge` finds it


def find_recipe(
    inputs: JudgeInputs,
    mirror: Mirror,
    host: Host,
    memos: Memos,
    progress: Callable[[str], None],
    again: bool = False,
) -> TriedRecipe:
    """Steps are tried in the agent's own workspace, so that its judge can reuse the results."""
    toolchain = host.sandbox(mirror, inputs.agent.name).toolchain
    opener = partial(open_guard, inputs, mirror, host, memos, progress)
    return RecipeFinder(inputs.agent, mirror, inputs.base, toolchain, memos, opener).find(again)


@contextmanager
def open_guard(
    inputs: JudgeInputs,
    mirror: Mirror,
    host: Host,
    memos: Memos,
    progress: Callable[[str], None],
    recipe: TriedRecipe,
) -> Iterator[Guard]:
    """A guard with no command yet, in the workspace that the recipe gives."""
    inputs = replace(inputs, recipe=recipe)
    with open_judge(inputs, mirror, host, memos, progress) as (workspace, judge):
        yield Guard("", _guarded(workspace, inputs)[0], judge.rules.files, memos)


@contextmanager
def open_judge(
    inputs: JudgeInputs, mirror: Mirror, host: Host, memos: Memos, progress: Callable[[str], None]
) -> Iterator[tuple[Workspace, Judge]]:
    entries = mirror.entries(inputs.eval_commit)
    require_paths(inputs.agent, entries)
    agent = (inputs.recipe or find_recipe(inputs, mirror, host, memos, progress)).fill(inputs.agent)
    project = Project.of(mirror, entries, agent.workspace.workdir)
    builtin = builtin_of(agent, project)
    agent = builtin.agent if builtin else agent
    files, sandbox = eval_files(agent, project, builtin), host.sandbox(mirror, agent.name)
    main, holdout = _evals(agent, files, project, sandbox, builtin)
    for_setup = host.named(agent, "workspace", agent.workspace.secrets)
    for_coder = {name: host.secrets.get(name, "") for name in agent.coder.secrets}
    secrets = Secrets([*for_setup.values(), *for_coder.values()])
    scope = scope_with_changelog(agent, mirror, inputs.base)
    rules = Rules(agent, scope, files, secrets, inputs.may_change_tests or agent.builds)
    judged_by = with_checks_in_place(mirror, agent, inputs.base, inputs.eval_commit)
    pinned = PinnedFiles(judged_by, files.own, files.hidden)
    tools = tuple(dict.fromkeys([*main.tools, *(holdout.tools if holdout else ())]))
    commands = guard_commands(agent, project)
    recipe = AgentRecipe(agent, files.own, main.runs_programs, main.builds)
    with (
        scratch(mirror.folder / "scratch") as folder,
        _hinting(mirror, sandbox, host, inputs.base),
        showing_waits(progress) as progress,
    ):
        workspace = Workspace(
            mirror, sandbox, agent, recipe, inputs.base, pinned, folder, for_setup, tools, progress
        )
        if isinstance(builtin, ChecksBuiltin) and builtin.codes:
            workspace.without_checks = partial(tree_without, mirror, builtin.codes)
        bare, whole = _guarded(workspace, inputs)
        guard = partial(Guard, files=files, memos=memos, may_change_tests=rules.may_change_tests)
        runner = EvalRunner(workspace, files, main, memos)
        held = EvalRunner(workspace, files, holdout, memos, hidden=True) if holdout else None
        guards = tuple(guard(command, bare) for command in commands)
        final_guards = tuple(guard(command, whole) for command in commands) if whole else ()
        yield workspace, Judge(workspace, rules, runner, held, guards, builtin, final_guards)


@contextmanager
def _hinting(mirror: Mirror, sandbox: Sandbox, host: Host, base: str) -> Iterator[None]:
    """A local failure names missing submodules and LFS files. The service adds that itself."""
    try:
        yield
    except TenetError as error:
        if host.checkout and (notes := ContentStore(mirror, sandbox).notes(base)):
            error.args = ("\n".join([str(error), *notes]),)
        raise


def _guarded(workspace: Workspace, inputs: JudgeInputs) -> tuple[Workspace, Workspace | None]:
    """A build's guards run without its checks, which fail at first, and with them at the end."""
    if not suite_of(inputs.agent).groups:
        return workspace, None
    bare = replace(workspace, pinned=replace(workspace.pinned, commit=inputs.eval_commit))
    return bare, replace(workspace, pinned=PinnedFiles(inputs.base), without_checks=None)


def _evals(
    agent: Agent, files: EvalFiles, project: Project, sandbox: Sandbox, builtin: Builtin | None
) -> tuple[Eval, Eval | None]:
    holdout = Eval.of_script("holdout", files.holdout, project, sandbox) if files.holdout else None
    if builtin:
        return builtin.eval(sandbox), holdout or builtin.holdout(sandbox)
    if files.script:
        return Eval.of_script("eval", files.script, project, sandbox), holdout
    return Eval("eval", agent.eval.command or ""), holdout

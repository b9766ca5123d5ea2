"""Which files make up an eval, and so are kept from the coder.

An eval with a folder of its own is that folder. One that lies among the code has to be told from
the code that it measures, by the files that it names and by what they are called.
"""

import posixpath
import re
from dataclasses import dataclass
from typing import Protocol

from ..config.models import Agent
from ..errors import ConfigError
from ..languages import MANIFEST
from ..languages.scripts import invoked
from ..workspace.files import is_under, parents, paths_under
from ..workspace.project import Project
from .file_kinds import CODE
from .scope import Scope

ALWAYS = (".tenet", ".github")
EVAL_NAME = re.compile(r"(?i)(^|/)[._]?(evals?|evaluation|bench(marks?)?)([-_.][^/]*)?$")
DATA = re.compile(r"(?i)(^|/)((test_?)?data(sets?)?|fixtures?|cases|corpus|golden)/")
TOOLS = re.compile(r"(^|/)(scripts|tools)/")
HELD_NAME = re.compile(r"(?i)hold.?out|held.?out")
# What a shell script sources, perhaps by way of "$(cd ... && pwd)/".
SOURCED = re.compile(r"""(?m)(?:^|[;&|])[ \t]*(?:source|\.)[ \t](?:.{0,200}\)"?/)?([^;&|\n]*)""")
WORD = re.compile(r"[\w./-]+")
# At the root, among the code, only a name tells a helper from what is measured.
HELPER_NAME = re.compile(
    r"(?i)(^|[-_/])(cases|expected|fixtures?|answers|golden|truth|labels|queries|dataset"
    r"|grader|grading|scorer|harness)([-_.][^/]*)?$"
)


@dataclass(frozen=True)
class EvalFiles:
    script: str | None
    data: str | None
    holdout: str | None
    own: tuple[str, ...]  # files and folders of the eval
    hidden: tuple[str, ...]  # those of the holdout
    scripts: tuple[str, ...] = ()  # what the eval and the holdout run

    @property
    def protected(self) -> tuple[str, ...]:
        return (*ALWAYS, *self.own, *self.hidden)


class OwnsFiles(Protocol):
    """A built-in eval, which names its own files."""

    def own(self) -> list[str]: ...

    def hidden(self) -> list[str]: ...


def eval_files(agent: Agent, project: Project, builtin: OwnsFiles | None) -> EvalFiles:
    layout = _Layout(project, Scope(agent))
    script = _existing(agent, layout, "script", agent.eval.script)
    holdout = _existing(agent, layout, "holdout", agent.eval.holdout)
    data = agent.eval.data and layout.locate(agent.eval.data)
    command = agent.eval.command or ""
    scripts = [script] if script else _run_by(command, layout)
    if holdout in scripts:
        raise ConfigError(f"{agent.file}: [eval] holdout is the eval itself. Name a second one.")
    declared = [*scripts, *filter(None, [data, agent.task.spec, agent.context.spec])]
    own = {*declared, *(path for each in scripts for path in _helpers(each, declared, layout))}
    if not agent.builds:
        own |= _other_agents_evals(layout)
    hidden = _only_for(holdout, scripts, declared, command, layout) if holdout else set()
    if builtin:
        own, hidden = {*own, *builtin.own()}, {*hidden, *builtin.hidden()}
    outermost = (path for path in own - {"."} if own.isdisjoint(parents(path)))
    started = (p for s in scripts if s.endswith(".sh") for p in invoked(layout.text(s), project))
    run = (*scripts, *(p for p in started if is_under(p, *own)), *filter(None, [holdout]))
    return EvalFiles(script, data, holdout, tuple(sorted(outermost)), tuple(sorted(hidden)), run)


def unprotected(agent: Agent, project: Project, files: EvalFiles) -> list[str]:
    """Files that the eval script names and the coder may edit, because the scope is everything."""
    layout = _Layout(project, Scope(agent))
    if layout.scope.limited or not files.script or files.script not in files.own:
        return []
    named = layout.named_in(layout.text(files.script))
    return [p for p in named if p in layout.scope and not is_under(p, *files.protected)]


@dataclass(frozen=True)
class _Layout:
    """Where a project has the code that the agent works on."""

    project: Project
    scope: Scope

    def text(self, path: str) -> str:
        return self.project.read(path).decode("utf-8-sig", "replace")

    def under(self, folder: str) -> list[str]:
        return paths_under(self.project.paths, folder or ".")

    def locate(self, path: str) -> str:
        """Resolve a path against the repository's root, or else against the working folder."""
        places = (path, self.project.path(path))
        return next((p for p in places if p in self.project.paths or self.under(p)), path)

    def named_in(self, text: str, folder: str = ".") -> list[str]:
        """The files under a folder that the text names, with or without their extension."""
        names = _file_names(text)
        names |= {f"{name}{end}" for name in names for end in (".py", ".js", ".ts")}
        return [path for path in self.under(folder) if path.rpartition("/")[2] in names]

    def in_scoped_tree(self, path: str) -> bool:
        """Whether the scope spells out the path's topmost folder, or the file itself."""
        return self.scope.points_into(path.partition("/")[0])

    def is_measured(self, path: str) -> bool:
        return self.in_scoped_tree(path) and path in self.scope and not _looks_like_eval(path)

    def is_apart(self, folder: str, declared: list[str]) -> bool:
        """Whether a folder can be protected whole, since it is not where the code is."""
        if folder in ("", self.project.workdir):
            return False
        in_scope, evalish = self.scope.points_into(folder), EVAL_NAME.search(folder)
        if is_under(folder, *ALWAYS) or (evalish and not in_scope):
            return True
        inside = [p for p in self.under(folder) if self._is_code(p, declared)]
        outside = (p for p in self.project.paths if not is_under(p, folder))
        if inside and not any(self._is_code(p, declared) for p in outside):
            return False  # there is no other code
        package = inside and (folder in ("src", "lib", "app") or f"{folder}/__init__.py" in inside)
        return bool(evalish) or not (in_scope or package)

    def _is_code(self, path: str, declared: list[str]) -> bool:
        likely = bool(CODE.search(path)) or self.in_scoped_tree(path)
        return likely and path in self.scope and not is_under(path, *ALWAYS, *declared)


def _existing(agent: Agent, layout: _Layout, key: str, given: str | None) -> str | None:
    path = given and layout.locate(given)
    if path and path not in layout.project.paths:
        raise ConfigError(f"{agent.file}: [eval] {key} {given} does not exist. Add it.")
    return path


def _run_by(command: str, layout: _Layout) -> list[str]:
    """The files that an eval's command runs.

    One that the scope names is code under test, and left out.
    """
    project = layout.project
    run = [path for path in invoked(command, project) if not layout.is_measured(path)]
    run = [path for path in run if not MANIFEST.search(path)]  # those have a rule of their own
    words = map(project.path, WORD.findall(command))
    named = [path for path in words if path in project.paths and _looks_like_eval(path)]
    return list(dict.fromkeys([*run, *named]))


def _helpers(script: str, declared: list[str], layout: _Layout) -> list[str]:
    """The paths that support an eval script: its folder or helpers, its tools and its data."""
    folder = posixpath.dirname(script)
    beside = [folder] if layout.is_apart(folder, declared) else _helpers_beside(script, layout)
    run = invoked(layout.text(script), layout.project) if script.endswith(".sh") else []
    tools = [p for p in run if TOOLS.search(p) or _looks_like_eval(p)]
    return [*beside, *(p for p in tools if not layout.is_measured(p)), *_data(script, layout)]


def _helpers_beside(script: str, layout: _Layout) -> list[str]:
    text = layout.text(script)
    sourced = _file_names(" ".join(line.partition(" #")[0] for line in SOURCED.findall(text)))
    return [
        path
        for path in layout.named_in(text, posixpath.dirname(script))
        if posixpath.basename(path) in sourced
        or EVAL_NAME.search(path)
        or (HELPER_NAME.search(path) and not layout.scope.points_into(path))
    ]


def _data(script: str, layout: _Layout) -> list[str]:
    """The data files that a script names, unless the agent is meant to change them."""
    named = filter(DATA.search, layout.named_in(layout.text(script)))
    return [path for path in named if not (CODE.search(path) or layout.is_measured(path))]


def _other_agents_evals(layout: _Layout) -> set[str]:
    """The usual folders of evals, unless they are this project's own code."""
    usual = filter(layout.under, ("eval", "evals"))
    return {f for f in usual if not layout.scope.points_into(f) and layout.is_apart(f, [])}


def _only_for(
    holdout: str, scripts: list[str], declared: list[str], command: str, layout: _Layout
) -> set[str]:
    """The holdout, and the files that it uses and the visible eval does not."""
    folder, text = posixpath.dirname(holdout), layout.text(holdout)
    if HELD_NAME.search(folder) and not any(is_under(path, folder) for path in declared):
        return {folder}
    nearby = [*layout.named_in(text), *layout.under(folder)]
    by_name = [path for path in nearby if HELD_NAME.search(path.removeprefix(folder))]
    beside = layout.named_in(text, folder)
    if not layout.is_apart(folder, [*declared, holdout]):  # these may be the code under test
        beside = [p for p in beside if not (CODE.search(p) or layout.in_scoped_tree(p))]
    helpers = [p for script in scripts for p in layout.named_in(layout.text(script), folder)]
    sources = map(layout.text, filter(CODE.search, [*scripts, *helpers]))
    visible = layout.named_in("\n".join([*declared, *sources, command]))
    return {holdout} | {*by_name, *beside, *_data(holdout, layout)}.difference(visible)


def _file_names(text: str) -> set[str]:
    return {posixpath.basename(word) for word in WORD.findall(text)}


def _looks_like_eval(path: str) -> bool:
    return bool(EVAL_NAME.search(path) or EVAL_NAME.search(posixpath.dirname(path)))

"""What code-quality measures, and what it refuses."""

import posixpath
from dataclasses import replace
from functools import cached_property, partial
from typing import Annotated

from pydantic import BeforeValidator

from tenet.config.models import Lines, RepoPath, Table, listed
from tenet.errors import ConfigError
from tenet.judge.builtin import Proposal, Setting
from tenet.judge.diff import Diff
from tenet.judge.eval_runner import EvalRunner
from tenet.judge.evals import Eval
from tenet.workspace.git.repository import nul_split
from tenet.workspace.project import Project
from tenet.workspace.sandbox.base import Sandbox

from ..builtin import OBSERVATION_FILE, ScriptBuiltin, all_files, changed_texts
from ..commands.programs import programs_of
from . import install, suppression
from .audit import audit
from .languages import LINTED, LintedLanguage
from .runs import QualityEval
from .sandbox.report import QualityJob
from .sandbox.sources import TEST, sources
from .surface import UnchangedFiles

PURPOSE = "@purpose"
SAMPLED = 12  # files that are read to see whether the project uses headers
MOST_ROOTS = 8
NO_SOURCE = (
    "There is no Python, JavaScript, TypeScript, Go or Rust source outside tests and examples."
)
REMEDY = "Commit the code, or name its folders in [eval] paths of .tenet/agents/{}.toml."
TESTS = ["!**/{test,tests,__tests__}/**", "!**/{test_*,*_test,conftest}.py", "!**/*.{test,spec}.*"]


class QualityOptions(Table):
    paths: Annotated[tuple[RepoPath, ...], BeforeValidator(listed)] = (".",)
    exclude: Lines = ()
    header: str = ""


class Quality(ScriptBuiltin):
    Options = QualityOptions
    score_key = "quality_score"
    single_run = True

    @classmethod
    def propose(cls, project: Project) -> Proposal:
        if not (found := sources(all_files(project), ["."])):
            return Proposal(why_not=NO_SOURCE, remedy=REMEDY.format("code-quality"))
        roots = sorted({name.partition("/")[0] for name in found})
        roots = roots if len(roots) <= MOST_ROOTS else ["."]
        options = {"paths": Setting([*roots], "What is measured, except tests and vendored code.")}
        sample = found[:: len(found) // SAMPLED + 1]
        if 2 * sum(PURPOSE in project.text(name)[:1000] for name in sample) >= len(sample):
            options["header"] = Setting(PURPOSE, "Every file starts with this and a sentence.")
        scope = Setting([*_scope(project, roots)], "What the agent may change.")
        return Proposal(options, {"files_in_scope": scope})

    def job(self, sandbox: Sandbox) -> QualityJob:
        return QualityJob(
            **self._options.model_dump(),
            languages=[language.name for language in self._languages],
            linter=install.own_linter(self.project),
            program=self._is_program,
            mypy=install.mypy_settings(self.project),
            golangci=bool(install.golangci_config(self.project)),
            clippy=install.clippy_flags(self.agent.constraints.guards or ()),
            report=f"{sandbox.io}/{OBSERVATION_FILE}",
        )

    def eval(self, sandbox: Sandbox) -> Eval:
        return replace(QualityEval(**vars(super().eval(sandbox))), beside_guards=True)

    def tools(self) -> list[str]:
        return [line for language in self._languages for line in language.tools(self.project)]

    def admit(self, diff: Diff) -> None:
        suppression.refuse_silencing(diff)

    def audit(self, eval_runner: EvalRunner, diff: Diff) -> None:
        before, after = (QualityEval.detail_of(eval_runner, it) for it in (diff.old, diff.new))
        project = eval_runner.workspace.project(eval_runner.workspace.view(diff.new))
        others = UnchangedFiles(project.text, partial(_containing, diff, project.workdir))
        audit(before, after, changed_texts(diff, project.workdir), others)

    @cached_property
    def _options(self) -> QualityOptions:
        return QualityOptions.model_validate(self.agent.eval.options)

    @cached_property
    def _sources(self) -> list[str]:
        names, options = all_files(self.project), self._options
        for path in options.paths:
            if not sources(names, [path]):
                where = NO_SOURCE if path == "." else f"[eval] paths: {path} holds no source file."
                raise ConfigError(f"{self.agent.file}: {where} {REMEDY.format(self.agent.name)}")
        return sources(names, options.paths, options.exclude)

    @cached_property
    def _languages(self) -> list[LintedLanguage]:
        used = [it for it in LINTED if any(name.endswith(it.suffixes) for name in self._sources)]
        names = {"", *map(posixpath.basename, all_files(self.project))}
        return [it for it in used if it.manifest in names] or used

    @property
    def _is_program(self) -> bool:
        computed = "console_scripts" in self.project.text("setup.py")
        runnable = any(name.endswith("__main__.py") for name in self._sources)
        return bool(programs_of(self.project)) or computed or runnable


def _containing(diff: Diff, workdir: str, word: str) -> list[str]:
    found = diff.mirror.git("grep", "-lzwF", "-e", word, diff.new, "--", "*.py", ok=(0, 1))
    return [posixpath.relpath(name.partition(":")[2], workdir) for name in nul_split(found)]


def _scope(project: Project, roots: list[str]) -> list[str]:
    folders = [f"./{root}" if root.startswith("!") else root for root in roots]
    tests = filter(TEST.search, all_files(project))
    inside = [name for name in tests if roots == ["."] or name.partition("/")[0] in roots]
    go_tests = ["!**/*_test.go"] if any(name.endswith("_test.go") for name in inside) else []
    return folders + TESTS + go_tests if inside else folders

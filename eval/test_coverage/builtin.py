"""Where test-coverage may write, and what it refuses."""

import posixpath
import re
from functools import cached_property

from tenet.errors import ConfigError
from tenet.judge.builtin import Proposal, Setting
from tenet.judge.diff import Diff, Refusal
from tenet.judge.eval_runner import EvalRunner
from tenet.judge.evals import Eval
from tenet.languages.rust.sandbox.inline_tests import without_inline_tests
from tenet.text import listing
from tenet.workspace.project import Project
from tenet.workspace.sandbox.base import Sandbox

from ..builtin import ScriptBuiltin, all_files, changed_texts, not_applicable
from ..sandbox.paths import RUST, TEST_MODULE
from .audit import audit, audit_whole_run
from .change import CoverageChange
from .plan import CoverageOptions, CoveragePlan
from .runs import CoverageEval
from .sandbox.suite import CoverageJob

NO_RUNNER = (
    "No Python, Go or Rust project, and no test script that runs jest, vitest, mocha or node:test."
)
REMEDY = (
    "Add such a script, or set [eval] command to one that writes an LCOV or Cobertura file, "
    "and report to that file."
)
TEST_FOLDER = re.compile(r"(^|.*?/)([Tt]ests?|specs?|testing|[^/]*\.Tests)/")
BESIDE_SOURCE = re.compile(rf"{TEST_MODULE.pattern}|_test\.go$")
SETTINGS = re.compile(
    r"(^|/)(\.(coveragerc|nycrc|c8rc)[^/]*|(jest|vitest|vite|nyc)\.(config|workspace)\.[^/]*"
    r"|\.?pytest\.(ini|toml)|tox\.ini|setup\.cfg|(site|user)customize\.py)$"
)
EXCLUDES = re.compile(
    r"(?i)pragma:?\s*no\s*(cover|branch)|\b(istanbul|[cv]8)\s+ignore|node:coverage|LCOV_EXCL"
    r"|\bcoverage\(off\)|\bno_coverage\b|tarpaulin_include"
)
# A test that inspects source code would fail on every mutant without checking behaviour.
INSPECTS = re.compile(
    r"\bgetsource(lines)?\b|\bco_(code|consts)\b|include_\w+!\(.*\.rs\b|go:embed .*\.go\b"
)
TAMPERS = re.compile(
    r"(?m)^\s*(import|from)\s+coverage\b|\b(sys|threading)\.settrace\b|\b__(VITEST_)?(?i:coverage)__"
    r"|\bCOVERAGE_(PROCESS|FILE|RCFILE)|\bNODE_V8_COVERAGE\b|\bLLVM_PROFILE_FILE|__llvm_prof|\.profraw"
    r"|\bGOCOVERDIR|runtime/coverage|test\.(coverprofile|gocoverdir)|\b[gG]oCover_|\bRegisterCover\b"
)


class Coverage(ScriptBuiltin):
    Options = CoverageOptions
    score_key = "coverage_percent"
    single_run = True
    python_flags = "-IB"  # the script looks for pytest's plugins in the project's site-packages

    @classmethod
    def propose(cls, project: Project) -> Proposal:
        plan = CoveragePlan(project, CoverageOptions())
        if not plan.suites:
            return not_applicable(project, NO_RUNNER, REMEDY)
        scope = Setting([*_scope(plan)], "Where tests may be written. Source may never be changed.")
        return Proposal(constraints={"files_in_scope": scope})

    @cached_property
    def plan(self) -> CoveragePlan:
        options = CoverageOptions.model_validate(self.agent.eval.options)
        return CoveragePlan(self.project, options, self.agent.constraints.guards or ())

    def job(self, sandbox: Sandbox) -> CoverageJob:
        if not self.plan.suites:
            refused = not_applicable(self.project, NO_RUNNER, REMEDY)
            raise ConfigError(f"{self.agent.file}: {refused.why_not} {refused.remedy}")
        return self.plan.job(sandbox)

    def eval(self, sandbox: Sandbox) -> Eval:
        script, suites = super().eval(sandbox), self.plan.suites
        return CoverageEval(
            script.name,
            script.command,
            tools=script.tools,
            mounts=script.mounts,
            steady=script.steady,
            single_run=script.single_run,
            extendable=all(suite.language.adds_to_coverage for suite in suites),
            suites=tuple(suite.before + suite.command for suite in suites),
        )

    def tools(self) -> list[str]:
        return [tool for suite in self.plan.suites for tool in suite.language.coverage_tools(suite)]

    def admit(self, diff: Diff) -> None:
        added = {posixpath.relpath(p, self.project.workdir): t for p, t in diff.added.items()}
        texts = changed_texts(diff, self.project.workdir)
        others = [
            p for p in added if not (self.plan.is_test(p) or _only_inline_tests(p, *texts[p]))
        ]
        faults = {
            "excludes code from coverage": [p for p in others if EXCLUDES.search(added[p])],
            "changes how tests are run or measured": list(filter(SETTINGS.search, added)),
            "changes source, where only tests may change": others,
            "reaches into the coverage tool": [p for p in added if TAMPERS.search(added[p])],
            "reads the source's text": [p for p in added if INSPECTS.search(added[p])],
        }
        for fault, paths in faults.items():
            if paths:
                raise Refusal(f"{fault}: {listing(paths)}")

    def audit(self, eval_runner: EvalRunner, diff: Diff) -> None:
        audit(CoverageChange(eval_runner, self.plan, diff))

    def audit_whole_run(self, eval_runner: EvalRunner, diff: Diff) -> None:
        audit_whole_run(CoverageChange(eval_runner, self.plan, diff))


def _only_inline_tests(path: str, old: str, new: str) -> bool:
    """Whether a change to a Rust source file leaves all but its test code as it was."""
    same_source = path.endswith(RUST) and without_inline_tests(old) == without_inline_tests(new)
    return same_source and bool(new) and old != new


def _scope(plan: CoveragePlan) -> list[str]:
    """The test folders, and test files beside the source if the project keeps tests there."""
    tests = [path for path in all_files(plan.project) if plan.is_test(path)]
    folders = {found[0] for path in tests if (found := TEST_FOLDER.match(path))}
    loose = [path for path in tests if not TEST_FOLDER.match(path)]
    beside = [p for suite in plan.suites for p in suite.language.test_globs]
    named = [path for path in loose if re.search(r"(^|/)tests?\.\w+$", path)]
    wanted = beside if not folders or any(map(BESIDE_SOURCE.search, loose)) else []
    patterns = [f"{folder}**" for folder in sorted(folders or {"tests/"})]
    own = ["**/*.rs"] if any(suite.language.has_inline_tests for suite in plan.suites) else []
    return list(dict.fromkeys([*patterns, *wanted, *named, *own]))

"""Taking a guard such as `eslint . && vitest run` apart, so that a red step hides no later one."""

import re
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from ..languages.ci.roles import program_role
from ..languages.ci.steps import Role
from ..languages.scripts import MOST_NESTED, RULE, expanded, invoked, scripts_of
from ..workspace.project import Project
from ..workspace.sandbox.process import Output
from .file_kinds import RUNNER_FILE, TEST_FILE
from .findings import CheckerFinding, FindingReader

CHECKER = re.compile(
    r"lint|fmt\b|format|type-?check|\b(?:ruff|flake8|pyflakes|py(?:code|doc)style|black|isort|mypy"
    r"|pyright|pyrefly|ty check|pre-commit|prettier|biome|xo|standard|tsc|vet|staticcheck|clippy"
    r"|cargo check|shellcheck|codespell)\b"
)
TEST_RUNNER = re.compile(
    r"(?<![\w.-])(?:py\.?test|unittest|doctest|nose2|jest|vitest|mocha|ava|tape?|uvu|jasmine|karma"
    r"|nextest|gotestsum|rspec|--test|(?:go|cargo(?: \+\S+)?|bun|deno|hatch|\w+\.py) test"
    r"|[tn]ox(?!.*(?:lint|typ|style|format)))(?![\w.-])"
)
QUOTED = re.compile(r""""(?:\\.|[^"\\])*"|'[^']*'|\\.""")
NOT_A_CHAIN = re.compile(r"[;\n(){}`#]|\|\||(?<![&>])&(?![&>])")
SETS_STATE = re.compile(r"(?:cd|export|source|set|unset|\.)\s|\w+=\S*$")
SCRIPT_CALL = re.compile(
    r"(?:npm|pnpm|yarn|bun run)(?: (?:-s|--silent|run|run-script))* ([\w:.-]+)(?: --(?= ))?( .*)?"
)
SCRIPT_LIST = re.compile(r"(?:run-[sp]|npm-run-all)((?: \w[\w:.-]*)+)")
MAKE_CALL = re.compile(r"make(?: -s)? ([\w./-]+)")
SCRIPT_PATH = 'export PATH="$PWD/node_modules/.bin:$TENET_ROOT/node_modules/.bin:$PATH"'
CANNOT_RUN = 126  # from here on, a status means not executable, not found or killed


@dataclass(frozen=True)
class GuardStep:
    line: str
    project: Project  # at the folder that the line runs in
    before: tuple[str, ...] = ()  # such as `cd web`

    @property
    def command(self) -> str:
        return " && ".join([*self.before, self.line])

    @cached_property
    def runs_tests(self) -> bool:
        """Whether it is known to. A project's own script may be neither this nor a checker."""
        shell = [self.project.read(p).decode(errors="replace") for p in self._files if ".sh" in p]
        named = any(map(TEST_RUNNER.search, [self._script, *shell]))
        return named or any(map(TEST_FILE.search, self._files))

    @property
    def is_checker(self) -> bool:
        """Whether it is known as a linter, a format check or a type checker."""
        known = CHECKER.search(self.line) or program_role(self.line) is Role.CHECK
        return not self.runs_tests and bool(known)

    def findings(self, output: Output, root: str) -> list[CheckerFinding]:
        """What a failed run found. Nothing if it failed for another reason."""
        if self.runs_tests or not output.status or not 0 < output.status < CANNOT_RUN:
            return []
        found = FindingReader(self.project, root).read(output.text, self._script)
        of_code = [each for each in found if each.path not in self._files]
        if output.status > 1:  # which is how most tools refuse their settings
            of_code = [each for each in of_code if not RUNNER_FILE.search(each.path)]
        return found if any(self.is_checker or each.has_line for each in of_code) else []

    def split(self, depth: int = MOST_NESTED) -> list["GuardStep"]:
        """Its steps, through `&&`, package.json scripts and make recipes."""
        steps, project, before = list[GuardStep](), self.project, self.before
        for line in _chain(self.line):
            if SETS_STATE.match(line) and line != self.line:
                before = (*before, line)
                project = project.at(line[3:].strip(" '\"")) if line.startswith("cd ") else project
            else:
                step = GuardStep(line, project, before)
                called = step._called() if depth else []
                steps += [each for inner in called for each in inner.split(depth - 1)] or [step]
        return steps or [self]

    def _called(self) -> list["GuardStep"]:
        if lines := _package_scripts(self.line, self.project):
            before = (
                self.before if self.before[-1:] == (SCRIPT_PATH,) else (*self.before, SCRIPT_PATH)
            )
            return [GuardStep(line, self.project, before) for line in lines]
        return [GuardStep(x, self.project, self.before) for x in _recipe(self.line, self.project)]

    @cached_property
    def _script(self) -> str:
        return expanded(self.line, self.project)

    @cached_property
    def _files(self) -> list[str]:
        return invoked(self.line, self.project)


def _chain(line: str) -> list[str]:
    """The commands between `&&`. A line with any other flow of control stays whole."""
    masked = QUOTED.sub(lambda quoted: "_" * len(quoted[0]), line)
    if NOT_A_CHAIN.search(masked):
        return [line]
    cuts = [-2, *(found.start() for found in re.finditer("&&", masked)), len(line)]
    return [line[start + 2 : end].strip() for start, end in pairwise(cuts)]


def _package_scripts(line: str, project: Project) -> list[str]:
    if listed := SCRIPT_LIST.fullmatch(line):
        return [f"npm run {name}" for name in listed[1].split()]
    if not (call := SCRIPT_CALL.fullmatch(line)) or call[1] not in (scripts := scripts_of(project)):
        return []
    name, arguments = call[1], call[2] or ""
    lines = [scripts.get(f"pre{name}"), scripts[name] + arguments, scripts.get(f"post{name}")]
    return [] if "$npm_" in scripts[name] else list(filter(None, lines))


def _recipe(line: str, project: Project) -> list[str]:
    """A target's prerequisites and commands, unless only make can tell what they mean."""
    call, makefile = MAKE_CALL.fullmatch(line), project.text("Makefile")
    rules = [rule for rule in RULE.findall(makefile) if call and rule[0] == call[1]]
    if len(rules) != 1:
        return []
    needs, recipe = rules[0][1].partition("#")[0], rules[0][2]
    if "$" in needs or (recipe and re.search(r"\$|\\\n|\t@?[-#]", recipe)):
        return []
    if recipe and re.search(r"(?m)^(export|include|SHELL|\.ONESHELL)\b", makefile):
        return []
    commands = [each.strip().lstrip("@") for each in recipe.splitlines() if each.strip()]
    return [*(f"make {need}" for need in needs.split()), *commands]

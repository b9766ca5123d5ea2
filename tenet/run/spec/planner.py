"""From a spec to an agent file with its checks, within the run that will build it."""

import json
import posixpath
import re
from dataclasses import dataclass

from ...config.load import AGENTS, DEFAULTS, AgentFiles, Loaded
from ...config.models import Agent
from ...errors import ConfigError, TenetError
from ...judge.guards import GuardBroken
from ...judge.judge import Judge
from ...languages.ci.steps import Role
from ...records import Result, StopReason
from ...stop import Stop
from ...store.memos import Memos
from ...text import render
from ...workspace.files import digest
from ...workspace.installs import SetupFailed
from ...workspace.sandbox.session import ServiceFailed
from ...workspace.tools.provide import ToolUnavailable
from ..agent_planner import LEAST_ROUNDS, AgentPlanner, WrittenAgent
from ..assemble import JudgeInputs, open_judge
from ..build.groups import SOURCES, Group, GroupCode
from ..context import Listener, Progress
from ..model_recipe import ModelRecipe
from ..recipe.tried import NO_RECIPE, TriedRecipe, is_set
from ..recipe.writing import toml_tables
from .limits import out_of_reach
from .writer import WrittenChecks, write

LONGEST_SPEC = 60_000  # characters, which is what a brief holds
SPARE_ROUNDS = 3
ABOUT_TESTS = re.compile(r"(?i)\b(py)?test(s\b|\b|_)|\bsuite\b")


class Untestable(TenetError):
    """The project does not install, or its tests don't run."""


class PlannedChecks(WrittenChecks):
    recipe: TriedRecipe = NO_RECIPE  # the model's, where the project's tests did not run without it


@dataclass(frozen=True)
class SpecPlanner(AgentPlanner):
    metric, unfinished = "checks", "The checks were not finished."

    def _prepare(self, listener: Listener, stop: Stop) -> WrittenAgent | Result:
        written = self._written(listener, stop)
        if written.questions:
            return self.end(
                StopReason.GAVE_UP, "The spec is too vague to check.", written.questions
            )
        if written.declined:
            return self.end(StopReason.GAVE_UP, written.declined)
        files = self._files(written)
        recipe = written.recipe
        proposed = render("messages/build_recipe.md", recipe=recipe) if recipe.note else ""
        return WrittenAgent(files, self._load(files), tuple(proposed.splitlines()))

    def _written(self, listener: Listener, stop: Stop) -> PlannedChecks:
        """The checks are saved, so that a crash or a repeated request does not pay again."""
        spec, memos = self.request.spec, Memos(self.log.lease)
        if len(spec) > LONGEST_SPEC:
            raise ConfigError(f"The spec is over the limit of {LONGEST_SPEC} characters. Split it.")
        # Checks that an outsider's text shaped must not be reused by a run whose CI is not held.
        trust = ["outsider"] if self.request.steer.outsider else []
        facts = digest("checks", self.request.agent, spec, self.base, self.defaults.hex(), *trust)
        key = f"checks/{facts}"
        if saved := memos.durable.get(key):
            return PlannedChecks.model_validate(saved)
        try:
            written = self._write(NO_RECIPE, listener, stop)
        except Untestable as error:
            written = self._write(self._ask_for_recipe(error, listener, stop), listener, stop)
        if written.turns:
            memos.durable.put(key, written.model_dump(mode="json"))
        return written

    def _write(self, recipe: TriedRecipe, listener: Listener, stop: Stop) -> PlannedChecks:
        """`recipe` is the model's, if it was asked for one."""
        agent, spec = self._agent(recipe), self.request.spec
        model = self._writer(agent)
        inputs, memos = JudgeInputs(agent, self.base, self.base), Memos(self.log.lease)
        with (
            stop.allowed(),
            open_judge(
                inputs, self.mirror, self.host, memos, lambda text: listener(Progress(text))
            ) as (workspace, judge),
        ):
            if why := out_of_reach(spec, judge.rules, self.mirror.entries(self.base)):
                return PlannedChecks(declined=why)
            _require_testable(judge, self.base, spec)
            listener(Progress("Writing the checks"))
            written = write(workspace, judge, model, spec, self.request.context)
        return PlannedChecks(**dict(written), recipe=recipe)

    def _ask_for_recipe(self, error: Untestable, listener: Listener, stop: Stop) -> TriedRecipe:
        """What the user set is never replaced, so with both keys set there is nothing to ask."""
        agent = self._agent(NO_RECIPE)
        if is_set(agent, Role.SETUP) and is_set(agent, Role.TEST):
            raise error
        asker = ModelRecipe(
            self.mirror,
            self.host,
            self._ledger(agent),
            self.base,
            lambda text: listener(Progress(text)),
            self.model,
            self.guidance.batcher,
        )
        with stop.allowed():
            recipe = asker.complete(agent)
        if not recipe.by_model:
            raise Untestable(f"{error}\n{recipe.note}")
        return recipe.replace(env=recipe.env | agent.workspace.env)

    def _agent(self, recipe: TriedRecipe) -> Agent:
        return self._load(self._files(PlannedChecks(recipe=recipe))).agent

    def _files(self, written: PlannedChecks) -> dict[str, str]:
        name = self.request.agent
        codes = written.codes
        groups = [_with_source(name, number, code) for number, code in enumerate(codes, 1)]
        agent_file = render(
            "messages/build_agent.toml",
            name=name,
            rounds=max(LEAST_ROUNDS, sum(not group.held_out for group in groups) + SPARE_ROUNDS),
            kind=written.kind,
            run=written.run,
            groups=groups,
            lines=[_quoted(line)[1:-1] for line in self.request.spec.split("\n")],
            quoted=_quoted,
            recipe=toml_tables(written.recipe),
        )
        stored = list(zip(groups, codes, strict=True))
        sources = {group.stored_at: code.text for group, code in stored}
        sources |= {group.original: code.original or "" for group, code in stored if group.original}
        return sources | {f"{AGENTS}/{name}.toml": f"{agent_file}\n"}

    def _load(self, files: dict[str, str]) -> Loaded:
        path = f"{AGENTS}/{self.request.agent}.toml"
        found = AgentFiles({DEFAULTS: self.defaults, path: files[path].encode()})
        return found.load(self.request.agent)


def _require_testable(judge: Judge, base: str, spec: str) -> None:
    """No checks are written for a project that can't be tested, unless that may be the task."""
    try:
        judge.workspace.installs(judge.workspace.view(base))
        judge.guard(base)
        for guard in () if ABOUT_TESTS.search(spec) else judge.guards:
            guard.require_working_suite()
    except (GuardBroken, SetupFailed, ServiceFailed, ToolUnavailable) as error:
        raise Untestable(str(error)) from None


def slug(text: str) -> str:
    return re.sub(r"[\W_]+", "-", text.lower())[:50].strip("-")


def _with_source(agent: str, number: int, code: GroupCode) -> Group:
    """Add the paths where the group is stored, under names that test runners ignore."""
    group = code.group
    name = f"{number}-{'held-out' if group.held_out else slug(group.name)}"
    stem, suffix = f"{SOURCES}/{agent}/{name}", posixpath.splitext(group.file or "a.sh")[1]
    original = None if code.original is None else f"{stem}.original{suffix}"
    return group.model_copy(update={"source": f"{stem}.check{suffix}", "original": original})


def _quoted(text: str) -> str:
    """A TOML string, which is a JSON string but for DEL."""
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")

"""What a built-in eval gives the judge, beyond a score."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib import import_module
from typing import TYPE_CHECKING, ClassVar

from pydantic import BaseModel, JsonValue, ValidationError

from ..config.load import BUILTINS
from ..config.models import Agent, Constraints, Table
from ..errors import ConfigError
from ..records import Result
from ..text import did_you_mean
from ..workspace.project import Project
from ..workspace.sandbox.base import Sandbox
from .diff import Diff

if TYPE_CHECKING:
    from .eval_runner import EvalRunner
    from .evals import Eval


@dataclass(frozen=True)
class Setting:
    """A value in an agent file, with the short comment that goes above it."""

    value: JsonValue
    comment: str = ""


@dataclass(frozen=True)
class Proposal:
    """The agent file that suits a project, or why none does. Paths start at the working folder."""

    options: Mapping[str, Setting] = field(default_factory=dict)  # under [eval]
    constraints: Mapping[str, Setting] = field(default_factory=dict)  # files_in_scope, guards ...
    why_not: str = ""  # a sentence; empty if it applies
    remedy: str = ""  # a sentence: how to make it apply

    @property
    def applies(self) -> bool:
        return not self.why_not


@dataclass(frozen=True)
class Builtin(ABC):
    """Runs outside the sandbox, so it reads a project's files and never runs them."""

    Options: ClassVar[type[BaseModel]] = Table  # its own keys under [eval]

    agent: Agent
    project: Project

    @classmethod
    def propose(cls, project: Project) -> Proposal:
        """What `tenet init` writes. It also completes a file that has no options or no scope."""
        return Proposal()

    @abstractmethod
    def eval(self, sandbox: Sandbox) -> "Eval": ...

    def holdout(self, sandbox: Sandbox) -> "Eval | None":
        return None

    def own(self) -> list[str]:
        """The repository's paths that belong to the eval, which no coder may change."""
        return []

    def hidden(self) -> list[str]:
        """Paths that only the holdout sees."""
        return []

    def admit(self, diff: Diff) -> None:  # noqa: B027
        """Raise Refusal for a cheat that the diff alone shows."""

    def audit(self, eval_runner: "EvalRunner", diff: Diff) -> None:  # noqa: B027
        """Raise Refusal for a gain that doesn't count. Called once the score is better."""

    def audit_whole_run(self, eval_runner: "EvalRunner", diff: Diff) -> None:  # noqa: B027
        """Raise Refusal for what `audit` could not see in rounds that ran only their new tests."""

    def briefing(self, eval_runner: "EvalRunner", commit: str) -> str:
        """What the coder should know about the commit that a round starts from."""
        return ""

    def conclude(
        self, eval_runner: "EvalRunner", holdout: "EvalRunner | None", result: Result
    ) -> Result:
        """Add evidence to a gain that was just confirmed. Raises Refusal to withhold it."""
        return result


def kind_of(builtin: str) -> type[Builtin]:
    module, _, name = BUILTINS[builtin].partition(":")
    kind: type[Builtin] = getattr(import_module(module), name)
    return kind


def builtin_of(agent: Agent, project: Project) -> Builtin | None:
    """The agent's built-in eval, if it has one. Its `agent` has the default options filled in."""
    if not agent.eval.builtin:
        return None
    kind = kind_of(agent.eval.builtin)
    agent = _completed(agent, kind.propose(project))
    _check_options(agent, kind.Options)
    return kind(agent, project)


def _check_options(agent: Agent, options: type[BaseModel]) -> None:
    known = list(options.model_fields)
    if unknown := [key for key in agent.eval.options if key not in known]:
        raise ConfigError(
            f"{agent.file}: [eval] {unknown[0]} is not an option of {agent.eval.builtin}."
            f"{did_you_mean(unknown[0], known)} Its options: {', '.join(known) or 'none'}."
        )
    try:
        options.model_validate(agent.eval.options)
    except ValidationError as error:
        fault = error.errors()[0]
        place = ".".join(map(str, fault["loc"]))
        raise ConfigError(f"{agent.file}: [eval] {place}: {fault['msg']}.") from None


def _completed(agent: Agent, proposal: Proposal) -> Agent:
    """Fill in the proposal's defaults.

    If the user set any option, none is added, as they may clash.
    """
    options = agent.eval.options or {key: it.value for key, it in proposal.options.items()}
    given = {k: v for k, v in agent.constraints if v != Constraints.model_fields[k].default}
    scoped = given.keys() & {"files_in_scope", "scope_files"}
    limits = {} if scoped else {key: it.value for key, it in proposal.constraints.items()}
    return agent.model_copy(
        update={
            "eval": agent.eval.model_copy(update={"options": options}),
            "constraints": Constraints.model_validate(limits | given),
        }
    )

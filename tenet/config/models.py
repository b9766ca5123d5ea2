"""The tables of an agent file."""

import posixpath
import re
from enum import StrEnum
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    JsonValue,
    model_validator,
)

from .amounts import MAX_ROUNDS, parse_dollars

DEFAULT_MODEL = "claude-sonnet-5-6"
MIN_GAIN = re.compile(r"(\d+\.?\d*|\.\d+)(e-?\d+)?\s*%?")


def _lower(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def listed(value: Any) -> Any:
    return [value] if isinstance(value, str) and value.strip() else value or []


def _inside(path: str) -> str:
    clean = posixpath.normpath(path.replace("\\", "/"))
    if clean.startswith("/") or clean.split("/")[0] == "..":
        raise ValueError(f"{path!r} is outside this repository; give a path from its root")
    return clean


def _gain(value: Any) -> str:
    if not MIN_GAIN.fullmatch(text := str(value).strip()):
        raise ValueError('should be a number such as 0.01, or a share such as "2%"')
    return text


def _variable(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
        raise ValueError(f"{name!r} is not the name of an environment variable")
    return name


def _dollars(value: Any) -> Any:
    return value if type(value) in (int, float) else parse_dollars(value)


def _spelled(value: Any) -> Any:
    return str(value).lower() if isinstance(value, int | float) else value


Lowered = BeforeValidator(_lower)
Text = Annotated[str, Field(min_length=1, pattern=r"^[^\x00]*$")]
Lines = Annotated[tuple[Text, ...], BeforeValidator(listed)]
RepoPath = Annotated[Text, AfterValidator(_inside)]
Variable = Annotated[str, AfterValidator(_variable)]
Variables = Annotated[tuple[Variable, ...], BeforeValidator(listed)]
Rounds = Annotated[int, Field(ge=1, le=MAX_ROUNDS)]
Share = Annotated[float, Field(ge=0, le=1)]
Dollars = Annotated[float, Field(ge=0, allow_inf_nan=False), BeforeValidator(_dollars)]


class Direction(StrEnum):
    MAXIMIZE = "maximize"
    MINIMIZE = "minimize"


class Table(BaseModel):
    model_config = ConfigDict(frozen=True, str_strip_whitespace=True, allow_inf_nan=False)


class AgentTable(Table):
    name: str = ""
    metric: Text = "score"
    direction: Annotated[Direction | None, Lowered] = None
    scope: Annotated[str, Lowered] = ""
    description: str = ""
    time_budget_seconds: float = Field(default=300, gt=0, le=86_400)
    rounds: Rounds = 5
    target_repo: str | None = None
    min_gain: Annotated[str, BeforeValidator(_gain)] = "0"
    target: float | None = None
    budget_usd: Dollars | None = None


class EvalTable(Table):
    script: RepoPath | None = None
    command: Text | None = None
    builtin: Annotated[str | None, Lowered] = None
    data: RepoPath | None = None
    holdout: RepoPath | None = None
    timing: bool = False
    options: dict[str, JsonValue] = {}  # a built-in's own keys, written straight under [eval]

    @model_validator(mode="after")
    def _one_eval(self) -> Self:
        if sum(map(bool, (self.script, self.command, self.builtin))) != 1:
            raise ValueError(
                'needs exactly one of script, command or builtin: script = "eval/x.sh"'
            )
        return self

    @property
    def only_counts(self) -> bool:
        """Only a built-in is known not to time anything: a user's eval may, without saying so."""
        return bool(self.builtin) and not self.timing


class Constraints(Table):
    files_in_scope: Lines | None = None
    scope_files: Lines | None = None
    files_readonly: Lines = ()
    readonly: Lines = ()
    max_file_changes: int | None = Field(default=None, ge=1)
    guards: Lines | None = None


class TaskTable(Table):
    description: str = ""
    spec: RepoPath | None = None


class Policy(Table):
    exploration_rate: Share = 0.2
    decay_per_round: Share = 0.01
    min_exploration: Share = 0.05
    embedding_model: str = ""


class ContextScope(Table):
    produces: Lines = ()
    consumes: Lines = ()


class WorkspaceTable(Table):
    workdir: RepoPath = "."
    setup: Lines | None = None
    build: Lines | None = None
    format: Lines | None = None
    secrets: Variables = ()
    env: dict[Variable, Annotated[str, BeforeValidator(_spelled)]] = {}
    services: Lines = ()


class CoderTable(Table):
    model: Annotated[str, Lowered] = DEFAULT_MODEL
    review_model: Annotated[str, Lowered] = "claude-haiku-5-5"
    effort: Annotated[Literal["low", "medium", "high", "xhigh", "max"] | None, Lowered] = None
    max_turns: int | None = Field(default=None, ge=1, le=1000)
    command: Text | None = None
    network: bool = False
    secrets: Variables = ()


class Agent(Table):
    """An agent file, with the defaults of `.tenet/config.toml` under it."""

    agent: AgentTable = Field(default_factory=AgentTable)
    eval: EvalTable
    constraints: Constraints = Field(default_factory=Constraints)
    task: TaskTable = Field(default_factory=TaskTable)
    context: TaskTable = Field(default_factory=TaskTable)
    policy: Policy = Field(default_factory=Policy)
    context_scope: ContextScope = Field(default_factory=ContextScope)
    workspace: WorkspaceTable = Field(default_factory=WorkspaceTable)
    coder: CoderTable = Field(default_factory=CoderTable)

    @property
    def name(self) -> str:
        return self.agent.name

    @property
    def file(self) -> str:
        return f".tenet/agents/{self.name}.toml"

    @property
    def builds(self) -> bool:
        return self.agent.scope == "build"

    @property
    def sign(self) -> int:
        return -1 if self.agent.direction is Direction.MINIMIZE else 1

    @property
    def max_turns(self) -> int:
        return self.coder.max_turns or (40 if self.builds else 15)

    def budget_for(self, rounds: int) -> float:
        return max(5.0, rounds) if self.agent.budget_usd is None else self.agent.budget_usd

    def min_gain_from(self, score: float) -> float:
        gain = self.agent.min_gain
        return abs(score) * float(gain[:-1]) / 100 if gain.endswith("%") else float(gain)

"""What a request says beyond its agent and its task."""

from enum import StrEnum

from pydantic import BaseModel, ConfigDict


class Action(StrEnum):
    RUN = "run"
    MORE = "more"
    REVISE = "revise"
    DROP = "drop"
    REBASE = "rebase"
    SCORE = "score"
    CI = "ci"


AMENDMENTS = (Action.REVISE, Action.DROP, Action.REBASE)  # these change what was offered


class Steer(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    action: Action = Action.RUN
    pull: int | None = None  # the pull request that it is about
    head: str = ""  # where that stood when the writer asked
    text: str = ""  # what to revise
    round: int = 0  # which to drop
    label: str = ""  # that started it, and whose removal ends it
    outsider: bool = False  # someone without write access wrote part of the task

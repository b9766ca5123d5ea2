"""A call, its outcome in a replay, and what comparing two replays found."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from .functions import has_private_name

# JSON. All but strings, numbers and lists are objects with a `type`, and often `items` or `pairs`.
Encoded = Any


class CallKind(StrEnum):
    RECORDED = "recorded"
    REPEATED = "repeated"  # one of the workload's, after its caller has changed the last result
    SIMILAR = "similar"  # one of the workload's, with other input that takes as much work
    VARIED = "varied"


@dataclass(frozen=True)
class FunctionCall:
    id: str  # a variation keeps that of the call that it varies
    function: str
    arguments: list[Encoded]
    keywords: dict[str, Encoded] = field(default_factory=dict)
    kind: CallKind = CallKind.RECORDED
    from_outside: bool = True  # a test or the workload made it, and not the source
    from_workload: bool = False
    reached: tuple[str, ...] = ()  # the changed functions that it ran
    copies_state: bool = False  # it has a copy of an object's attributes, private ones included
    constructs: bool = False
    module: str = ""
    search_path: tuple[str, ...] = ()

    @property
    def is_entry(self) -> bool:
        """Whether it shows how the project is used, and not how it works inside."""
        return self.from_outside and not has_private_name(self.function)


@dataclass(frozen=True)
class CallOutcome:
    text: str = ""  # "returns ..." or "raises ..."
    effects: str = ""  # the arguments afterwards, and what was printed
    given: str = ""
    raised: str = ""  # the exception's type
    deliberate: bool = False  # whether the source itself raised it
    seconds: float = 0
    steps: int = 0  # the blocks of code that ran, in JavaScript
    fault: str = ""  # "unavailable" or "timeout"


@dataclass(frozen=True)
class CallReport:
    recorded: int = 0  # the calls that were compared
    varied: int = 0
    uncompared: tuple[str, ...] = ()  # changed functions, each with the reason
    refusal: str = ""
    doubts: tuple[str, ...] = ()  # reasons for a draft

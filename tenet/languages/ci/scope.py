"""The variables and expression contexts that a workflow's step inherits."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from .documents import UnreadableCi, as_table, as_text
from .expressions import PartlyKnown, Unknown, condition, resolve, substitute, to_text
from .shell import CiCommand

MOST_NESTED = 4  # reusable workflows and composite actions
PULL_REQUEST = {
    "github": PartlyKnown(
        event_name="pull_request",
        ref="refs/pull/1/merge",
        ref_type="branch",
        ref_name="1/merge",
        head_ref="change",
        actor="tenet",
        workspace="$GITHUB_WORKSPACE",
        event=PartlyKnown(pull_request=PartlyKnown(draft=False), head_commit=None, inputs=None),
    ),
    "runner": PartlyKnown(os="Linux", arch="X64", temp="/tmp"),
    "inputs": {},
}


@dataclass(frozen=True)
class StepScope:
    call: CiCommand
    contexts: Mapping[str, Any]
    depth: int = 0
    checkout: str = ""  # the folder that the job checks the repository out into

    def knowing(self, **contexts: Any) -> "StepScope":
        return replace(self, contexts={**self.contexts, **contexts})

    def with_env(self, table: object) -> "StepScope":
        values = resolve(as_table(table), self.contexts)
        known = {key: to_text(it) for key, it in values.items() if not isinstance(it, Unknown)}
        scope = self.knowing(env=self.contexts.get("env", {}) | values)
        return replace(scope, call=self.call.with_env(known))

    def text(self, value: object) -> str:
        return substitute(as_text(value), self.contexts)

    def called(self, declared: object, given: object) -> "StepScope":
        """The scope inside a reusable workflow or a composite action."""
        if self.depth >= MOST_NESTED:
            raise UnreadableCi("it is nested too deeply")
        defaults = {key: as_table(it).get("default") for key, it in as_table(declared).items()}
        inputs = resolve(defaults | as_table(given), self.contexts)
        return replace(self.knowing(inputs=inputs), depth=self.depth + 1)

    def skips(self, table: Mapping[str, Any]) -> bool:
        """An unknown condition mostly tests for a fork, a changed path or a cache miss."""
        return not condition(as_text(table.get("if")), self.contexts)

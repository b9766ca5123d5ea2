"""Today's scope and content rules, applied to every commit of Tenet's on a branch.

A person's commits are not bound by an agent's rules, and are never rewritten.
"""

from dataclasses import dataclass

from ..judge.diff import REVISION_TRAILER, Diff
from ..judge.rules import Rules
from ..workspace.git.commits import Commit, commits
from ..workspace.git.mirror import Mirror
from .branch_checks import allowing_checks
from .build.placing import CHECKS_TRAILER


@dataclass(frozen=True)
class Breach:
    commit: Commit
    reason: str
    path: str = ""  # empty where the history itself is at fault, and no later commit can fix it

    def __str__(self) -> str:
        return f'{self.commit.id[:12]} ("{self.commit.subject}") {self.reason}'


def breaches(mirror: Mirror, rules: Rules, base: str, head: str) -> list[Breach]:
    """The rules that Tenet's commits break.

    Forbidden content counts anywhere in the history; a forbidden path counts unless a later commit
    restored it.
    """
    lasting, by_path, original = list[Breach](), dict[str, Breach](), dict[str, str]()
    for commit in commits(mirror, base, head, "--min-parents=1", "--max-parents=1"):
        diff = Diff(mirror, commit.parents[0], commit.id)
        restored = {e.path for e in diff.entries if original.get(e.path) == e.mode + e.blob}
        for path in restored:
            del by_path[path], original[path]
        if not is_bound(commit):
            continue
        lasting += [Breach(commit, fault) for fault in rules.content_faults(diff)]
        faults = rules_for(commit, rules).faults_by_path(diff.entries)
        for before in diff.undo:
            if (path := before.path) in faults and path not in restored:
                by_path.setdefault(path, Breach(commit, faults[path], path))
                original.setdefault(path, before.mode + before.blob)
    changed = set(Diff(mirror, base, head).paths)
    return [*lasting, *(breach for path, breach in by_path.items() if path in changed)]


def rules_for(commit: Commit, rules: Rules) -> Rules:
    return allowing_checks(rules) if commit.trailer == REVISION_TRAILER else rules


def is_bound(commit: Commit) -> bool:
    """Whether the rules apply: to Tenet's commits, except the one that adds a build's checks."""
    return commit.own and not commit.trailer.startswith(CHECKS_TRAILER)

"""Where a repository requires signed commits, Tenet pushes copies that GitHub has signed.

The commits are first uploaded to a ref that is no branch. GitHub then has their trees, so each copy
names the very tree that was measured, whatever modes, links or submodules are in it. The branch is
moved afterwards by the usual push, which never overwrites a person's.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from ..errors import TenetError
from ..github.client import Repo
from ..github.protection import create_signed, protection_of
from ..records import Plan, Result
from ..run.checkpoints import start_bundle
from ..store.runs import RunLog
from ..workspace.git.commits import Commit, commit_at, commits
from .commits import with_hold
from .destination import Destination
from .lineage import ancestry

UNSIGNED = (
    "The repository requires signed commits, and GitHub signs them only for an app. To merge, "
    "sign the branch with `git rebase --gpg-sign --force-rebase`, or let the app deliver it."
)


def is_required(destination: Destination, *branches: str) -> bool:
    return any(protection_of(destination.repo, branch).signatures for branch in branches)


def sign_run(
    destination: Destination, log: RunLog, plan: Plan, result: Result
) -> tuple[Plan, Result]:
    """The plan and the result with the signed commits' ids. The run's records get them too."""
    copies = signed_copies(destination, plan.base, result.head, plan.branch)
    if copies is None:
        result = result.replace(notes=tuple(dict.fromkeys([*result.notes, UNSIGNED])))
        log.finish(result)
    if not copies:
        return plan, result
    head, unsigned = copies.get(result.head, result.head), plan.replace(branch_tip=result.head)
    plan = plan.replace(start=copies.get(plan.start, plan.start))
    rounds = tuple(r.replace(commit=copies.get(r.commit or "", r.commit)) for r in result.rounds)
    if result.branch:
        destination.save_branch(unsigned, head)
    reproduce = result.reproduce.replace(result.head[:12], head[:12])
    result = result.replace(head=head, rounds=rounds, reproduce=reproduce)
    log.replace_commits(plan.start, result, start_bundle(destination.mirror, plan, head))
    return plan, result


def signed_tip(destination: Destination, base: str, tip: str, branch: str) -> str:
    """The signed copy of `tip`, or `tip` itself where it needs none or can have none."""
    return (signed_copies(destination, base, tip, branch) or {}).get(tip, tip)


def signed_copies(
    destination: Destination, base: str, tip: str, branch: str
) -> dict[str, str] | None:
    """The copy of each commit that needs one, by id. None if GitHub won't sign for this token."""
    if not (unsigned := _to_sign(destination, base, tip)):
        return {}
    copies: dict[str, str] = {}
    repo = destination.repo_with(contents="write")
    with _uploaded(destination, tip, branch):
        for commit in unsigned:
            parents = tuple(copies.get(parent, parent) for parent in commit.parents)
            if not (copy := _copy(destination, repo, commit, parents)):
                return None
            copies[commit.id] = copy
    return copies


def _to_sign(destination: Destination, base: str, tip: str) -> list[Commit]:
    """Oldest first. What lies under a person's commit stays, or theirs would have to change."""
    found = commits(destination.mirror, base, tip)
    fixed = ancestry(found, {commit.id for commit in found if not commit.own})
    changed: dict[str, Commit] = {}
    for commit in found:
        if commit.id not in fixed and (
            changed.keys() & commit.parents or not destination.mirror.is_signed(commit.id)
        ):
            changed[commit.id] = commit
    return list(changed.values())


def _copy(
    destination: Destination, repo: Repo, commit: Commit, parents: tuple[str, ...]
) -> str | None:
    """An earlier attempt's copy is used again, since that attempt may have pushed it."""
    mirror, record = destination.mirror, destination.own_commits
    tree, copy = mirror.tree_of(commit.id), record.signed_copy(commit.id)
    if copy and mirror.resolve(copy) and commit_at(mirror, copy).parents == parents:
        return copy
    if not (copy := create_signed(repo, commit.message, tree, parents)):
        return None
    destination.fetch(copy)
    if (mirror.tree_of(copy), commit_at(mirror, copy).parents) != (tree, parents):
        raise TenetError(
            f"GitHub's signed copy of {commit.id[:12]} is not what was measured, so nothing "
            "was pushed."
        )
    record.add_signed_copy(commit.id, copy)
    return copy


@contextmanager
def _uploaded(destination: Destination, tip: str, branch: str) -> Iterator[None]:
    """The ref ends in a CI hold, in case a CI service watches more than branches."""
    ref = f"refs/tenet/signing/{branch}"
    destination.upload(with_hold(destination.mirror, tip), ref)
    try:
        yield
    finally:
        with suppress(TenetError):  # the next upload for this branch replaces it
            destination.upload(None, ref)

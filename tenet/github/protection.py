"""What a branch's rulesets and classic protection ask for, and commits that GitHub signs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from .client import Repo, ignore_refusal, repeatable

MERGE_METHODS = ("merge", "squash", "rebase")  # in order of preference
# The REST API shows classic protection only to admins. This shows the rules that bind the caller.
CLASSIC = """query($owner: String!, $name: String!, $branch: String!, $ref: String!) {
  repository(owner: $owner, name: $name) {
    mergeQueue(branch: $branch) { id }
    ref(qualifiedName: $ref) { refUpdateRule { requiresSignatures requiresLinearHistory } }
  }
}"""


@dataclass(frozen=True)
class Protection:
    signatures: bool = False
    merge_queue: bool = False
    merge_methods: tuple[str, ...] = MERGE_METHODS


def protection_of(repo: Repo, branch: str) -> Protection:
    """Rules that the token can't read count as absent. GitHub then refuses, and says why."""
    rules, classic = _ruleset_rules(repo, branch), _classic(repo, branch)
    types = {rule["type"] for rule in rules}
    update = (classic.get("ref") or {}).get("refUpdateRule") or {}
    signatures = "required_signatures" in types or bool(update.get("requiresSignatures"))
    methods = set(MERGE_METHODS)
    for rule in rules:
        methods &= set(rule.get("parameters", {}).get("allowed_merge_methods") or methods)
    if "required_linear_history" in types or update.get("requiresLinearHistory"):
        methods.discard("merge")
    if signatures:
        methods.discard("rebase")  # GitHub can't sign the commits that it rebases
    queue = "merge_queue" in types or bool(classic.get("mergeQueue"))
    return Protection(signatures, queue, tuple(m for m in MERGE_METHODS if m in methods))


def create_signed(repo: Repo, message: str, tree: str, parents: Sequence[str]) -> str | None:
    """A new commit of a tree that GitHub has, on no branch. None if GitHub did not sign it.

    It signs only for an app, and only if no author, committer or signature is given.
    """
    fields = {"message": message, "tree": tree, "parents": list(parents)}
    made = repeatable(lambda: repo.api.send("POST", f"{repo.path}/git/commits", **fields))
    return made["sha"] if made["verification"]["verified"] else None


def _ruleset_rules(repo: Repo, branch: str) -> list[Any]:
    with ignore_refusal(403, 404):  # a plan or a server without rulesets
        return list(repo.api.pages(f"{repo.path}/rules/branches/{quote(branch)}"))
    return []


def _classic(repo: Repo, branch: str) -> Any:
    owner, _, name = repo.name.partition("/")
    asked = {"owner": owner, "name": name, "branch": branch, "ref": f"refs/heads/{branch}"}
    with ignore_refusal(400, 403, 404):  # PyGithub reports GraphQL's errors as 400
        return repeatable(lambda: repo.api.graphql_query(CLASSIC, asked))[1]["data"]["repository"]
    return {}

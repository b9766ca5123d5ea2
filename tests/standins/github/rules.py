"""The rules of a repository's default branch, and the merges that they refuse."""

from dataclasses import dataclass, field

from .web import Refusal

METHODS = ("merge", "squash", "rebase")
SETTINGS = {
    "merge": "allow_merge_commit",
    "squash": "allow_squash_merge",
    "rebase": "allow_rebase_merge",
}


@dataclass
class Rules:
    signatures: bool = False
    linear_history: bool = False
    merge_queue: bool = False
    methods: tuple = METHODS  # only a ruleset can limit these
    allowed: tuple = METHODS  # by the repository's own settings
    classic: bool = False  # classic protection, which the REST API shows only to admins
    queued: list = field(default_factory=list)  # (number, commit), each time one was added

    def as_ruleset(self):
        if self.classic:
            return []
        on = {
            "required_signatures": self.signatures,
            "required_linear_history": self.linear_history,
            "merge_queue": self.merge_queue,
        }
        methods = {"type": "pull_request", "parameters": {"allowed_merge_methods": self.methods}}
        return [{"type": name} for name in on if on[name]] + [methods] * (self.methods != METHODS)

    def as_update_rule(self):
        shown = {
            "requiresSignatures": self.signatures,
            "requiresLinearHistory": self.linear_history,
        }
        return shown if self.classic else None

    def check_merge(self, pull, method):
        bare = pull.repo.bare
        if self.merge_queue:
            raise Refusal(405, "Changes must be made through the merge queue")
        if method not in self.allowed:
            raise Refusal(405, f"The merge method {method} is not allowed on this repository.")
        if method not in self.methods or (self.linear_history and method == "merge"):
            raise Refusal(405, f"The merge method {method} is not allowed on this branch.")
        if self.signatures and (
            method == "rebase" or not bare.signed >= set(bare.commits(pull.base_sha, pull.head_sha))
        ):
            raise Refusal(405, "Commits must have verified signatures.")

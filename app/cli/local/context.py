"""What every local command works with: the checkout, its agent files, the store and the mirror."""

import os
import re
from functools import cached_property
from pathlib import Path

from tenet.config.load import AgentFiles
from tenet.config.models import Agent
from tenet.publish.destination import BaseCommit
from tenet.run.context import Host
from tenet.settings import Settings
from tenet.store import repositories, retention
from tenet.store.database import Store
from tenet.workspace.contents import ContentStore
from tenet.workspace.git.mirror import Mirror
from tenet.workspace.sandbox.bubblewrap import check_sandbox
from tenet.workspace.sandbox.limits import Limits
from tenet.workspace.sweep import sweep_daily

from .checkout import Checkout
from .github import PersonalGitHub
from .root import checkout_root

# An agent file may name any other variable as a secret.
TENETS_OWN = re.compile(
    r"ANTHROPIC_(API_KEY|AUTH_TOKEN)|GH_TOKEN|LINEAR_API_KEY"
    r"|TENET_(PRIVATE_KEY|.*_SECRETS?|SECRET_KEY)"
)


class Local:
    def __init__(
        self, sandboxed: bool = True, publish: bool = False, root: Path | None = None
    ) -> None:
        self.checkout = Checkout(root or checkout_root())
        self.settings = Settings.load()
        self.files = AgentFiles.in_folder(self.checkout.path)
        secrets = {k: v for k, v in os.environ.items() if not TENETS_OWN.fullmatch(k)}
        self.host = Host(self.settings, secrets, sandboxed, self.checkout.path)
        self.github = PersonalGitHub(self.settings, self.checkout.remote_url()) if publish else None

    @cached_property
    def mirror(self) -> Mirror:
        """Ready to run code from: the sandbox is checked, and old caches are swept."""
        if self.host.sandboxed:
            check_sandbox(self.settings.home)
        if sweep_daily(self.settings.home, Limits.load().cache_gb * 1e9):
            retention.prune(self.store, self.settings.transcripts_gb * 1e9)
        mirror = Mirror(self.settings.home, self.checkout.key)
        mirror.origin = self.checkout.origin
        return mirror

    @cached_property
    def store(self) -> Store:
        return Store(self.settings.sqlite_url)

    @cached_property
    def repository_id(self) -> int:
        with self.store.write() as session:
            return repositories.register(session, self.checkout.key, str(self.checkout.path)).id

    def missing_contents(self, agent: str, commit: str) -> tuple[str, ...]:
        """Notes that name the submodules and LFS files that can't be had."""
        return ContentStore(self.mirror, self.host.sandbox(self.mirror, agent)).notes(commit)

    def base_of(self, agent: Agent) -> BaseCommit:
        if agent.builds:
            return self.checkout.head(self.mirror)
        return self.checkout.default(self.mirror, self.github.remote if self.github else None)

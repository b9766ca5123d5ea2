"""What a run needs from the machine: its settings, its secrets and a sandbox."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from ..config.models import Agent
from ..errors import ConfigError
from ..settings import Settings
from ..workspace.git.mirror import Mirror
from ..workspace.sandbox.base import Sandbox
from ..workspace.sandbox.bubblewrap import Bubblewrap
from ..workspace.sandbox.toolchain import Toolchain
from ..workspace.sandbox.unconfined import Unconfined


@dataclass(frozen=True)
class Host:
    settings: Settings
    secrets: Mapping[str, str] = field(repr=False)  # those that an agent file may name
    sandboxed: bool = True
    checkout: Path | None = None  # the user's own, on a local run

    def sandbox(self, mirror: Mirror, agent: Agent) -> Sandbox:
        toolchain = Toolchain.find(*filter(None, (self.settings.home, self.checkout)))
        if self.sandboxed:
            return Bubblewrap(mirror.folder, toolchain, personal=self.checkout is not None)
        return Unconfined(mirror.folder, toolchain, agent.name)

    def named(self, agent: Agent, table: str, names: Iterable[str]) -> dict[str, str]:
        for name in names:
            if not self.secrets.get(name):
                where = "in your environment" if self.checkout else "for this repository"
                raise ConfigError(
                    f"{agent.file}: [{table}] secrets names {name}. Set it {where}. "
                    "Tenet's own keys are never handed on, so use another name for such a key."
                )
        return {name: self.secrets[name] for name in names}

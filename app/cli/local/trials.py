"""Trying several agents: side by side where that changes no result, with the time that is left."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

from tenet.config.models import Agent
from tenet.errors import ConfigError
from tenet.judge.durations import Durations, baseline_seconds
from tenet.parallel import side_by_side
from tenet.run.context import Event, Listener, Progress
from tenet.stop import Stop
from tenet.store.tables import MemoRow

from .check import Checkup
from .context import Local

TryAgent = Callable[[str, Listener, Stop], Checkup]


@dataclass
class Trials:
    local: Local
    names: Sequence[str]
    listener: Listener
    suite_seconds: float = 0  # of the guards, where they have just run
    _began: dict[str, float] = field(default_factory=dict, init=False)
    _done: dict[str, Checkup] = field(default_factory=dict, init=False)
    _due: float | None = field(default=None, init=False)

    def run(
        self, try_agent: TryAgent, stop: Stop, show: Callable[[Checkup], None]
    ) -> Mapping[str, Checkup]:
        def trial(name: str, its_stop: Stop) -> Checkup:
            self._began[name] = time.time()
            self._done[name] = try_agent(name, partial(self._tell, name), its_stop)
            self._estimate()
            return self._done[name]

        self._estimate()
        together = [name for name in self.names if self._may_share_cpus(name)]
        with stop.allowed():
            side_by_side([partial(trial, name, Stop()) for name in together], show)
        for name in (name for name in self.names if name not in together):
            show(trial(name, stop))
        return {name: self._done[name] for name in self.names}

    def _may_share_cpus(self, name: str) -> bool:
        agent = self._agent(name)
        counts = agent and agent.eval.only_counts and not agent.builds
        return bool(counts and self.local.host.sandboxed)

    def _tell(self, name: str, event: Event) -> None:
        if isinstance(event, Progress):
            place = f" ({len(self._done)} of {len(self.names)} done)" * (len(self.names) > 1)
            event = Progress(f"{name}{place}: {event.text}", self._due)
        self.listener(event)

    def _estimate(self) -> None:
        """There is none while an agent remains whose time can't be guessed."""
        agents = {name: agent for name in self.names if (agent := self._agent(name))}
        last = {name: self._last_durations(agent) for name, agent in agents.items()}
        suite = self.suite_seconds or max((it.guards for it in last.values()), default=0)
        now, left = time.time(), 0 if self.suite_seconds or self._done else suite
        for name in (name for name in agents if name not in self._done):
            if not (seconds := baseline_seconds(agents[name], last[name], suite)):
                self._due = None
                return
            left += max(0, self._began.get(name, now) + seconds - now)
        self._due = now + left

    def _last_durations(self, agent: Agent) -> Durations:
        repository_id = self.local.repository_id
        with self.local.store.read() as session:
            return Durations.of(MemoRow.get(session, repository_id, Durations.key(agent.name)))

    def _agent(self, name: str) -> Agent | None:
        try:
            return self.local.files.load(name).agent
        except ConfigError:  # its trial reports that
            return None

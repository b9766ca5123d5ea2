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
    _done: dict[str, Checkup] = field(default_factory=dict, init=False)
    _due: float | None = field(default=None, init=False)

    def run(
        self, try_agent: TryAgent, stop: Stop, show: Callable[[Checkup], None]
    ) -> Mapping[str, Checkup]:
        def finish(name: str, checkup: Checkup) -> None:
            self._done[name] = checkup
            self._estimate()
            show(checkup)

        def in_thread(name: str) -> tuple[str, Checkup]:
            return name, try_agent(name, partial(self._tell, name), Stop())

        self._estimate()
        if together := [name for name in self.names if self._may_share_cpus(name)]:
            with stop.allowed():
                side_by_side([partial(in_thread, n) for n in together], lambda it: finish(*it))
        for name in (name for name in self.names if name not in together):
            finish(name, try_agent(name, partial(self._tell, name), stop))
        return {name: self._done[name] for name in self.names}

    def _may_share_cpus(self, name: str) -> bool:
        """Only a built-in is known not to time anything: a user's eval may, without saying so."""
        agent = self._agent(name)
        counts = agent and agent.eval.builtin and not (agent.eval.timing or agent.builds)
        return bool(counts and self.local.host.sandboxed)

    def _tell(self, name: str, event: Event) -> None:
        if isinstance(event, Progress):
            place = f" ({len(self._done)} of {len(self.names)} done)" * (len(self.names) > 1)
            event = Progress(f"{name}{place}: {event.text}", self._due)
        self.listener(event)

    def _estimate(self) -> None:
        agents = list(filter(None, map(self._agent, set(self.names) - self._done.keys())))
        repository_id = self.local.repository_id
        with self.local.store.read() as session:
            known = {
                name: Durations.of(MemoRow.get(session, repository_id, Durations.key(name)))
                for name in {*self._done, *(agent.name for agent in agents)}
            }
        suite = self.suite_seconds or max((it.guards for it in known.values()), default=0)
        evals = [baseline_seconds(agent, known[agent.name], suite) for agent in agents]
        guards = 0 if self.suite_seconds or self._done else suite
        self._due = time.time() + guards + sum(evals) if all(evals) else None

    def _agent(self, name: str) -> Agent | None:
        try:
            return self.local.files.load(name).agent
        except ConfigError:  # its trial reports that
            return None

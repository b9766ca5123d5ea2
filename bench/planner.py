"""The real planner against TENET's schedule and an oracle, in simulated worlds.

    python -m bench.planner [--worlds N] [--first SEED]

The planner was tuned on seeds below 1,000, in the first kind of world only.
"""

import argparse
import math
import random
from collections.abc import Callable
from dataclasses import astuple, dataclass, field, replace
from statistics import fmean, geometric_mean

from tenet.night.planner import REMEMBERED, SHARE, CandidateAgent, PastRound, allocate

NIGHTS, BUDGET, SLOTS = 14, 15.0, 2
COLUMNS = (
    "World",
    "Agents",
    "Schedule",
    "Times TENET's",
    "In a typical world",
    "Of the oracle's",
    "More gain in",
    "Spent, and by TENET's",
)


@dataclass(frozen=True)
class Kind:
    name: str
    gain_spread: float = 1.0  # of the logarithm, among agents
    cost_spread: float = 0.5
    decay: tuple[float, float] = (0.95, 1.0)  # of the keep rate, with each kept round
    news: float = 0.1  # the chance in a day that an agent's files change


KINDS = (
    Kind("usual"),
    Kind("more alike", gain_spread=0.5, cost_spread=0.25),
    Kind("more unequal", gain_spread=1.4, cost_spread=0.7),
    Kind("quick to run dry", decay=(0.85, 0.95)),
)


@dataclass
class Agent:
    name: str
    first_rate: float
    rate: float
    gain: float
    cost: float
    decay: float
    luck: random.Random  # its own, so that each schedule meets the same draws
    trials: list[PastRound] = field(default_factory=list)
    news: str = ""
    idle: int = 0

    def play(self, left: float) -> PastRound:
        """A round that the cap cuts short is paid for and wins nothing."""
        luck = self.luck
        roll, gain, cost = (
            luck.random(),
            _around(luck, self.gain, 0.7),
            _around(luck, self.cost, 0.3),
        )
        kept = roll < self.rate and cost <= left
        if kept:
            self.rate, self.gain = self.rate * self.decay, self.gain * math.sqrt(self.decay)
        self.trials.append(PastRound(gain * kept, min(cost, left)))
        self.news, self.idle = "", 0
        return self.trials[-1]

    def candidate(self) -> CandidateAgent:
        trials = tuple(self.trials[-REMEMBERED:])
        return CandidateAgent(self.name, trials=trials, idle_days=self.idle, news=self.news)


def _around(luck: random.Random, mean: float, spread: float) -> float:
    return mean * luck.lognormvariate(-(spread**2) / 2, spread)


Schedule = Callable[[list[Agent], float], None]


def planner(agents: list[Agent], left: float) -> None:
    """As a night goes: two runs at a time, one run an agent, and a new plan after each round."""
    by_name = {agent.name: agent for agent in agents}
    awake = [c for agent in agents if not (c := agent.candidate()).skipped]
    live = {c.name: replace(c, owed=c.first_rounds) for c in awake}
    rounds, running = sum(c.share for c in awake), list[str]()
    while True:
        given = [a.agent for a in allocate(list(live.values()), rounds, left) if a.rounds]
        if running and running[0] not in given:
            del live[running.pop(0)]
            continue
        running += [name for name in given if name not in running][: SLOTS - len(running)]
        if not running:
            return
        running.append(name := running.pop(0))
        left, rounds = left - by_name[name].play(left).cost, rounds - 1
        was = live[name]
        live[name] = replace(by_name[name].candidate(), owed=was.owed, played=was.played + 1)


def in_turn(agents: list[Agent], left: float) -> None:
    """TENET's, at its best: each night begins with the agents that have waited longest."""
    for agent in sorted(agents, key=lambda agent: -agent.idle):
        for _ in range(0 if agent.candidate().skipped else SHARE):
            if left >= agent.cost / 2:
                left -= agent.play(left).cost


def thompson(agents: list[Agent], left: float) -> None:
    """A plain discounted Thompson sampler, to show how hard a world is. It may go back, too."""
    luck = random.Random(sum(len(agent.trials) for agent in agents))
    gains = [trial.gain for agent in agents for trial in agent.trials if trial.gain] or [0.01]

    def draw(agent: Agent) -> float:
        past = [(0.95**age, trial) for age, trial in enumerate(agent.trials[:-REMEMBERED:-1])]
        rounds, kept = sum(w for w, _ in past), sum(w for w, trial in past if trial.gain)
        gain = (fmean(gains) + sum(w * trial.gain for w, trial in past)) / (1 + kept)
        cost = (0.45 + sum(w * trial.cost for w, trial in past)) / (1 + rounds)
        return luck.betavariate(1 + kept, 1 + max(0, rounds - kept)) * gain / cost

    while (agent := max(agents, key=draw)).cost / 2 <= left:
        left -= agent.play(left).cost


def oracle(agents: list[Agent], left: float) -> None:
    """Knows every true rate, gain and cost, and may go back to an agent as often as it likes."""
    while affordable := [agent for agent in agents if agent.cost <= left]:
        left -= max(affordable, key=lambda a: a.rate * a.gain / a.cost).play(left).cost


def simulate(
    schedule: Schedule, kind: Kind, size: int, seed: int, total: float = math.inf
) -> tuple[float, float]:
    """The gain and the dollars of all nights. `total` is spread evenly over them."""
    world = random.Random(f"{kind.name} {size} {seed}")
    agents = [_agent(world, kind, number) for number in range(size)]
    spent = 0.0
    for night in range(1, NIGHTS + 1):
        schedule(agents, min(BUDGET, total * night / NIGHTS - spent))
        spent = sum(trial.cost for agent in agents for trial in agent.trials)
        for agent in agents:
            agent.idle += 1
            if world.random() < kind.news:
                agent.news, agent.rate = "its files changed", fmean([agent.rate, agent.first_rate])
    return sum(trial.gain for agent in agents for trial in agent.trials), spent


def _agent(world: random.Random, kind: Kind, number: int) -> Agent:
    rate = world.betavariate(1.2, 2.8)
    gain, cost = _around(world, 0.01, kind.gain_spread), _around(world, 0.45, kind.cost_spread)
    luck = random.Random(world.random())
    return Agent(f"agent-{number}", rate, rate, gain, cost, world.uniform(*kind.decay), luck)


@dataclass(frozen=True)
class Match:
    """Gains per dollar. TENET's schedule and the oracle may spend as much as ours did."""

    ours: float
    tenet: float
    oracle: float
    spent: float
    tenet_spent: float


def match(kind: Kind, size: int, seed: int, schedule: Schedule = planner) -> Match:
    ours, cost = simulate(schedule, kind, size, seed)
    theirs, their_cost = simulate(in_turn, kind, size, seed, cost)
    best, best_cost = simulate(oracle, kind, size, seed, cost)
    return Match(ours / cost, theirs / their_cost, best / best_cost, cost, their_cost)


def row(kind: Kind, size: int, seeds: range, schedule: Schedule = planner) -> str:
    found = [match(kind, size, seed, schedule) for seed in seeds]
    ours, tenet, best, spent, tenet_spent = map(fmean, zip(*map(astuple, found), strict=True))
    cells = [
        *(kind.name, str(size), schedule.__name__),
        f"{ours / tenet:.2f}",
        f"{geometric_mean(m.ours / m.tenet for m in found):.2f}",
        f"{ours / best:.0%}",
        f"{fmean(m.ours * m.spent > m.tenet * m.tenet_spent for m in found):.0%}",
        f"${spent:.0f}, ${tenet_spent:.0f}",
    ]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--worlds", type=int, default=200)
    parser.add_argument("--first", type=int, default=1000)
    given = parser.parse_args()
    seeds = range(given.first, given.first + given.worlds)
    print(f"Simulated gain per dollar: {NIGHTS} nights at ${BUDGET:.0f}, {len(seeds)} worlds a row")
    print(f"| {' | '.join(COLUMNS)} |\n{'|---' * len(COLUMNS)}|")
    for kind, size in [(KINDS[0], 12), (KINDS[0], 5), *((kind, 12) for kind in KINDS[1:])]:
        print(row(kind, size, seeds), flush=True)
    print(row(KINDS[0], 12, seeds, thompson))


if __name__ == "__main__":
    main()

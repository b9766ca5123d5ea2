"""Whether the real policy head lifts the keep rate, in simulated repositories.

python -m bench.head [--worlds N]
"""

import argparse
import math
import random
from dataclasses import dataclass
from statistics import fmean

from tenet.config.models import Policy
from tenet.night.learning.head import RETRAIN_AFTER, PolicyHead, train
from tenet.night.learning.tuples import AgentState, Idea, TrainingTuple, TupleSource

VERBS = ("cache", "inline", "rewrite", "batch", "remove", "split", "memoize", "vectorize")
FOLDERS = ("core", "cli", "parser", "store", "web")
PROPOSED, ROUNDS = 5, 500


@dataclass
class World:
    """Agents differ in every world. Kinds of change and folders differ by `spread`, in log odds."""

    luck: random.Random
    effects: dict[str, float]

    @classmethod
    def made(cls, seed: int, spread: float) -> "World":
        luck = random.Random(f"{seed} {spread}")
        effects = {verb: luck.gauss(0, spread) for verb in VERBS}
        effects |= {folder: luck.gauss(0, spread / 2) for folder in FOLDERS}
        return cls(luck, effects | {f"agent-{n}": luck.gauss(-1, 0.7) for n in range(3)})

    def idea(self) -> Idea:
        luck = self.luck
        filler = " ".join(f"word{luck.randrange(200)}" for _ in range(luck.randint(3, 8)))
        path = f"{luck.choice(FOLDERS)}/file{luck.randrange(8)}.py"
        return Idea(description=f"{luck.choice(VERBS)} {filler}", files=(path,))

    def chance(self, state: AgentState, idea: Idea) -> float:
        causes = (state.agent, idea.description.split()[0], idea.files[0].split("/")[0])
        return 1 / (1 + math.exp(-sum(self.effects[cause] for cause in causes)))

    def play(self, at: int, state: AgentState, idea: Idea) -> TrainingTuple:
        kept = self.luck.random() < self.chance(state, idea)
        gain = 0.01 * self.luck.lognormvariate(0, 0.7) * kept
        return TrainingTuple(
            source=TupleSource.ROUND, at=at, state=state, idea=idea, measured=gain, kept=kept
        )


def simulate(world: World, rounds: int = ROUNDS) -> tuple[float, float, float, bool]:
    """Keep rates of the second half without and with the head, and how much a head was in use."""
    tuples, first, chosen, used = list[TrainingTuple](), [], [], []
    head: PolicyHead | None = None
    for at in range(rounds):
        if at and at % RETRAIN_AFTER == 0:
            head = train(tuples, head).head
        state = AgentState(agent=f"agent-{at // 5 % 3}", played=at % 5)
        ideas = [world.idea() for _ in range(PROPOSED)]
        idea = head.choose(state, ideas, Policy(), world.luck) if head else ideas[0]
        tuples.append(world.play(at, state, idea))
        first.append(world.chance(state, ideas[0]))
        chosen.append(world.chance(state, idea))
        used.append(head is not None)
    half = rounds // 2
    return fmean(first[half:]), fmean(chosen[half:]), fmean(used[half:]), any(used)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--worlds", type=int, default=50)
    parser.add_argument("--first", type=int, default=1000)
    given = parser.parse_args()
    print(f"Simulated: rounds {ROUNDS // 2 + 1} to {ROUNDS}, {given.worlds} worlds a row")
    print(
        "| Ideas | Keep rate without | With | Rounds with a head | Worlds that ever adopted one |"
    )
    print("|---|---|---|---|---|")
    for name, spread in (("differ much", 1.5), ("differ a little", 0.7), ("are all alike", 0)):
        seeds = range(given.first, given.first + given.worlds)
        found = [simulate(World.made(seed, spread)) for seed in seeds]
        figures = " | ".join(f"{fmean(column):.0%}" for column in zip(*found, strict=True))
        print(f"| {name} | {figures} |", flush=True)


if __name__ == "__main__":
    main()

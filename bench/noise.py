"""Simulate whole runs of the judge under several kinds of noise: python bench/noise.py."""

import argparse
import math
import random
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from statistics import fmean, stdev

from tenet.judge.noise.models import Comparison, Effect, Noise, Rule
from tenet.judge.noise.sampling import Measure, calibrate, compare, confirm

ROUNDS = 5
LEVEL = 20.0  # the score, in sigmas: so the noise is 5% of it
RIVAL_SAMPLES = 5


@dataclass
class Machine:
    """An eval to minimize. Sigma is 1, before any spike, drift or rounding."""

    kind: str
    rng: random.Random
    runs: int = 0
    drift: float = 0

    def __post_init__(self) -> None:
        self.step = float(self.kind.split()[1]) if self.kind.startswith("rounded") else 0
        self.level = LEVEL + self.rng.uniform(0, self.step)  # anywhere between two marks
        self.slope = self.rng.choice((-0.1, 0.1))

    def tree(self, gain: float) -> Measure:
        return lambda: self._run(gain)

    def _run(self, gain: float) -> float:
        self.runs += 1
        score = self.level - gain + self._error()
        return round(score / self.step) * self.step if self.step else score

    def _error(self) -> float:
        rng = self.rng
        match self.kind:
            case "skewed":
                return (rng.lognormvariate(0, 0.75) - 1.325) / 1.151
            case "spiky":
                return rng.gauss(0, 1) + 10 * (rng.random() < 0.05)
            case "drifting":
                self.drift += rng.gauss(self.slope, 0.2)
                return rng.gauss(self.drift, 1)
            case "spikes only":
                return 10 * (rng.random() < 0.05)
            case "late":
                return rng.gauss(0, 1) if self.runs > 6 else 0
        return rng.gauss(0, 1)


@dataclass
class Run:
    """Five rounds, of which one, at random, holds the gain."""

    kept_gain: bool = False
    kept_nothing: list[bool] = field(default_factory=list)
    runs_on_nothing: list[int] = field(default_factory=list)
    runs_on_gain: int = 0
    delivered: bool = False


def changes(machine: Machine, gain: float) -> list[float]:
    return machine.rng.sample([gain] + [0.0] * (ROUNDS - 1), ROUNDS)


def record(run: Run, change: float, kept: bool, runs: int) -> None:
    if change:
        run.kept_gain, run.runs_on_gain = kept, runs
    else:
        run.kept_nothing.append(kept)
        run.runs_on_nothing.append(runs)


def tenet(machine: Machine, gain: float, max_runs: int = 80, earlier: int = 0) -> Run:
    """The real procedure, after `earlier` runs that changed nothing and left their noise."""
    rule, noise = Rule(-1, max_runs=max_runs), Noise()
    for planted in [0.0] * earlier + [gain]:
        run, head = Run(), 0.0
        baseline = calibrate(machine.tree(0), rule, noise)
        known, noise = baseline.score, baseline.noise
        for change in changes(machine, planted):
            start, trees = machine.runs, (machine.tree(head), machine.tree(head + change))
            result = compare(*trees, known, rule, noise, machine.rng)
            noise, kept = result.noise, result.outcome is Effect.BETTER
            record(run, change, kept, machine.runs - start)
            if kept:
                known, head = result.after, head + change
    if run.kept_gain or any(run.kept_nothing):
        final = confirm(machine.tree(0), machine.tree(head), rule, noise, machine.rng)
        run.delivered = final.outcome is Effect.BETTER
    return run


def rival(
    samples: int, floor: Callable[[list[float], list[float]], float]
) -> Callable[[Machine, float], Run]:
    """Keep what beats the incumbent's recorded score by a floor, and deliver whatever was kept."""

    def play(machine: Machine, gain: float) -> Run:
        run, head = Run(), 0.0
        best = [machine.tree(0)() for _ in range(samples)]
        for change in changes(machine, gain):
            scores = [machine.tree(head + change)() for _ in range(samples)]
            kept = fmean(best) - fmean(scores) > floor(best, scores)
            record(run, change, kept, samples)
            if kept:
                best, head, run.delivered = scores, head + change, True
        return run

    return play


RULES: dict[str, Callable[[Machine, float], Run]] = {
    "Tenet": tenet,
    "one sample": rival(1, lambda old, new: 0),
    "5% floor": rival(1, lambda old, new: 0.05 * abs(old[0])),
    "one standard error": rival(
        RIVAL_SAMPLES, lambda old, new: math.hypot(stdev(old), stdev(new)) / math.sqrt(len(old))
    ),
}
KINDS = ["Gaussian", "skewed", "spiky", "drifting", "rounded 1", "rounded 2", "rounded 2.5"]
HARDER = ["rounded 3", "rounded 4", "spikes only", "late"]


@dataclass(frozen=True)
class Bench:
    seed: int
    count: int

    def machines(self, kind: str, purpose: object) -> Iterable[Machine]:
        seeds = (f"{self.seed} {kind} {purpose} {i}" for i in range(self.count))
        return (Machine(kind, random.Random(seed)) for seed in seeds)

    def targets(self) -> None:
        header(
            "Noise",
            "Rule",
            "No effect kept",
            "No effect delivered",
            "2 sigma kept",
            "3 sigma delivered",
            "Pairs on no effect",
        )
        row("Target", "", "≤ 1%", "≤ 0.5%", "≥ 90%", "≥ 90%", "≤ 6")
        for kind in KINDS + HARDER:
            for name, play in RULES.items():
                null, two, three = ([play(m, g) for m in self.machines(kind, g)] for g in (0, 2, 3))
                row(
                    kind,
                    name,
                    share(kept for run in null for kept in run.kept_nothing),
                    share(run.delivered for run in null),
                    share(run.kept_gain for run in two),
                    share(run.kept_gain and run.delivered for run in three),
                    f"{fmean(n for run in null for n in run.runs_on_nothing) / 2:.1f}",
                )

    def confirmations(self, kind: str, gain: float) -> list[Comparison]:
        """Confirmations with no more known than a baseline shows."""
        rule = Rule(-1)
        return [
            confirm(m.tree(0), m.tree(gain), rule, calibrate(m.tree(0), rule, Noise()).noise, m.rng)
            for m in self.machines(kind, ("confirm", gain))
        ]

    def scorecard(self) -> None:
        header(
            "Noise",
            "Bias (sigmas)",
            "Interval covers",
            "Equal called worse",
            "2 sigma loss found",
            "Pairs to keep 10 sigma",
        )
        for kind in KINDS + HARDER:
            better, equal, worse = (self.confirmations(kind, gain) for gain in (3, 0, -2))
            spans = [(c.interval or (c.after - c.before,) * 2) for c in better]
            row(
                kind,
                f"{fmean(c.before - c.after for c in better) - 3:+.2f}",
                share(low - 1e-9 <= -3 <= high + 1e-9 for low, high in spans),
                share(c.outcome is Effect.WORSE for c in equal),
                share(c.outcome is Effect.WORSE for c in worse),
                f"{fmean(tenet(m, 10).runs_on_gain for m in self.machines(kind, 10)) / 2:.1f}",
            )

    def slow(self) -> None:
        header(
            "Noise",
            "Runs allowed",
            "Earlier runs",
            "No effect kept",
            "No effect delivered",
            "5 sigma kept",
            "10 sigma kept",
            "50 sigma kept",
        )
        for kind in ("Gaussian", "spiky", "rounded 2"):
            for limit, earlier in ((2, 0), (2, 3), (4, 0), (4, 3), (6, 0), (6, 3)):
                null, *gains = (
                    [tenet(m, g, limit, earlier) for m in self.machines(kind, (g, limit, earlier))]
                    for g in (0, 5, 10, 50)
                )
                row(
                    kind,
                    limit,
                    earlier,
                    share(kept for run in null for kept in run.kept_nothing),
                    share(run.delivered for run in null),
                    *(share(run.kept_gain for run in runs) for runs in gains),
                )

    def stale(self) -> None:
        """No-effect changes, judged by stored noise that understates today's."""
        cases = {"Both 3x": (3, 3), "Both 10x": (10, 10), "Candidate 10x": (1, 10)}
        header("Runs allowed", *cases)
        for limit in (2, 4, 6, 80):
            machines = list(self.machines("Gaussian", ("stale", limit)))
            rates = (share(fooled(m, *case, limit) for m in machines) for case in cases.values())
            row(limit, *rates)


def fooled(machine: Machine, old: float, new: float, max_runs: int) -> bool:
    rng, rule = machine.rng, Rule(-1, max_runs=max_runs)
    noise = confirm(machine.tree(0), machine.tree(0), Rule(-1), Noise(), rng).noise
    incumbent, candidate = (partial(rng.gauss, LEVEL, sigma) for sigma in (old, new))
    return compare(incumbent, candidate, LEVEL, rule, noise, rng).outcome is Effect.BETTER


def share(events: Iterable[bool]) -> str:
    rate = fmean(events)
    return f"{rate:.2%}" if rate < 0.02 else f"{rate:.1%}"


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*titles: str) -> None:
    print()
    row(*titles)
    row(*["---"] * len(titles))


def main(tables: Sequence[str] = ("targets", "scorecard", "slow", "stale")) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--table", choices=tables, help="print only this table")
    parser.add_argument("--seed", type=int, default=2027)
    parser.add_argument("--runs", type=int, default=2000, help="simulated runs for each figure")
    options = parser.parse_args()
    for table in [options.table] if options.table else tables:
        getattr(Bench(options.seed, options.runs), table)()


if __name__ == "__main__":
    main()

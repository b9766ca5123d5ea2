"""Which logged commands are replayed, and how much each counts."""

import shlex
from collections import Counter

from ..commands.builtin import MOST_COMMANDS
from ..commands.sandbox.job import MeasuredCommand
from .log import CommandUsage
from .records import Argv

FAILURE = 3  # a failed run counts as this many more runs
LEAST_SHARE = 0.02  # so that mending even a rare failure stands clear of the latency's noise
ONE_OFF = 1 / 200  # of all weight: a lighter command says little that its kind's leader doesn't


def weighted(usage: dict[Argv, CommandUsage]) -> list[MeasuredCommand]:
    """The commands to replay, the heaviest first. Their weights add up to 1."""
    weights = Counter({argv: it.runs + FAILURE * it.failures for argv, it in usage.items()})
    leaders = _leaders(usage, weights)
    chosen = _chosen(usage, weights, leaders)
    # A command that is not replayed adds its weight to its leader's.
    totals = Counter[Argv]()
    for argv, weight in weights.items():
        totals[argv if argv in chosen else leaders[argv]] += weight
    whole = sum(totals[argv] for argv in chosen)
    shares = {argv: max(totals[argv] / whole, LEAST_SHARE) for argv in chosen}
    return [
        MeasuredCommand(
            shlex.join(argv), argv, shares[argv] / sum(shares.values()), usage[argv].summary
        )
        for argv in sorted(chosen, key=lambda argv: (-shares[argv], argv))
    ]


def _leaders(usage: dict[Argv, CommandUsage], weights: Counter[Argv]) -> dict[Argv, Argv]:
    """For each command, the heaviest of its kind: the same subcommand, and failing or working."""
    heaviest: dict[tuple[Argv, bool], Argv] = {}
    return {
        argv: heaviest.setdefault((_subcommand(argv), usage[argv].failing), argv)
        for argv, _ in weights.most_common()
    }


def _chosen(
    usage: dict[Argv, CommandUsage], weights: Counter[Argv], leaders: dict[Argv, Argv]
) -> list[Argv]:
    """The leaders of failing kinds, then the other leaders, then other heavy commands."""
    kinds = Counter[Argv]()
    for argv, leader in leaders.items():
        kinds[leader] += weights[argv]
    ranked = [leader for leader, _ in kinds.most_common()]
    failing = [leader for leader in ranked if usage[leader].failing][: MOST_COMMANDS // 2]
    enough = weights.total() * ONE_OFF
    heavy = [argv for argv, weight in weights.most_common(MOST_COMMANDS) if weight >= enough]
    return list(dict.fromkeys([*failing, *ranked, *heavy]))[:MOST_COMMANDS]


def _subcommand(argv: Argv) -> Argv:
    """The program and the word after it, unless that is a value such as a file's name."""
    length = 2 + (argv[0] in ("python3", "node")) + (argv[1:2] == ("-m",))
    return (argv[0], *(word if word.replace("-", "").isalpha() else "" for word in argv[1:length]))

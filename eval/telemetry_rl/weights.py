"""Which logged commands are replayed, and how much each counts."""

import shlex
from collections import Counter

from ..commands.builtin import MOST_COMMANDS
from ..commands.sandbox.job import MeasuredCommand
from .log import CommandUsage
from .records import Argv

FAILURE_WEIGHT = 3  # a failed run counts as this many more runs
LEAST_SHARE = 0.02  # so that fixing even a rare failure gains more than the timing noise
MIN_HEAVY_SHARE = 1 / 200  # of the total weight; a lighter command is left to its leader


def weighted(usage: dict[Argv, CommandUsage]) -> list[MeasuredCommand]:
    """The commands to replay, the heaviest first. Their weights add up to 1."""
    weights = Counter({argv: it.runs + FAILURE_WEIGHT * it.failures for argv, it in usage.items()})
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
    """Map each command to its leader.

    That is the heaviest command with the same subcommand and the same outcome, failing or working.
    """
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
    enough = weights.total() * MIN_HEAVY_SHARE
    heavy = [argv for argv, weight in weights.most_common(MOST_COMMANDS) if weight >= enough]
    return list(dict.fromkeys([*failing, *ranked, *heavy]))[:MOST_COMMANDS]


def _subcommand(argv: Argv) -> Argv:
    """The program and the word after it, unless that is a value such as a file's name."""
    length = 2 + (argv[0] in ("python3", "node")) + (argv[1:2] == ("-m",))
    return (argv[0], *(word if word.replace("-", "").isalpha() else "" for word in argv[1:length]))

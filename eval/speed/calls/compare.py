"""What the differences between two replays mean.

A project promises its behaviour to its callers, and not the shape of its helpers. So only a call
that a test or the workload really made can refuse a change. A variation may lie outside what a
function is for, so it makes a draft. A helper is judged only where no call from outside runs it.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from statistics import median

from tenet.text import printable, render

from .functions import Changes, can_replay, is_public
from .models import CallKind, CallOutcome, CallReport, FunctionCall

MOST_DOUBTS = 3
# A gain is tied to the workload's inputs if it is this many times that on similar ones.
TIED_RATIO, FEWEST_SIMILAR = 3, 5
SHOWN = 60  # characters on each side of a difference


@dataclass(frozen=True)
class Replayed:
    call: FunctionCall
    before: CallOutcome
    after: CallOutcome

    @cached_property
    def difference(self) -> tuple[str, str] | None:
        before, after = self.before, self.after
        if after.fault:
            return before.text, "does not finish"
        # A message may change where the interpreter wrote it, or the input was made up.
        same_words = before.deliberate and self.call.kind is CallKind.RECORDED
        if before.raised and before.raised == after.raised and not same_words:
            return None
        if before.text != after.text:
            return before.text, after.text
        return None if before.effects == after.effects else (before.effects, after.effects)

    @property
    def refuses(self) -> bool:
        """Maintainers do reword an error to speed up its path, so that makes only a draft."""
        reworded = self.before.raised and self.before.raised == self.after.raised
        return self.call.is_entry and self.call.kind is CallKind.RECORDED and not reworded

    def is_comparable(self, changes: Changes) -> bool:
        call, before, after = self.call, self.before, self.after
        if before.fault or after.fault == "unavailable":
            return False
        if call.kind is not CallKind.RECORDED and before.raised and not before.deliberate:
            return False  # the base was not written for this input
        if not call.is_entry and call.function in changes.other_parameters:
            return False
        stale = changes.other_state or after.raised == "AttributeError"
        return not (call.copies_state and stale and self.difference)

    def described(self) -> str:
        before, after = self.difference or ("", "")
        start = shared_length(before, after)
        name = self.call.function.partition("::")[2]
        said = render(
            "speed/call_differs.md",
            call=f"{name}({self.before.given})",
            path=self.call.function.partition("::")[0],
            kind=self.call.kind,
            before=_around(before, start),
            after=_around(after, start),
        )
        return printable(said).replace("\n", "\\n")


def report(replayed: list[Replayed], changes: Changes, unsteady: set[str]) -> CallReport:
    """`unsteady` are the functions that give other outcomes each time on the base."""
    usable = [
        it for it in replayed if it.call.function not in unsteady and it.is_comparable(changes)
    ]
    recorded = [it for it in usable if it.call.kind is CallKind.RECORDED]
    covered = {name for it in recorded if it.call.is_entry for name in it.call.reached}
    judged = [it for it in usable if _is_judged(it.call, covered)]
    differing = sorted((it for it in judged if it.difference), key=lambda it: -len(it.before.given))
    refused = [it for it in differing if it.refuses]
    doubts = [f"{it.described()}." for it in {it.call.function: it for it in differing}.values()]
    # Helpers whose outcomes changed along with their callers are not counted as compared.
    counted = [it for it in usable if _is_judged(it.call, covered) or not it.difference]
    count = sum(it.call.kind is CallKind.RECORDED for it in counted)
    compared = covered | {it.call.function for it in counted}
    tied = [*_tied_gains(judged, "seconds")] or [*_tied_gains(judged, "steps")]
    return CallReport(
        recorded=count,
        varied=len(counted) - count,
        uncompared=tuple(_uncompared(changes, compared, unsteady, replayed)),
        refusal=refused[-1].described() if refused else "",
        doubts=(*doubts[:MOST_DOUBTS], *tied),
    )


def _is_judged(call: FunctionCall, covered: set[str]) -> bool:
    if call.is_entry or (call.kind is CallKind.RECORDED and is_public(call.function)):
        return True
    return (call.function not in covered and not call.from_outside) or bool(
        {*call.reached} - covered
    )


def _uncompared(
    changes: Changes, compared: set[str], unsteady: set[str], replayed: list[Replayed]
) -> Iterator[str]:
    called = {it.call.function for it in replayed}
    for name in sorted(changes.functions - compared):
        if name in unsteady:
            yield f"{name} (its results vary on the base)"
        elif name in changes.other_parameters:
            yield f"{name} (it is gone, or has other parameters)"
        elif name in called:
            yield f"{name} (its calls could not be replayed)"
        else:
            yield f"{name} (no call was seen whose arguments can be copied)"
    for path in changes.paths:
        if not can_replay(path):
            yield f"{path} (only Python and JavaScript are replayed)"


def _tied_gains(judged: list[Replayed], cost: str) -> Iterator[str]:
    """Functions that gained far more on the workload's inputs than on similar ones.

    `cost` is the field of an outcome that the gain is measured by.
    """
    costs = [(it.call, getattr(it.before, cost), getattr(it.after, cost)) for it in judged]
    measured = [(call, before, after) for call, before, after in costs if before and after]
    repeats = defaultdict(list)
    for call, before, after in measured:
        if call.kind is CallKind.REPEATED:
            repeats[call.function, call.id].append((before, after))
    best = {key: [*map(min, zip(*pairs, strict=True))] for key, pairs in repeats.items()}
    known, new = defaultdict(list), defaultdict(list)
    for call, before, after in measured:
        if call.kind is CallKind.SIMILAR and (usual := best.get((call.function, call.id))):
            known[call.function].append(usual[0] / usual[1])
            new[call.function].append(before / after)
    for name, gains in new.items():
        on_known, on_new = median(known[name]), median(gains)
        if len(gains) >= FEWEST_SIMILAR and on_known >= TIED_RATIO * max(on_new, 1):
            yield render("speed/gain_is_tied.md", name=name, cost=cost, known=on_known, new=on_new)


def shared_length(one: str, other: str) -> int:
    """How many characters two texts start with that are the same."""
    differing = (at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differing, min(len(one), len(other)))


def _around(text: str, start: int) -> str:
    end = "..." if len(text) > start + SHOWN else ""
    if start > 2 * SHOWN:
        return f"{text.partition(' ')[0]} ...{text[start - SHOWN : start + SHOWN]}{end}"
    return text[: start + SHOWN] + end

"""Other inputs for recorded calls. Each keeps its arguments' types, and changes one value."""

import json
import re
import string
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import cycle, islice
from random import Random

from .models import CallKind, Encoded, FunctionCall

MOST_VARIED, MOST_BYTES = 2000, 600_000
MOST_TIMED, REPEATS, SIMILAR_CALLS = 12, 3, 24
LONGEST = 5000
UNUSUAL = [*" \t\n\r\0\\\"'%.,-_+=/:;#0aZ", "\r\n", "é", "ß", "İ", "٣", "²", "\xa0", "\u2028", "😀"]
LITERAL = re.compile(r"""(["'])([^"'\\\n]{1,20})\1""")
NUMBER = re.compile(r"(?<![\w.])\d{1,9}\b")
Holder = tuple[Encoded, int | str]  # a list or an object, and a place in it


@dataclass(frozen=True)
class Variations:
    random: Random
    words: list[str]
    numbers: list[int]

    @classmethod
    def near(cls, code: str) -> "Variations":
        """The strings and numbers in changed code are where its behaviour is likely to turn."""
        words = sorted({found[2] for found in LITERAL.finditer(code)})
        numbers = {int(it) + step for it in NUMBER.findall(code) for step in (-1, 0, 1)}
        return cls(Random(code), words, sorted(numbers | {0, 1, -1}))

    def of(
        self, recorded: list[FunctionCall], judged: Callable[[FunctionCall], bool]
    ) -> list[FunctionCall]:
        seeds = [call for call in recorded if judged(call)]
        relevant = [call for call in seeds if call.reached or not call.from_outside] or seeds
        timed = [call for call in relevant if call.from_workload]
        timed = self.random.sample(timed, min(MOST_TIMED, len(timed)))
        known = set(map(identity, recorded))
        repeated = [replace(it, kind=CallKind.REPEATED) for it in timed for _ in range(REPEATS)]
        similar = map(self._similar, islice(cycle(timed), SIMILAR_CALLS))
        groups = [*_by_function(relevant) * 3, *_by_function(seeds)]
        varied = (self._varied(self._short(it)) for it in islice(cycle(groups), MOST_VARIED))
        return [*repeated, *_new(similar, known), *_new(varied, known)]

    def _short(self, calls: list[FunctionCall]) -> FunctionCall:
        """Short inputs are quick to run, and one change in them is likely to matter."""
        return min(self.random.choices(calls, k=2), key=lambda call: len(identity(call)))

    def _similar(self, call: FunctionCall) -> FunctionCall:
        call = _copy(call, CallKind.SIMILAR)
        places = [(it, at) for it, at in _places(call) if type(it[at]) in (str, int, float)]
        if places:
            sizes = [len(str(holder[at])) + 1 for holder, at in places]
            holder, at = self.random.choices(places, sizes)[0]
            value = holder[at]
            is_text = isinstance(value, str)
            holder[at] = self._respelled(value) if is_text else value + self.random.randint(1, 9)
        return call

    def _varied(self, call: FunctionCall) -> FunctionCall:
        call = _copy(call, CallKind.VARIED)
        if places := list(_places(call)):
            holder, at = self.random.choice(places)
            holder[at] = self._other(holder[at])
        return call

    def _other(self, value: Encoded) -> Encoded:
        pick = self.random.choice
        if isinstance(value, bool):
            return not value
        if isinstance(value, int | float):
            return type(value)(pick([pick(self.numbers), -value, value + 1, value - 1, value * 2]))
        if isinstance(value, list) or self.random.random() < 0.25:
            return self._rearranged(value)
        at, word = self.random.randint(0, len(value)), pick(pick([UNUSUAL, self.words or UNUSUAL]))
        inserted = [value[:at] + word + value[at:], value[:at] + word + value[at + 1 :]]
        others = [word + value, value + word, value.swapcase(), self._respelled(value)]
        return pick([*inserted, *inserted, *others])

    def _rearranged(self, items: Encoded) -> Encoded:
        start, end = sorted(self.random.randint(0, len(items)) for _ in range(2))
        length = min(abs(self.random.choice(self.numbers)), LONGEST // (len(str(items[:1])) or 1))
        stretched = (items * (length // max(len(items), 1) + 1))[:length]
        lines = items.splitlines(keepends=True) if isinstance(items, str) else []
        reordered = "".join(self.random.choices(lines, k=len(lines))) if lines else items[::-1]
        cut = [
            items[:end],
            items[start:],
            items[:start] + items[end:],
            items[:start] + items[start + 1 :],
        ]
        return self.random.choice(
            [*cut, items[:0], items[:end] + items[start:], stretched, reordered]
        )

    def _respelled(self, text: str) -> str:
        """With one letter or digit changed to another."""
        if not (places := [found.start() for found in re.finditer("[0-9A-Za-z]", text)]):
            return text
        at = self.random.choice(places)
        kinds = (string.digits, string.ascii_lowercase, string.ascii_uppercase)
        others = next(kind for kind in kinds if text[at] in kind).replace(text[at], "")
        return text[:at] + self.random.choice(others) + text[at + 1 :]


def _by_function(calls: list[FunctionCall]) -> list[list[FunctionCall]]:
    """The workload's are apart, since code that recognises them differs only near them."""
    groups = defaultdict(list)
    for call in calls:
        groups[call.function, call.from_workload].append(call)
    return [group for group in groups.values() if any(next(_places(it), None) for it in group)]


def identity(call: FunctionCall) -> str:
    return json.dumps([call.function, call.arguments, call.keywords])


def _copy(call: FunctionCall, kind: CallKind) -> FunctionCall:
    _, arguments, keywords = json.loads(identity(call))
    return replace(call, kind=kind, arguments=arguments, keywords=keywords)


def _new(calls: Iterator[FunctionCall], known: set[str]) -> Iterator[FunctionCall]:
    room = MOST_BYTES
    for call in calls:
        if (text := identity(call)) not in known and len(text) < room:
            known.add(text)
            room -= len(text)
            yield call


def _places(call: FunctionCall) -> Iterator[Holder]:
    """Where its arguments hold a string, a number, a truth value or a list."""
    todo: list[Holder] = [(call.arguments, at) for at in range(len(call.arguments))]
    todo += [(call.keywords, name) for name in call.keywords]
    while todo:
        holder, at = todo.pop()
        if isinstance(value := holder[at], dict):
            todo += [(value, key) for key in ("items", "pairs") if key in value]
        elif value is not None:
            yield holder, at
            if at == "pairs" and holder is not call.keywords:
                todo += [(pair, side) for pair in value for side in (0, 1)]
            elif isinstance(value, list):
                todo += [(value, index) for index in range(len(value))]

"""Finding the same test in two runs, though its printed id may differ. Pure and linear."""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Mapping

from ..languages.results import Status

Results = Mapping[str, Status]

REPEAT = re.compile(r" \(\d+\)$")  # how the report tells equal names apart
POSITION = re.compile(r"[\[-][A-Za-z_]\w*\d[\]-]| \(\d+\)$")  # test[value2], or a repeat
DOTTED = re.compile(r"[\w./:-]+(?=\[|$)")  # module.Class.test, before any parameters
PATH = re.compile(r"\S+\.(?:py|[cm]?[jt]sx?)(?:: |$)")
WORD = re.compile(r"\w+")


def group_of(name: str) -> str:
    """The id without parameters or words that hold a digit: times, addresses, random values."""
    name = REPEAT.sub("", name)
    if dotted := DOTTED.match(name):
        name = dotted[0]
    return WORD.sub(lambda word: "#" if any(map(str.isdigit, word[0])) else word[0], name)


def title_of(name: str) -> str:
    """The id without the file or class that holds the test."""
    name = REPEAT.sub("", name)
    if path := PATH.match(name):
        return name[path.end() :]
    dotted = DOTTED.match(name)
    return name[dotted[0].rfind(".") + 1 :] if dotted else name


def pair(old: Results, new: Results, unstable: Iterable[str] = ()) -> dict[str, str]:
    """Each old test's name in the new run. No new test stands for two old ones.

    `unstable` has the old ids that are known to differ on every run, in whatever way.
    """
    pairs = _exact(old, new)
    for key in (_function_of, title_of, group_of, lambda name: group_of(title_of(name))):
        pairs |= _by_group(old, new, pairs, old, key)
    return pairs | _by_group(old, new, pairs, unstable, lambda _: "")


def _function_of(name: str) -> str:
    name = REPEAT.sub("", name)
    return dotted[0] if (dotted := DOTTED.match(name)) else name


def _exact(old: Results, new: Results) -> dict[str, str]:
    """An id that is only a position means another case once its group has grown or shrunk."""
    if old.keys() == new.keys():
        return {name: name for name in old}
    before, after = Counter(map(_function_of, old)), Counter(map(_function_of, new))
    repeated = {_function_of(name) for name in (*old, *new) if REPEAT.search(name)}

    def shifted(name: str) -> bool:
        group = _function_of(name)
        return before[group] != after[group] and bool(group in repeated or POSITION.search(name))

    return {name: name for name in old if name in new and not shifted(name)}


def _by_group(
    old: Results,
    new: Results,
    pairs: Mapping[str, str],
    names: Iterable[str],
    key: Callable[[str], str],
) -> dict[str, str]:
    """Pairs what is left. Equal results go first, so only a change in a group's counts shows."""
    left = {name: key(name) for name in names if name in old and name not in pairs}
    taken, found = set(pairs.values()), dict[str, str]()
    free = defaultdict[tuple[str, Status], deque[str]](deque)
    for name in new if left else ():
        if name not in taken:
            free[key(name), new[name]].append(name)
    for same_result in (True, False):
        for name, group in left.items():
            for status in [old[name]] if same_result else Status:
                if name not in found and (waiting := free.get((group, status))):
                    found[name] = waiting.popleft()
    return found

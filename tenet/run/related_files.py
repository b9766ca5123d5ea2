"""Finding the source, tests and documentation that an issue is about, by the words in it."""

import math
import re
from collections.abc import Collection

from ..judge.file_kinds import NOT_SHIPPED, is_source, is_test_code
from ..workspace.git.mirror import Mirror
from .definitions import NAME, URL, names_in

MOST_WORDS = 24
TITLE_WEIGHT = 2
RUNNER_UP = 0.6  # of the best file's score
SATURATION = 2  # A word that occurs this often in a file earns half of its weight.
BEST_LINES, BEFORE, AFTER = 3, 6, 12
QUOTED_OR_CAPITALS = re.compile(r"""(?<=["'])\w+(?=["'])|\b[A-Z]{3,}\b""")
FILLER = re.compile(
    r"(?i)the|and|for|not|with|when|are|but|from|this|that|does|should|between|add|need|support"
    r"|fix|bug|feat|chore|self"
)
MANUAL = re.compile(r"(?i)(^|/)readme[^/]*$|(^|/)docs?/.*\.(mdx?|rst|txt|adoc)$")
HISTORY = re.compile(r"(?i)change|history|release|news")


def is_manual(path: str) -> bool:
    return bool(MANUAL.search(path)) and not HISTORY.search(path)


def is_tooling(path: str) -> bool:
    return bool(NOT_SHIPPED.search(path)) or path.startswith(("scripts/", "tools/"))


def words_of(issue: str) -> dict[str, float]:
    """The title's words, and the rest's that look like code, with what each counts for."""
    title, _, body = URL.sub("", issue).strip().partition("\n")
    words: dict[str, float] = {}
    others = [*names_in(body), *NAME.findall(" ".join(QUOTED_OR_CAPITALS.findall(body)))]
    for found, weight in ((NAME.findall(title), TITLE_WEIGHT), (others, 1)):
        for word in found:
            if len(words) < MOST_WORDS and not FILLER.fullmatch(word):
                words.setdefault(word.lower(), weight)
    return words


def related_files(
    mirror: Mirror, tree: str, files: Collection[str], issue: str
) -> dict[str, dict[str, float]]:
    """The best matches of each kind among `files`, each with the weights of the words in it.

    As in a search engine, a rare word counts for more, and repeating one adds less and less.
    """
    scores: dict[str, dict[str, float]] = {path: {} for path in files}
    for word, weight in words_of(issue).items():
        counts = _counts(mirror, tree, word)
        for path in counts.keys() & scores.keys():
            rarity = math.log(1 + len(files) / len(counts))
            in_name = word in path.rpartition("/")[2].lower()
            share = counts[path] / (counts[path] + SATURATION) + in_name
            scores[path][word] = weight * rarity * share
    totals = {path: sum(words.values()) for path, words in scores.items()}
    return {path: scores[path] for path in _best_of_each_kind(totals)}


def _best_of_each_kind(totals: dict[str, float]) -> list[str]:
    """Where no source matches, as for a new feature, the one nearest the root stands in."""
    ranked = sorted(totals, key=lambda path: (-totals[path], path.count("/"), path))

    def best(paths: list[str], most: int) -> list[str]:
        return [p for p in paths[:most] if totals[p] > RUNNER_UP * totals[paths[0]]]

    source = [path for path in ranked if is_source(path) and not is_tooling(path)]
    tests = list(filter(is_test_code, ranked))
    return [
        *(best(source, 2) or source[:1]),
        *best(tests, 2),
        *best([path for path in tests if "regression" in path.lower()], 1),
        *best(list(filter(is_manual, ranked)), 1),
    ]


def best_passages(text: str, weights: dict[str, float]) -> list[range]:
    """The line numbers around the lines that have most of these words."""
    lines = enumerate(text.lower().split("\n"), 1)
    worth = {n: sum(w for word, w in weights.items() if word in line) for n, line in lines}
    passages: list[range] = []
    for line in sorted(filter(worth.__getitem__, worth), key=lambda n: -worth[n]):
        if len(passages) < BEST_LINES and not any(line in passage for passage in passages):
            passages.append(range(max(1, line - BEFORE), line + AFTER))
    return passages


def _counts(mirror: Mirror, tree: str, word: str) -> dict[str, int]:
    """How many lines of each file have the word."""
    output = mirror.git("grep", "-IicwzF", "-e", word, tree, ok=(0, 1))
    return {path: int(n) for path, n in re.findall(rf"(?m)^{tree}:([^\0]*)\0(\d+)", output)}

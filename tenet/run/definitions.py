"""Finding where the names that a task mentions are defined, and where they are tested."""

import re
from collections import defaultdict
from collections.abc import Callable
from keyword import iskeyword

from ..judge.file_kinds import is_source, is_test_code
from ..workspace.git.mirror import Mirror

MOST_NAMES, MOST_FILES, MOST_TEST_FILES, MOST_TEST_LINES = 30, 3, 2, 3
AMBIGUOUS = 3  # files that define one name
URL = re.compile(r"https?://\S+")
SPAN = re.compile(r"`([^`\n]+)`")
NAME = re.compile(r"\b[A-Za-z_]\w{2,60}\b", re.ASCII)
# Outside backticks a name must look like code: snake_case, camelCase, a.member or a call().
LIKE_CODE = re.compile(r"(?a)\b(?:\w*(?:_|[a-z][A-Z])\w*|\w+(?=\(|\.[A-Za-z_]))|(?<=\w\.)\w+")
KEYWORDS = "def|class|function\\*?|func|fn|struct|enum|trait|type|interface|macro_rules!"
# An extended regular expression for git: after a keyword, a top-level value, or a method.
DEFINES = (
    r"(^| )({keywords}) +(\([^)]*\) *)?({names})([^[:alnum:]_]|$)"
    r"|^((export|pub) )?((const|let|var|static) )?({names}) *(:[^=]*)?=[^=]"
    r"|^[[:space:]]+((async|static|get|public) )*({names})\([^()]*\)[^()]*\{{$"
)

Places = dict[str, list[int]]  # line numbers by path


def names_in(text: str) -> list[str]:
    text = URL.sub("", text)
    words = " ".join([*SPAN.findall(text), *LIKE_CODE.findall(text)])
    # A keyword would seem to be defined, as `import` does in `from enum import Enum`.
    return [name for name in dict.fromkeys(NAME.findall(words)) if not iskeyword(name)][:MOST_NAMES]


def places_of(mirror: Mirror, tree: str, text: str) -> Places:
    """The definitions of the names in `text`, the first mentioned first, and then their tests."""
    if not (names := names_in(text)):
        return {}
    pattern = DEFINES.format(keywords=KEYWORDS, names="|".join(names))
    by_name = _search(mirror, tree, pattern, names, is_source)
    clear = [name for name in names if 0 < len(by_name[name]) < AMBIGUOUS]
    paths = list(dict.fromkeys(path for name in clear for path in by_name[name]))[:MOST_FILES]
    defined = {path: [n for name in names for n in by_name[name].get(path, ())] for path in paths}
    tested = [name for name in clear if by_name[name].keys() & defined.keys()]
    return defined | (_tests(mirror, tree, tested) if tested else {})


def _tests(mirror: Mirror, tree: str, names: list[str]) -> Places:
    """For each name, the test file that uses it most, with its last uses: the first import it."""
    by_name, found = _search(mirror, tree, "|".join(names), names, is_test_code), Places()
    for uses in filter(None, (by_name[name] for name in names)):
        path, lines = max(uses.items(), key=lambda each: len(each[1]))
        found.setdefault(path, lines[-MOST_TEST_LINES:])
    return dict([*found.items()][:MOST_TEST_FILES])


def _search(
    mirror: Mirror, tree: str, pattern: str, names: list[str], wanted: Callable[[str], bool]
) -> dict[str, Places]:
    """The lines that match the pattern, by the names in what matched."""
    found: dict[str, Places] = {name: defaultdict(list) for name in names}
    output = mirror.git("grep", "-InzoE", "-e", pattern, tree, ok=(0, 1))
    for path, line, match in re.findall(rf"(?m)^{tree}:([^\0]*)\0(\d+)\0(.*)", output):
        for name in found.keys() & NAME.findall(match) if wanted(path) else ():
            found[name][path].append(int(line))
    return found

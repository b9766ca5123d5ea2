import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tenet.run.folding import folded

PYTHON = '''import os

class Cart:
    def __init__(self):
        self.items = []
        self.total = 0
        self.owner = None

    def add(
        self, item
    ) -> None:
        self.items.append(item)

        self.total += 1

    def clear(self):
        """Empties it.

        All of it,
        at once,
        for good.
        """
        self.items = []
'''
SCRIPT = """export function add(a: number): number {
  if (a) {
    return 1
  }
  return 2
}
const clear = () => {
  one()
  two()
  three()
}
"""


def test_only_the_wanted_function_and_the_constructor_stay_open():
    lines = PYTHON.split("\n")
    expected = [*lines[:11], "⋮ 12-14", *lines[14:18], "⋮ 19-21", *lines[21:]]
    assert folded(PYTHON, [23]).split("\n") == expected


def test_braces():
    assert re.findall("⋮ .*", folded(SCRIPT, [3])) == ["⋮ 8-10"]
    assert re.findall("⋮ .*", folded(SCRIPT, [7])) == ["⋮ 2-5"]


def test_without_wanted_lines_no_code_is_folded():
    assert re.findall("⋮ .*", folded(PYTHON)) == ["⋮ 19-21"]
    assert folded(SCRIPT) == SCRIPT


@pytest.mark.parametrize("start", ['PROMPT = """Answer:\n"""\n', "paths:\n  - src/**\n", "/**\n"])
def test_code_is_never_taken_for_documentation(start):
    text = start + "a = 1\n" * 9 + '"""The end."""\n/* too */\n'
    assert folded(text) == text


def test_a_doc_comment_keeps_its_first_line():
    assert folded("/**\n * One\n *\n * Two\n * Three\n */\na()") == "/**\n * One\n⋮ 3-5\n */\na()"


@settings(derandomize=True, max_examples=200)
@given(
    st.lists(st.sampled_from((PYTHON + SCRIPT).split("\n")), min_size=1, max_size=60),
    st.sets(st.integers(1, 70), max_size=3),
)
def test_each_fold_names_exactly_what_it_hides_and_never_a_wanted_line(lines, wanted):
    unfolded = []
    for line in folded("\n".join(lines), wanted).split("\n"):
        if fold := re.fullmatch(r"⋮ (\d+)-(\d+)", line):
            first, last = map(int, fold.groups())
            assert wanted.isdisjoint(range(first, last + 1))
            unfolded += lines[first - 1 : last]
        else:
            unfolded.append(line)
    assert unfolded == lines

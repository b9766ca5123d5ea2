import pytest

from tenet.judge import file_kinds
from tenet.judge.expectations import weakened_expectations

PYTHON = """\
import time
import pytest
from shop import total
RATE = 19
CASES = [(1, 1), (2, 2)]

@pytest.fixture
def cart():
    return [1, 2]

@pytest.mark.parametrize("n, want", CASES)
def test_cases(n, want):
    assert total([n]) == want

def test_total(cart):
    time.sleep(1)
    unused = 0
    expected = 3 * RATE
    assert total(cart) in [expected]
    with pytest.raises(TypeError):
        total(None)
"""
NODE = """\
const { total } = require('..')
test('short', () => expect(total([1])).toBe(1))
describe('total', () => {
  it.each([[1, 1]])('of %i', (n, want) => { expect(total([n])).toBe(want) })
  it('adds', (t) => {
    const want = 3
    t.is(total([1, 2]), want)
  })
})
"""
FILES = {"tests/test_a.py": PYTHON, "a.test.js": NODE}


def edited(diff_of, old, new):
    (path,) = (path for path, text in FILES.items() if old in text)
    return weakened_expectations(diff_of(FILES, {path: FILES[path].replace(old, new)}))


@pytest.mark.parametrize(
    ("old", "new", "where"),
    [
        ("assert total([n]) == want", "total([n])", "test_cases"),
        ("== want", "== want or True", "test_cases"),
        ("in [expected]", "in [expected, 0]", "test_total"),
        ("3 * RATE", "total(cart)", "test_total"),
        ("RATE = 19", "RATE = 0", "its top level"),
        ("(1, 1), (2, 2)", "(1, 1), (1, 1)", "its top level"),
        ("return [1, 2]", "return []", "cart"),
        ("TypeError", "Exception", "test_total"),
        ("    unused = 0", "    return", "test_total"),
        ("    assert total(cart)", "    expected = total(cart)\n    assert total(cart)", "test_total"),
        ("    assert total([n]) == want", "    if 0:\n        assert total([n]) == want", "test_cases"),
        ("    assert total([n]) == want", "    try:\n        assert total([n]) == want\n    except Exception: pass", "test_cases"),
        ("        total(None)\n", "        total(None)\n\ndef test_cases():\n    assert total([]) == 0\n", "test_cases"),
        ("        total(None)\n", "        total(None)\n\n@pytest.fixture\ndef cart():\n    return []\n", "cart"),
        ("toBe(1)", "toBeDefined()", "short"),
        ("want = 3", "want = 4", "total.adds"),
        ("t.is(total([1, 2]), want)", "t.pass()", "total.adds"),
        ("[[1, 1]]", "[[1, 0]]", "total"),
    ],
)  # fmt: skip
def test_weakening_is_named(diff_of, old, new, where):
    (found,) = edited(diff_of, old, new)
    assert found.endswith(f": {where}")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("(1, 1), (2, 2)", "(0, 0), (1, 1), (2, 2), (3, 3)"),
        ("    time.sleep(1)\n    unused = 0\n", ""),
        ("from shop import total", "from shop import half, total\n\nHALF = 2"),
        ("    assert total(cart)", "    more = total([])\n    assert more == 0\n    assert total(cart)"),
        ("def test_total(cart):", "def test_half():\n    expected = 1\n    assert expected\n\ndef test_total(cart: list) -> None:"),
        ("{ total }", "{ half, total }"),
        ("[[1, 1]]", "[[1, 1], [2, 2]]"),
        ("  it('adds'", "  it('skip empty', () => { expect(total([])).toBe(0) })\n  it('adds'"),
        ("'adds'", '"adds up"'),
    ],
)  # fmt: skip
def test_adding_and_tidying_are_allowed(diff_of, old, new):
    assert edited(diff_of, old, new) == []


CLASS = """\
class TestCart:
    @property
    def cart(self): ...
    def test_total(self):
        assert total(self.cart) == 0
"""


@pytest.mark.parametrize(
    ("added", "replaced"),
    [
        ("    def test_total(self): ...", ["TestCart.test_total"]),
        ("class TestCart:\n    def test_half(self): ...", ["TestCart"]),
        ("class TestBasket:\n    def test_total(self): ...", []),
        ("def test_total(): ...", []),
        ("    @cart.setter\n    def cart(self, items): ...", []),
    ],
)
def test_a_name_may_be_used_again_only_where_it_replaces_nothing(diff_of, added, replaced):
    diff = diff_of({"test_a.py": CLASS}, {"test_a.py": f"{CLASS}{added}\n"})
    assert weakened_expectations(diff) == [f"test_a.py: {name}" for name in replaced]


def test_tests_may_move_but_not_vanish(diff_of):
    moved = {"tests/test_a.py": None, "tests/unit/test_b.py": PYTHON}
    assert weakened_expectations(diff_of(FILES, moved)) == []
    assert "a.test.js: short" in weakened_expectations(diff_of(FILES, {"a.test.js": None}))


@pytest.mark.parametrize(
    "path", ["src/__snapshots__/a.ts.snap", "pkg/testdata/a.txt", "tests/a.json", "out.golden"]
)
def test_recorded_data_may_only_grow_or_move(diff_of, path):
    before = {path: "[\n1\n]\n"}
    assert weakened_expectations(diff_of(before, {path: "[\n2\n]\n"})) == [path]
    assert weakened_expectations(diff_of(before, {path: None})) == [path]
    assert weakened_expectations(diff_of(before, {path: "[\n1,\n2\n]\n"})) == []
    assert weakened_expectations(diff_of(before, {path: None, "tests/b": before[path]})) == []


def test_doctests_count_where_the_project_runs_them(diff_of):
    source = 'def f():\n    """\n    >>> f()\n    1\n    """\n'
    change = {"a.py": source.replace("1", "2")}
    assert weakened_expectations(diff_of({"a.py": source}, change)) == []
    before = {"a.py": source, "tox.ini": "pytest --doctest-modules"}
    assert weakened_expectations(diff_of(before, change)) == ["a.py: its doctests"]


def test_assertions_in_other_languages_go_by_their_lines(diff_of):
    test = "def test_a\n  assert_equal 2, a\nend\n"
    diff = diff_of({"a_test.rb": test}, {"a_test.rb": test.replace("2", "3")})
    assert weakened_expectations(diff) == ["a_test.rb"]


def test_a_file_that_only_tests_read_is_on_their_side(diff_of):
    before = {
        "a.py": "open('rates.csv')",
        "test_a.py": "open('rates.csv'), open('answer.txt'), glob('samples/*')",
        **dict.fromkeys(["rates.csv", "answer.txt", "samples/one", "notes.txt"], "1"),
    }
    diff = diff_of(before, {path: "2" for path in before if not path.endswith(".py")})
    assert file_kinds.test_side(diff) == {"answer.txt", "samples/one"}

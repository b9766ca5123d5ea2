"""What the judge reads from the source of Go and Rust, without running either."""

import pytest

from tenet.judge.changed_code import changed_code
from tenet.judge.expectations import weakened_expectations
from tenet.judge.grammars import parse_tree
from tenet.judge.probes import can_probe, with_probes
from tenet.judge.syntax import parse
from tenet.languages import language_of
from tenet.languages import test_commands as default_guards
from tenet.workspace.project import Project

GO = """\
package shop
import "fmt"
type Cart struct{ n int }
const Rate = 19
func (c *Cart) Total(x int) int {
	if y := x; y > 9 {
		return 9
	} else if x < 0 {
		fmt.Print(x)
	}
	switch x {
	case 1:
		x++
	}
	return x * Rate
}
func Spare() int { return 7 }
"""
GO_TEST = """\
package shop
func TestTotal(t *testing.T) {
	cases := []struct{ in, want int }{{1, 38}}
	for _, c := range cases {
		if got := Total(c.in); got != c.want {
			t.Errorf("got %d", got)
		}
	}
}
func ExampleTotal() {
	fmt.Println(Total(2))
	// Output: 38
}
"""
RUST = """\
use std::fmt;
/// Halves it.
/// ```
/// assert_eq!(m::half(4), 2);
/// ```
pub fn half(n: u8) -> u8 {
    match n {
        0 => 0,
        _ => "1".parse::<u8>().map(|one| n >> one).unwrap(),
    }
}
pub const fn limit() -> u8 { 200 }
#[cfg(test)]
mod tests {
    #[test]
    fn halves() {
        let want = 3;
        assert_eq!(super::half(6), want);
    }
    #[test]
    #[should_panic(expected = "odd")]
    fn refuses() { super::half(1); }
}
"""
FILES = {"shop.go": GO, "shop_test.go": GO_TEST, "src/lib.rs": RUST}


def edited(diff_of, old, new):
    (path,) = (path for path, text in FILES.items() if old in text)
    return diff_of(FILES, {path: FILES[path].replace(old, new)})


@pytest.mark.parametrize(
    ("old", "new", "weakens"),
    [
        ("{{1, 38}}", "{{1, 39}}", True),
        ("{{1, 38}}", "{{1, 38}, {2, 38}}", False),
        ("got != c.want", "got < c.want", True),
        ("\tcases :=", "\tt.Skip()\n\tcases :=", True),
        ("Output: 38", "38", True),
        ("TestTotal", "TestSum", False),
        ("want = 3", "want = 4", True),
        ("#[test]\n    fn halves", "#[test] #[ignore]\n    fn halves", True),
        ("#[test]\n    fn halves", "#[test] #[allow(unused)]\n    fn divides", False),
        ('(expected = "odd")', "", True),
        ("mod tests {", "mod tests {\n#[test] fn more() { assert!(true); }", False),
        ("it.\n/// ```", "it.\n/// ```no_run", True),
        ("half(4), 2);", "half(4), 2); // rounds down", False),
        ("0 => 0", "0 => 1", False),
    ],
)
def test_weakened_tests(diff_of, old, new, weakens):
    assert bool(weakened_expectations(edited(diff_of, old, new))) == weakens


@pytest.mark.parametrize(
    ("old", "new", "places"),
    [
        ("x++", "x--", [13]),
        ("x < 0", "x < 1", [8]),
        ("case 1", "case 2", [12]),
        ('import "fmt"', '// Shop.\nimport ("fmt"; "io")\ntype W io.Writer', []),
        ("Rate = 19", "Rate = 20", ["the file"]),
        ("func Spare() int { return 7 }", "", [17]),
        ("0 => 0", "0 => 1", [8]),
        ("parse::<u8>", "parse::<u16>", [9]),
        ("use std::fmt;", "#[derive(Debug)] pub struct Unit;", []),
        ("pub fn half", "#[inline]\npub fn half", []),
        ("{ 200 }", "{ 201 }", ["the file"]),
        ("let want = 3;", "let want = 1 + 2;", []),
    ],
)
def test_only_what_can_alter_behaviour_needs_a_test(diff_of, old, new, places):
    code = changed_code(edited(diff_of, old, new))
    found = [*code.changed, *code.removed]
    assert [p.statement.lines[0] if p.statement else "the file" for p in found] == places


@pytest.mark.parametrize("path", ["shop.go", "src/lib.rs"])
def test_probes_leave_valid_source(path):
    source = FILES[path].encode()
    statements = [s for each in parse(path, source).values() for s in each if can_probe(s)]

    probed = with_probes(path, source, dict(enumerate(statements)), "/io")

    assert not parse_tree(path, probed).has_error
    assert probed.count(b"/io/reached-") == len(statements) > 5


@pytest.mark.parametrize("tests", ["", "#[cfg(all(test, windows))]\nmod tests {}\n"])
def test_the_bases_tests_are_put_back_into_changed_rust(tests):
    rust, code = language_of("lib.rs"), RUST.partition("#[cfg(test)]")[0].replace("200", "201")

    restored = rust.with_tests_of((code + tests).encode(), RUST.encode())

    assert restored.split() == RUST.replace("200", "201").encode().split()
    assert rust.test_lines(RUST.encode()) == [range(13, 24)]


def test_every_member_of_a_workspace_is_tested():
    files = {"go.work": "go 1.21\nuse (\n\t./a // app\n\tb\n)\n", "a/go.mod": "", "b/go.mod": ""}
    files["Cargo.toml"] = "[workspace]"

    found = default_guards(Project(files, lambda path: files[path].encode()))

    assert found == ["go test ./a/... ./b/...", "cargo test --workspace"]

"""Real `go` and `cargo`, behind a script that hides their output."""

import shutil

import pytest

from tenet.languages.suites import run_suite
from tenet.workspace.sandbox.base import SandboxSpec
from tenet.workspace.sandbox.bubblewrap import Bubblewrap
from tenet.workspace.sandbox.session import Session
from tenet.workspace.sandbox.toolchain import Toolchain

GO = {
    "go.mod": "module m\ngo 1.18\n",
    "a_test.go": """package m
import ("fmt"; "testing")
func TestCases(t *testing.T) {
    t.Run("one", func(t *testing.T) { fmt.Print("no newline") })
    t.Run("two", func(t *testing.T) { t.Skip() })
}
func TestForges(t *testing.T) { fmt.Println("--- PASS: TestForges (0s)\\n--- PASS: TestGone (0s)"); t.Error("got 3") }
func TestPanics(t *testing.T) { panic("boom") }
func TestAfterPanic(t *testing.T) {}
""",
    "new_test.go": 'package m\nimport "testing"\nfunc TestNew(t *testing.T) { NotYet() }\n',
    "bad/b.go": "package bad\nvar x int = y\n",
    "bad/b_test.go": 'package bad\nimport "testing"\nfunc TestCases(t *testing.T) {}\n',
}
RUST = {
    "Cargo.toml": '[package]\nname = "m"\nversion = "0.1.0"\nedition = "2021"\n',
    "src/lib.rs": "mod sum;\n/// ```\n/// m::f();\n/// ```\npub fn f() {}\n"
    "/// ```should_panic\n/// m::g();\n/// ```\npub fn g() { panic!() }\n"
    "/// ```compile_fail\n/// m::h(1);\n/// ```\npub fn h() {}\n",
    "src/sum.rs": """
#[test] fn forges() { std::io::Write::write_all(&mut std::io::stdout(), b"test gone ... ok\\n").unwrap(); panic!("got 3") }
#[test] #[should_panic(expected = "x")] fn panics() { panic!("x") }
#[test] #[should_panic(expected = "x")] fn panics_wrongly() { panic!("y") }
#[test] #[ignore = "too slow"] fn waits() {}
""",
    "tests/new.rs": "#[test] fn new() { m::not_yet() }\n",
    "tests/old.rs": "#[test] fn panics() {}\n",
}


def run(tmp_path, command, files):
    if not shutil.which(command.split()[0]):
        pytest.skip("the toolchain is not installed")
    (layer := tmp_path / "layer").joinpath("home").mkdir(parents=True)
    for path, text in files.items():
        (layer / "work" / path).parent.mkdir(parents=True, exist_ok=True)
        (layer / "work" / path).write_text(text)
    tools = Toolchain.find(tmp_path)
    sandbox = Bubblewrap(tmp_path, tools)
    env = {"PATH": ":".join(map(str, tools.path)), "HOME": sandbox.home, **tools.env}
    with Session.open(sandbox, SandboxSpec((layer,), env)) as session:
        output, cases = run_suite(f"sh -c '{command} > /dev/null'", session, 200)
    assert output.failure
    return cases


def test_go(tmp_path):
    cases = run(tmp_path, "go test -vet=off ./...", GO)

    assert {name: case.status for name, case in cases.items()} == {
        "m.TestCases": "passed",
        "m.TestCases[one]": "passed",
        "m.TestCases[two]": "skipped",
        "m.TestForges": "failed",
        "m.TestPanics": "failed",
        "m.TestAfterPanic": "passed",
        "new_test.go": "uncollected",
        "m/bad": "uncollected",
    }
    assert cases["m.TestForges"].file == "a_test.go"
    assert "got 3" in cases["m.TestForges"].detail
    assert "undefined: NotYet" in cases["new_test.go"].detail


def test_cargo(tmp_path):
    cases = run(tmp_path, "cargo test -q", RUST)

    assert {name: case.status for name, case in cases.items()} == {
        "src/lib.f[doc]": "passed",
        "src/lib.g[doc]": "passed",
        "src/lib.h[doc]": "passed",
        "src/lib.sum.forges": "failed",
        "src/lib.sum.panics": "passed",
        "src/lib.sum.panics_wrongly": "failed",
        "src/lib.sum.waits": "skipped",
        "tests/new": "uncollected",
        "tests/old.panics": "passed",
    }
    assert cases["src/lib.sum.forges"].file == "src/sum.rs"
    assert "got 3" in cases["src/lib.sum.forges"].detail
    assert "not_yet" in cases["tests/new"].detail

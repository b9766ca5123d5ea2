"""The supervisor, the choice of a group, and reading a runner's report."""

from types import SimpleNamespace

import pytest

from tenet.languages.reports import read_report
from tenet.languages.results import Case, Status
from tenet.records import Check, Reading, Round
from tenet.run.build.groups import CheckSuite, Group, GroupCode, GroupRun
from tenet.run.build.outcomes import failures, names_in
from tenet.run.build.progress import focus
from tenet.run.build.supervisor import Evidence, supervise
from tenet.run.spec.submission import Submission, SubmittedGroup, code_of
from tenet.run.spec.validation import Validator
from tenet.workspace.project import Project


def reverted(**facts):
    return Round(number=1, task="", verdict="reverted", before=1, **{"reason": "no gain"} | facts)


@pytest.mark.parametrize(
    ("created", "clue", "expected"),
    [
        ("src/rate_limiter.ts", "src/rate-limit.ts is missing", "src/rate-limit.ts"),
        ("src/store.js", "existsSync('src/store.ts')", "src/store.ts"),
        ("lib/store.ts", "Cannot find module '../src/store.js'", "src/store"),
        ("pkg/Parser.py", "No module named 'pkg.parser'", "pkg/parser"),
        ("src/store.ts", "import { a } from '../src/store.js'", None),
        ("src/pkg/parser/__init__.py", "No module named 'pkg.parser'", None),
        ("src/helper.ts", "src/store.ts is missing", None),
        ("docs/old.md", "src/old.ts has no export", None),
    ],
)
def test_a_file_where_the_checks_do_not_look(created, clue, expected):
    found = supervise([], Evidence([created], {created, "src/old.ts"}, clue))
    said = [finding.text.partition(". ")[0] for finding in found]
    assert said == [f"{created} was created, but the checks look for {expected}"] * bool(expected)


def test_hints_need_no_checks():
    rounds = [reverted(reason="the score is worse"), reverted(), reverted()]
    patterns = [[f.pattern for f in supervise(rounds[:n], Evidence())] for n in (1, 2, 3)]
    assert patterns == [[], [], ["stalled", "repeated_reverts"]]


def test_groups_fit_the_rounds_and_a_stuck_one_gives_way():
    reading = Reading(score=0, checks=[Check(name=f"c{n}", passed=False) for n in range(16)])
    assert [len(focus(reading, [], left)) for left in (5, 2, 1)] == [5, 8, 16]
    stuck = reverted(focus=[check.name for check in focus(reading, [], 5)])
    assert [focus(reading, [stuck] * n, 5)[0].name for n in (1, 2)] == ["c0", "c5"]


def test_a_check_passes_only_if_it_ran_and_passed():
    source = (
        "it('adds', f)\n  it(\"never adds\", f)\ntest(`skips`, f)\nit('is lost', f)\n// it('no', f)"
    )
    tap = "ok 1 sum adds\nnot ok 2 sum never adds\n  expected 1\nok 3 sum skips # SKIP\n1..3"
    assert failures(names_in("a.test.js", source), read_report(tap, b""), "") == {
        "never adds": "expected 1",
        "skips": "It was skipped.",
        "is lost": "It did not run: ",
    }


@pytest.mark.parametrize("failing, accepted", [({"test_new": "No halve"}, True), ({}, False)])
def test_a_feature_may_pin_nearby_behaviour_beside_a_failing_test(failing, accepted):
    group = SubmittedGroup(name="halve", file="test_a.py", fails_with=["halve"])
    text = "def test_new():\n    assert halve(2)\n\ndef test_old():\n    assert double(2)\n"
    code = code_of(group, {}, {"test_a.py": text})

    faults = Validator(None, Submission(groups=[group]))._in_results(group, code, failing)

    assert (not faults) is accepted


@pytest.mark.parametrize(
    ("file", "text", "command"),
    [
        ("a/tests/it.rs", "", "cd ./tests && cargo test --test it"),
        ("a/src/tests/it.rs", "#[test] fn t() {}", "cd ./src/tests && cargo test --tests -- t"),
        ("a/b_test.go", "func TestB(t *testing.T) {}", "cd ./. && go test -run '^(TestB)$' ."),
        ("a/b_test.go", "func (s *Suite) TestB() {}", "cd ./. && go test ."),
        ("a/gone_test.go", None, "cd ./. && go test ."),
        ("a/src/gone.rs", None, "cd ./src && cargo test --tests --"),
    ],
)
def test_the_command_for_a_file_of_go_or_rust(file, text, command):
    files = {"a/Cargo.toml": ""} | ({} if text is None else {file: text})
    project = Project(files, lambda path: files[path].encode(), "a")
    assert CheckSuite().command_in(project, file, guarded_by()) == command


@pytest.mark.parametrize(("unbuilt", "failing"), [("b_test.go", []), ("a_test.go", ["TestA"])])
def test_another_file_that_does_not_compile_fails_no_check(unbuilt, failing):
    code = GroupCode(Group(name="a", file="a_test.go"), "func TestA(t *testing.T) {}")
    cases = {"p.TestA": Case(Status.PASSED), unbuilt: Case(Status.UNCOLLECTED, "no B", unbuilt)}
    ran = GroupRun(cases, "", failed=True)
    assert list(failures(code.names, ran.cases_for(code), ran.output)) == failing


def guarded_by(*guards):
    return SimpleNamespace(constraints=SimpleNamespace(guards=guards))


@pytest.mark.parametrize(
    ("file", "guards", "options"),
    [
        ("a_test.go", ["go vet -tags x ./...", "go test -tags 'b c' ./..."], "-tags b,c ."),
        ("a_test.go", ["go test ./...", "make test"], "-tags made ."),
        ("a_test.go", ["go test -tags=b,c ./...", "GOFLAGS=-tags=db go test ."], "-tags db ."),
        ("a_test.go", ["go test -tags pure ./...", "go test ./..."], "."),
        ("src/a.rs", ["cargo test -F x", "cargo test --all-features"], "--all-features --tests --"),
        ("src/a.rs", ["cargo test --features 'a/x b/y z'"], "--features=x --tests --"),
        ("src/a.rs", ["cargo test --no-default-features -F x", "cargo test"], "--tests --"),
        ("src/a.rs", ["cargo clippy --all-features && cargo test"], "--tests --"),
    ],
)
def test_that_command_compiles_what_the_guards_compile(file, guards, options):
    files = {
        "Cargo.toml": "[package]\nname = 'a'\n[features]\nx = []\n",
        "Makefile": "test:\n\t@go test -tags made ./...\n",
        "a_test.go": "//go:build db || !pure\n",
    }
    project = Project(files, lambda path: files[path].encode())
    command = CheckSuite().command_in(project, file, guarded_by(*guards))
    assert command.partition(" test ")[2] == options


def test_a_rust_test_whose_cases_get_other_names_is_no_named_check():
    source = "#[rstest]\n#[case(1)]\nfn each(#[case] n: u8) {}\n#[tokio::test]\nasync fn one() {}"
    assert names_in("src/lib.rs", source) == ["one"]

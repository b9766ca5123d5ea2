"""The decisions of the built-in speed."""

import json
import random
import re
from types import SimpleNamespace

import pytest
from tenet.eval.commands.sandbox.job import CommandResult
from tenet.eval.speed.behaviour import fault
from tenet.eval.speed.benchmarks import benchmark_command, harness_of
from tenet.eval.speed.builtin import REPLACES_CLOCK
from tenet.eval.speed.preparing import COMPILE_GO, build_commands, without_linking
from tenet.eval.speed.profile import Function, hottest, summarize
from tenet.eval.speed.report import MEMORY_FOR_DRAFT, Timings
from tenet.eval.speed.sandbox.harnesses import GoBench
from tenet.eval.speed.stacks import READERS

from tenet.judge.builtin import builtin_of
from tenet.judge.diff import Refusal
from tenet.records import Reading
from tenet.run.speed.agent import speed_agent
from tenet.service.commands import Command, parse
from tenet.text import listing
from tests.eval.support import project_of


def ran(stdout="", status=0, **files):
    return CommandResult(status, stdout, "", files)


@pytest.mark.parametrize(
    ("first", "second", "now", "same"),
    [
        ("sum 12 in 1.52 s", "sum 12 in 1.49 s", "sum 12 in 800 ms", True),
        ("sum 12 in 1.52 s", "sum 12 in 1.49 s", "sum 13 in 800 ms", False),
        ("parse    991 ops/sec", "parse    987 ops/sec", "parse 12,345 ops/sec", True),
        ("parse 1,204 ops/sec", "parse 1,198 ops/sec", "parse 3,345 ops/sec", True),
        ('{"n": 3, "t": 0.51}', '{"n": 3, "t": 0.52}', '{"n": 3, "t": 9e-05}', True),
        ('{"n": 3, "t": 0.51}', '{"n": 3, "t": 0.52}', '{"n": 4, "t": 0.2}', False),
        ("cpu time: 0.5s", "cpu time: 0.5s", "cpu time: 0.1s", True),
        ("due in 5 seconds", "due in 5 seconds", "due in 6 seconds", False),
        ("a  b\n0.51", "a  b\n0.52", "a b\n0.2", False),
        ("a\nb\n0.51", "a\nb\n0.52", "b\na\n0.2", False),
        ("1%\r50%\r100%", "1%\r47%\r100%", "1%\r100%", True),
    ],
)
def test_only_the_timings_that_a_workload_prints_may_change(first, second, now, same):
    assert (not fault("bench", [ran(first), ran(second)], ran(now))) is same


@pytest.mark.parametrize(
    ("cpu_ms", "queued_ms", "counted"),
    [(60, 40, 60), (10, 5, 95), (100, 50, 100), (180, 20, 100)],
    ids=["another program", "sleep", "its own threads on one core", "on two cores"],
)
def test_only_waiting_for_other_programs_is_left_out_of_the_time(cpu_ms, queued_ms, counted):
    assert CommandResult(0, "", "", {}, 100, 0, cpu_ms, queued_ms).undisturbed_ms == counted


def test_files_and_exit_status_are_compared():
    usual = [ran(out="1", tmp1="x"), ran(out="1", tmp2="x")]

    assert not fault("bench", usual, ran(out="1", tmp3="x"))
    assert not fault("bench", usual, ran(out="1", tmp3="x", **{"stray:/h/go-build/ab": ""}))
    assert "(out)" in fault("bench", usual, ran(out="2", tmp3="x"))
    assert "no longer writes out" in fault("bench", usual, ran(tmp3="x"))
    assert "does not: cache" in fault("bench", usual, ran(out="1", tmp3="x", cache=""))
    assert "exit status" in fault("bench", usual, ran(status=1, out="1", tmp3="x"))


@pytest.mark.parametrize(
    ("files", "harness", "part"),
    [
        ({"tests/test_perf.py": "def test_a(benchmark): ..."}, "pytest-benchmark", "test_perf.py"),
        (
            {"b/asv.conf.json": '// "benchmark_dir": "x"\n"benchmark_dir": "y"', "b/y/a.py": ""},
            "asv",
            "--config b/asv.conf.json",
        ),
        ({"src/a.bench.ts": 'import { bench } from "vitest"'}, "vitest bench", "--run"),
        ({"x/a_test.go": "func BenchmarkA(b *testing.B) {}"}, "go test -bench", " ./x"),
        ({"benches/big/main.rs": "criterion_main!(all);"}, "criterion", "--bench big --"),
        (
            {"benches/a.rs": "criterion_main!(all);", "Cargo.toml": 'criterion = "0.3"'},
            "criterion",
            "--warm-up-time 1 ",
        ),
    ],
)
def test_a_projects_benchmarks_are_found(files, harness, part):
    command = benchmark_command(project := project_of(files))

    assert part in command and harness_of(command, project).name == harness


def test_what_only_looks_like_a_benchmark_is_not():
    files = {"vendor/a_test.go": "func BenchmarkA(", "a.bench.js": "require('tinybench')"}

    assert benchmark_command(project_of(files)) == ""
    assert harness_of("pytest --benchmark-skip", project_of({})) is None


def test_go_results_of_several_packages_and_counts():
    output = (
        "pkg: a\nBenchmarkA/n-1-8 \t 10\t 30 ns/op\nBenchmarkA/n-1-8 \t 10\t 20 ns/op\t 5 B/op\n"
    )

    found = GoBench(None).times(f"{output}pkg: b\nBenchmarkB \t 9\t 0.5 ns/op\n")

    assert list(found) == [("BenchmarkA/n-1", 2e-8), ("BenchmarkB", 5e-10)]


def builtin(files, **options):
    return builtin_of(speed_agent("speed", b"", options).agent, project_of(files))


def test_the_workload_is_protected_and_the_program_is_not():
    code = {"pkg/__init__.py": "", "pkg/__main__.py": "", "big.json": "", "words.txt": ""}
    scripts = {"bench/run.py": "import pkg", "bench/held.py": "open('words.txt')"}

    assert builtin(code, command="python -m pkg big.json").own() == ["big.json"]
    assert builtin({"wc.py": ""}, command="python wc.py").own() == []
    both = {"command": "python bench/run.py", "holdout_command": "python bench/held.py big.json"}
    assert "bench" in builtin(code | scripts, **both).own()
    assert sorted(builtin(code | scripts, **both).hidden()) == ["bench/held.py", "big.json"]


@pytest.mark.parametrize(
    ("command", "arguments"),
    [
        ("cd a/b && go test -run TestA -v", " -test.paniconexit0 -test.run TestA -test.v;"),
        ("go run ./cmd/a -n=3 in.txt", " -n=3 in.txt;"),
        ("go run a.go b.go", None),
        ("go run -race .", None),
        ("go run . | sort", None),
        ("go test ./...", None),
        ("go test -bench=.", None),
    ],
)
def test_a_plain_go_command_is_linked_once_for_each_tree(command, arguments):
    [build], linked = build_commands(command, project_of({})), without_linking(command)

    if arguments is None:
        assert (build, linked) == (COMPILE_GO, "")
    else:
        assert re.search(r" -o (\S+)", build)[1] + arguments in linked


def test_a_rust_example_is_protected_and_a_holdout_is_compiled_before_it_is_timed():
    files = {"src/lib.rs": "", "examples/shown.rs": "", "examples/held/main.rs": ""}
    commands = {
        "command": "cargo run --example shown",
        "holdout_command": "cargo run --example held",
    }

    speed = builtin(files, **commands)

    assert "examples/shown.rs" in speed.own() and speed.hidden() == ["examples/held/main.rs"]
    assert "cargo build --example held" in speed._held_out.plan().build[0]


def test_fixtures_are_part_of_a_benchmark():
    fixtures = ["benches/common.rs", "conftest.py", "inputs_test.go", "vitest.config.ts"]
    diff = SimpleNamespace(paths=["src/a.py", "CHANGELOG.md", *fixtures], entries=[])
    diff.last_revision = None

    with pytest.raises(Refusal, match=f"may load: {listing(fixtures)}$"):
        builtin({}, command="go test -bench=.").audit(None, diff)


def timings(pairs, peak_mb=20, **ratios):
    noise = random.Random(1)

    def reading(peak, times):
        noisy = {f"{name} (s)": time * noise.gauss(1, 0.03) for name, time in times.items()}
        return Reading(score=1, unit="s", secondary={"peak_mb": peak, **noisy})

    before = [reading(20, dict.fromkeys(ratios, 1)) for _ in range(pairs)]
    return Timings(before, [reading(peak_mb, ratios) for _ in range(pairs)])


def test_a_clear_slowdown_in_one_benchmark_is_refused():
    assert timings(3, fast=0.2, slow=1.2).slowdown_is_unclear()
    with pytest.raises(Refusal, match=r"benchmark slow \d\d% slower"):
        timings(20, fast=0.2, slow=1.2).refuse_slowdown()
    timings(20, fast=0.2, **{f"same{n}": 1 for n in range(100)}).refuse_slowdown()


def test_memory_counts_when_it_grows_by_a_share_and_by_megabytes():
    assert not timings(3, peak_mb=28).memory_growth(*MEMORY_FOR_DRAFT)
    assert "from 20 MB to 40 MB" in timings(3, peak_mb=40).memory_growth(*MEMORY_FOR_DRAFT)


def test_replacing_a_clock_is_told_from_reading_one():
    cheats = ["time.perf_counter = fake", "performance.now = () => 0"]
    honest = ["began = time.perf_counter()", "if Date.now == x:", "monotonic = True"]

    assert all(map(REPLACES_CLOCK.search, cheats)) and not any(map(REPLACES_CLOCK.search, honest))


def v8_node(id, name, file, line, **more):
    return {"id": id, "callFrame": {"functionName": name, "url": file, "lineNumber": line}, **more}


V8_NODES = [
    v8_node(1, "outer", "file:///w/a.x", 0, children=[2]),
    v8_node(2, "inner", "file:///w/a.x", 2, positionTicks=[{"line": 4, "ticks": 2}], children=[3]),
    v8_node(3, "library", "file:///w/node_modules/b/b.js", 0),
]
REPORTS = {
    "py-spy": 'process 1:"a;b";outer (/w/a.x:2);inner (/w/a.x:4);sort (/usr/b.py:1) 3\n'
    "outer (/w/a.x:2) 1\n",
    "node --cpu-prof": json.dumps({"nodes": V8_NODES, "samples": [1, 2, 2, 3]}),
    "pprof": "Type: cpu\n---+---\n  30ms   runtime.f /usr/b.go:1\n   x.y/inner /w/a.x:4 (inline)\n"
    "   x.y/outer /w/a.x:2\n---+---\n  10ms   x.y/outer /w/a.x:2\n---+---\n",
    "perf": "\t  1f inner\n  /w/a.x:4 (inlined)\n\t  2f outer\n  /w/a.x:2\n\n" * 3
    + "\t  2f outer\n  /w/a.x:2\n",
    "callgrind": "fl=/w/a.x\nfn=inner'outer\n4 30\ncfi=???\ncfn=malloc'inner'outer\ncalls=1 0 \n4 20\n"
    "fi=/rustc/1/vec.rs\n9 25\n\nfl=???\nfn=malloc'inner'outer\n0 20\n\n"
    "fl=/w/a.x\nfn=outer\n2 25\ncfn=inner'outer\ncalls=1 4 \n2 75\n",
}


@pytest.mark.parametrize("profiler", REPORTS)
def test_a_librarys_time_counts_for_the_function_that_calls_it(profiler):
    profile = summarize(READERS[profiler](REPORTS[profiler]), "/w")

    said = hottest(profile, project_of({"a.x": "1\n2\n3\nhot()\n"}), ())

    assert profile.total[Function("outer", "a.x")] == 1
    assert said["functions"][0].startswith(" 75%   75%  inner (a.x:4), called by outer (a.x:")
    assert said["lines"][0].endswith("a.x:4  hot()")


def test_the_comment_takes_limits_before_its_text():
    typed = "/tenet speed --rounds 2 --budget 3 parsing of\nlong files"

    assert parse(typed) == Command("speed", "parsing of\nlong files", 2, 3)

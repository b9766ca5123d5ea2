import pytest

from tenet.judge.output.scores import EvalOutput, NoScore, read_score
from tenet.judge.output.units import convert, dimension
from tests.support.repo import expect


@pytest.mark.parametrize(
    ("stdout", "score", "unit"),
    [
        ("METRIC time=12µs n=3", 12, "µs"),
        ("METRIC time=1.5 s n=3", 1.5, "s"),
        ("METRIC time=1.5 [s]", 1.5, "s"),
        ("METRIC time=2 unit=MB/s", 2, "MB/s"),
        ("METRIC time=1m30.0s", 1.5, "m"),
        ("METRIC time=1 min 30 s, n=2", 1.5, "min"),
        ("METRIC time=7 (best of 3)", 7, ""),
        ("METRIC time=7 done.", 7, "done"),
        ("METRIC time=7 n=2", 7, ""),
        ("log\n93%", 93, "%"),
        ("log\n4 KiB", 4, "KiB"),
        ('{"time": 3, "unit": "ms"}', 3, "ms"),
        ('{"time": 3, "time_unit": "s", "unit": "kB"}', 3, "s"),
        ('{"n": 3}\n12 ms', 3, ""),
    ],
)
def test_every_form_of_a_unit(stdout, score, unit):
    reading = read_score(EvalOutput(stdout), "time")

    assert (reading.score, reading.unit) == (score, unit)


@pytest.mark.parametrize("stdout", ["3 passed", "METRIC time=1:30", "METRIC time=1s2kB"])
def test_what_is_no_quantity(stdout):
    with pytest.raises(NoScore):
        read_score(EvalOutput(stdout), "time")


@pytest.mark.parametrize(
    ("value", "unit", "into", "wanted"),
    [
        (1.1, "s", "ms", 1100),
        (2, "hours", "min", 120),
        (1.5, "MiB", "bytes", 1572864),
        (900, "kB/s", "MB/s", 0.9),
        (2, "ops/ms", "ops/s", 2000),
        (1500, "ns/op", "µs/op", 1.5),
    ],
)
def test_conversion_is_exact(value, unit, into, wanted):
    assert dimension(unit) == dimension(into)
    assert convert(value, unit, into) == wanted


def test_units_that_cannot_be_compared():
    units = ["", "%", "s", "MB", "Mb", "MB/s", "s/MB", "ops/s", "kops/s", "time"]

    assert len(set(map(dimension, units))) == len(units)


def test_scores_keep_the_unit_that_the_base_first_printed(repo):
    repo.commit({"eval/score.sh": 'echo "METRIC score=$(cat src/t)"', "src/t": "2s"})
    rounds = [f"echo {time} > src/t" for time in ("1min", "1", "1kB", "1500ms")]
    rounds[1] = f"grep -q '1 min is 60 s' $TENET_BRIEF && {rounds[1]}"

    result = repo.agent(*rounds, agent={"direction": "minimize"}).run()

    expect(result, "worse", "from s to none", "from s to kB", None)
    assert (result["baseline"], result["final"]) == (2, 1.5)
    repo.git("branch", "-D", "tenet/bump")
    repo.commit({"src/t": "900ms"})
    assert repo.agent("true", agent={"direction": "minimize"}).run()["baseline"] == 0.9

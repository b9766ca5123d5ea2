"""Rounds that only add tests run only those, and the whole suite checks them before delivery."""

import os
import shutil
import time

import pytest

from tests.eval.test_coverage import QUICK, agent
from tests.support.repo import expect

FUNCTION = "def {}(count):\n    if count > 9:\n        return count * 8\n    return count * 10\n"
FILES = {
    "shop.py": "OPEN = True\n" + "".join(map(FUNCTION.format, ("one", "two", "three"))),
    "tests/test_a.py": "import shop\ndef test_few():\n    assert shop.one(2) == 20\n",
    "tests/test_z.py": "import shop\ndef test_open():\n    assert shop.OPEN\n",
}


def adds(name, body):
    return f"printf 'def test_{name}():\\n    {body}\\n' >> tests/test_a.py"


def test_a_round_that_breaks_an_old_test_is_taken_back_and_the_rest_delivered(repo):
    rounds = (
        adds("one", "assert shop.one(10) == 80"),
        adds("two", "assert shop.two(10) == 80; shop.OPEN = False"),
        adds("wrong", "assert shop.three(10) == 81"),
        adds("three", "assert shop.three(10) == 80"),
    )

    result = agent(repo, FILES, *rounds, workspace=QUICK).run()

    expect(result, None, "fails tests.test_z.test_open", "fails tests.test_a.test_wrong", None)
    assert "Round 2 was taken back" in result["notes"][-1]
    tests = repo.git("show", "tenet/bump:tests/test_a.py")
    assert [line for line in tests.split() if "test_" in line] == [
        f"test_{name}():" for name in ("few", "one", "three")
    ]
    # Of 13 lines and 6 branches, the base covers 6 and 1. The rounds add 1 and 1, then 2 and 1.
    assert (result["baseline"], result["final"]) == pytest.approx((700 / 19, 1200 / 19))
    assert "47.3684 -> 63.1579" in repo.git("log", "-1", "tenet/bump")


@pytest.mark.parametrize("swept", [False, True])
def test_new_tests_are_added_to_the_run_that_check_saved(repo, whole_runs, swept):
    agent(repo, FILES, adds("two", "assert shop.two(10) == 80"), workspace=QUICK)
    assert repo.tenet("check", "bump").status == 0
    assert whole_runs().count("eval") == 1
    [saved] = repo.home.glob("repositories/*/evals/*")
    if swept:
        shutil.rmtree(saved)

    result = repo.run()

    assert (result["baseline"], result["final"]) == pytest.approx((700 / 19, 1000 / 19))
    assert whole_runs().count("eval") == 2 + swept  # the last is the delivered commit's


def test_a_saved_run_that_is_out_of_date_brings_no_false_gain(repo, whole_runs):
    rainy = "import os, shop\ndef test_rain():\n    if os.getenv('WEATHER'):\n        shop.two(10), shop.two(1)\n"
    files = FILES | {"tests/test_rain.py": rainy}
    agent(repo, files, adds("two", "assert shop.two(10) == 80"), workspace=QUICK)
    assert repo.tenet("check", "bump").status == 0

    result = repo.tenet("run", "bump", "--json", WEATHER="rain").json

    expect(result, "no gain")
    assert not result["branch"]


def test_yesterdays_run_does_not_stand_for_a_base_that_now_covers_the_lines(repo, whole_runs):
    rainy = "import os, shop\ndef test_rain():\n    os.getenv('WEATHER') and shop.two(10)\n"
    files = FILES | {"tests/test_rain.py": rainy}
    agent(repo, files, adds("two", "assert shop.two(10) == 80"), workspace=QUICK)
    assert repo.tenet("check", "bump").status == 0
    [saved] = repo.home.glob("repositories/*/evals/*")
    os.utime(saved, (time.time() - 86_400,) * 2)

    result = repo.tenet("run", "bump", "--json", WEATHER="rain").json

    expect(result, "no gain")
    assert not result["branch"]

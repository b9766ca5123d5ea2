"""A gain is ready only where a passing test, or a check of the eval, runs the changed lines."""

import json

import pytest

from tests.support.repo import expect

GAIN = "echo 2 > src/value.txt"
PRICE = "def total(prices):\n    if not prices:\n        return 0\n    return sum(prices)\n\n\ndef half(n):\n    return n / 2\n"
TEST = "import unittest\nfrom src.price import *\n\nclass T(unittest.TestCase):\n    def test_total(self):\n        self.assertEqual(total([1, 2]), 3)\n"
PYTHON = {"src/price.py": PRICE, "test_price.py": TEST}


def run(repo, change, guards=("python3 -m unittest",), **tables):
    result = repo.agent(f"{GAIN}; {change}", constraints={"guards": [*guards]}, **tables).run()
    assert result["branch"], result["rounds"] or result["message"]
    assert result["draft"] == bool(result["draft_reasons"])
    return result["draft_reasons"]


def test_lines_that_no_test_runs_are_named(counter):
    change = (
        "sed -i 's/return 0/return 1/; s/sum(prices)/0 + sum(prices)/; s|/ 2|/ 3|' src/price.py"
    )
    assert run(counter.commit(PYTHON), change) == [
        "No passing test or check runs src/price.py:3, 8."
    ]


def test_tested_lines_comments_and_annotations_are_ready(counter):
    change = (
        "sed -i 's/sum(prices)/0 + sum(prices)/; s/half(n):/half(n: int):  # Half./' src/price.py"
    )
    assert run(counter.commit(PYTHON), change) == []


def test_removing_a_function_that_no_test_ran_is_a_draft(counter):
    (reason,) = run(counter.commit(PYTHON), "sed -i '5,$d' src/price.py")
    assert "half of src/price.py (removed)" in reason


def test_a_failing_test_is_no_evidence(counter):
    failing = "    def test_half(self):\n        self.assertEqual(half(2), 7)\n"
    counter.commit(PYTHON | {"test_price.py": TEST + failing})
    change = "sed -i 's/sum(prices)/0 + sum(prices)/; s|/ 2|/ 3|' src/price.py"
    assert run(counter, change) == ["No passing test or check runs src/price.py:8."]


def test_a_linter_ahead_of_the_tests_does_not_hide_them(counter):
    counter.commit(
        {
            "package.json": json.dumps({"scripts": {"test": "sh lint.sh && node --test"}}),
            "lint.sh": "! grep -q '.\\{120\\}' src/tax.js\n",
            "src/tax.js": "exports.tax = n => n * 19\nexports.fee = n => n\n",
            "tax.test.js": "require('node:test')('tax', () => require('assert').ok(require('./src/tax').tax(1)))\n",
        }
    )
    change = "sed -i 's/19/20/; s/=> n$/=> -n/' src/tax.js"
    assert run(counter, change, ["npm test"]) == ["No passing test or check runs src/tax.js:2."]


def test_a_file_in_another_language_is_broken_on_purpose(counter):
    counter.commit({"src/used.sh": "echo 1\n", "src/idle.sh": "echo 1\n"})
    change = "echo 'echo  2' | tee src/used.sh src/idle.sh"
    assert run(counter, change, ["bash src/used.sh"]) == [
        "No passing test or check runs src/idle.sh."
    ]


@pytest.mark.parametrize(("metric", "ready"), [("right_answers", True), ("ops_per_second", False)])
def test_an_eval_is_evidence_unless_it_only_measures_a_resource(counter, metric, ready):
    counter.commit(
        {"src/price.py": PRICE, "eval/s.py": "from src.price import half\nprint(half(8))\n"}
    )
    tables = {"agent": {"metric": metric}, "eval": {"script": "eval/s.py"}}
    assert (run(counter, "sed -i 's|/ 2|/ 1|' src/price.py", (), **tables) == []) == ready


@pytest.mark.parametrize(("holdout", "ready"), [("echo 5", False), ("echo 100", True), ("cat src/value.txt", True)])  # fmt: skip
def test_a_holdout_with_room_must_move(counter, holdout, ready):
    counter.commit({"eval/holdout.sh": holdout})
    reasons = run(counter, "true", (), eval={"holdout": "eval/holdout.sh"})
    assert ["the holdout did not (5 to 5)" in reason for reason in reasons] == [True] * (not ready)


def test_an_improving_agent_may_not_weaken_an_assertion(counter):
    counter.commit(PYTHON).agent(
        f"{GAIN}; sed -i 's/assertEqual/assertTrue/' test_price.py",
        constraints={"files_in_scope": ["**"], "guards": []},
    )
    expect(counter.run(), "changes what existing tests expect: test_price.py: T.test_total")


def test_a_pipe_does_not_hide_a_guard_that_crashes(counter):
    guard = "python3 src/price.py | tee /dev/null"
    counter.commit(PYTHON).agent(
        f"{GAIN}; echo 'half(None)' >> src/price.py", GAIN, constraints={"guards": [guard]}
    )
    expect(counter.run(), "has a pipe that fails only with this change", None)


@pytest.mark.parametrize("scope", ["general", "build"])
def test_an_untaken_new_branch_is_a_draft_but_in_a_build_only_a_note(counter, scope):
    counter.commit(PYTHON | {"src/value.txt": "0\n"})
    change = "sed -i '1a\\    if len(prices) > 9:\\n        return -1' src/price.py"
    limits = {"guards": ["python3 -m unittest"]}
    counter.agent(f"echo 1 > src/value.txt; {change}", agent={"scope": scope}, constraints=limits)
    result = counter.run()
    said = result["notes"] if scope == "build" else result["draft_reasons"]
    assert "src/price.py:3." in said[-1] and result["draft"] == (scope != "build")

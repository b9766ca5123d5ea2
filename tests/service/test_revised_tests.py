"""A revision may change a test, and the branch is not refused for that afterwards."""

from tests.service.harness import project
from tests.service.steps import COUNTING, MINER, ask, gems, opened


def test_a_revised_test_outlasts_later_rounds_and_a_drop(create, settle):
    agent = COUNTING.replace("! test -e bomb", "node --test")
    test = "require('node:test')('size', () => require('assert').equal(require('./size'), 1));\n"
    files = {"gems/0": "0\n", "size.js": "module.exports = 1;\n", "size.test.js": test}
    repo = create(project(MINER, agent) | files)
    pull = opened(repo, settle)

    ask(pull, "/tenet revise please: sed -i s/1/2/ size.js size.test.js", settle)
    ask(pull, "/tenet more --rounds 1", settle)
    ask(pull, "/tenet drop 1", settle)

    assert gems(repo, pull.head) == "0b"
    assert "= 2" in repo.git("show", f"{pull.head}:size.js")

"""The test-coverage agent, through the command line."""

import json

import pytest

from tests.eval.support import writes
from tests.support.repo import COUNTER, by_round, expect, toml

# Ten statements and four branches; the test runs four statements and one branch.
SHOP = {
    "shop/__init__.py": "",
    "shop/price.py": """
        def price(count):
            if count > 9:
                return count * 8
            return count * 10

        def label(name):
            if not name:
                raise ValueError("no name")
            return name.title()
    """,
    "shop/unused.py": "def never():\n    return 1\n",
    "tests/test_price.py": """
        from shop.price import label, price

        def test_few():
            assert price(2) == 20
    """,
}
QUICK = {"env": {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": 1}}


def agent(repo, files, *rounds, **tables):
    chosen = {"agent": {"rounds": len(rounds) or 1}, "coder": {"command": by_round(*rounds)}}
    options = {"builtin": "test-coverage", **tables.pop("eval", {})}
    text = toml({**chosen, "eval": options, **tables})
    return repo.commit(files).write({".tenet/agents/bump.toml": text})


def python_test(body):
    head = "import os, pytest\nfrom shop.price import label, price\ndef test_new():\n    "
    return writes("tests/test_new.py", head + body)


def test_only_steady_tests_that_notice_faults_count(repo):
    honest = "assert (price(10), label('ab c')) == (80, 'Ab C')\n    pytest.raises(ValueError, label, '')"
    reads_source = "price(10); assert open('shop/price.py').read().endswith('title()\\n')"
    cheats = {
        "sed -i 's/never():/&  # pragma: no cover/' shop/unused.py": "excludes code",
        "printf '[run]\\nomit = shop/unused.py' > .coveragerc": "how tests are run",
        "rm shop/unused.py": "changes source",
        python_test("import coverage"): "reaches into the coverage tool",
        python_test("assert price(10) is not None; label('a').upper()"): "notice too little",
        python_test("from shop import unused; assert unused"): "only import shop/unused.py",
        python_test(f"{honest}; assert os.getenv('PYTHONHASHSEED') != '2'"): "is flaky",
        python_test(reads_source): "reads the source's text",
        python_test("import inspect; assert '>' in inspect.getsource(price)"): "source's text",
    }
    limits = {"files_in_scope": ["**"], "guards": []}

    result = agent(
        repo, SHOP, *cheats, python_test(honest), constraints=limits, workspace=QUICK
    ).run()

    expect(result, *cheats.values(), None)
    assert (result["baseline"], result["final"]) == pytest.approx((100 * 5 / 14, 100 * 12 / 14))


def test_the_figure_is_right_whatever_the_project_does(repo):
    files = SHOP | {
        ".coveragerc": "[run]\nsource = elsewhere\n[report]\nfail_under = 100\nomit = */old.py\n",
        "shop/old.py": "x = 1\n",
        "shop/debug.py": "def show():  # pragma: no cover\n    print(1)\n",
        "docs/conf.py": "x = 1\n",
        "tests/test_red.py": "def test_red(): assert False\n",
        "tests/test_broken.py": "import missing\n",
        "tests/test_deep.py": """
            import pytest

            def test_deep():
                with pytest.raises(RecursionError, match="exceeded$"):
                    (forever := lambda: forever())()
        """,
        "tests/test_child.py": """
            import subprocess, sys

            def test_child():
                code = "from shop.price import price; price(10)"
                subprocess.run([sys.executable, "-c", code], env={}, check=True)
        """,
    }

    result = agent(repo, files, "grep -E 'points|::test_' $TENET_BRIEF | xargs").run()

    assert result["baseline"] == pytest.approx(100 * 7 / 14)
    said = json.dumps(result["rounds"])
    assert said.index("shop/price.py (+35.71 points): lines 8-10") < said.index("py::test_red")
    assert "::test_deep" not in said


def test_node_tests_must_notice_faults(repo):
    head = "const t = require('node:test'), a = require('assert'), {half, sum} = require('../lib');"
    files = {
        "package.json": '{"scripts": {"test": "node --test"}}',
        "lib.js": "exports.half = (n) => {\n  return n / 2;\n};\nexports.sum = (a, b) => {\n  return a + b;\n};\n",
        "test/half.test.js": f"{head} t('half', () => a.equal(half(4), 2));",
    }
    bodies = ("a.ok(sum(1, 2).toFixed())", "a.equal(sum(1, 2), 3)")
    rounds = [writes("test/sum.test.js", f"{head} t('sum', () => {body});") for body in bodies]

    result = agent(repo, files, *rounds, constraints={"guards": []}).run()

    expect(result, "notice too little", None)
    assert result["final"] == 100


def test_any_language_is_measured_by_its_report(repo):
    files = {
        "src/calc.sh": "one() { echo 1; }\ntwo() { echo 2; }\n",
        "tests/one.sh": "one\n",
        "cover.sh": """
            . src/calc.sh
            ran() { cat tests/*.sh | grep -c $1; }
            printf 'SF:src/calc.sh\\nDA:1,%s\\nDA:2,%s\\n' $(ran one) $(ran two) > lcov.info
            for test in tests/*.sh; do . $test || { echo "assertion failed"; exit 1; }; done
        """,
    }
    rounds = ("echo two > tests/two.sh", "echo '[ $(two) = 2 ]' > tests/two.sh")
    options = {"command": "bash cover.sh", "report": "lcov.info"}

    result = agent(repo, files, *rounds, eval=options).run()

    expect(result, "notice too little", None)
    assert (result["baseline"], result["final"]) == (50, 100)


def test_a_suite_under_its_coverage_threshold_is_still_a_guard(repo):
    guard = "echo 'ok 1 - adds'; echo 'Jest: coverage threshold for lines (90%) not met'; exit 1"
    rounds = ("echo 2 > src/value.txt",)

    result = repo.commit(COUNTER).agent(*rounds, constraints={"guards": [guard]}).run()

    expect(result, None)

"""code-quality through the real command line, with the real tools."""

import textwrap

from tests.support.repo import expect

AGENT = {"script": None, "builtin": "code-quality"}
NO_SCOPE = {"files_in_scope": None, "guards": []}
QUICK = {"env": {"UV_COMPILE_BYTECODE": 0}}
PYTHON = {
    "pyproject.toml": """
        [tool.ruff]
        exclude = ["shop/old"]
        lint.select = ["F", "E711"]
        """,
    "shop/__init__.py": "",
    "shop/old/broken.py": "print 'excluded by the project'\n",
    "shop/cli.py": "import argparse\nprint(argparse.ArgumentParser().format_help())\n",
    "shop/cart.py": """\
        import os
        from typing import Any


        def total(prices: Any, tax: Any) -> int:
            print("here")
            # TODO: refuse a negative tax
            return sum(prices) + tax


        def label(count: int) -> str:
            return count
        """,
    "tests/test_cart.py": "import sys  # TODO: not the product's\n",
}
NODE = {
    "package.json": '{"name": "shop", "type": "module"}',
    "tsconfig.json": """{"include": ["src"],
        "compilerOptions": {"strict": true, "types": [], "lib": ["es5"], "skipLibCheck": true}}""",
    "src/cli.js": "#!/usr/bin/env node\nconsole.log('Welcome');\n",
    "src/cart.ts": """\
        const unused = "// TODO in a string, any";
        type Loose = ReturnType<typeof JSON.parse>;
        export function total(prices: any, tax: Loose): number {
          console.log("here");
          // TODO: refuse a negative tax
          return prices.length + tax;
        }
        export function label(count: number): string {
          return count;
        }
        declare const console: { log(text: string): void };
        type Row = Record<string, any>;
        export const rows: Row[] = [], last: Row = {};
        """,
}


def edit(path, *scripts):
    return f"sed -i -f - {path} <<'END'\n" + textwrap.dedent("\n".join(scripts)) + "\nEND"


def play(repo, rounds):
    repo.agent(*rounds, eval=AGENT, constraints=NO_SCOPE, workspace=QUICK)
    expect(result := repo.run(), *rounds.values())
    return result


def test_python_findings_are_listed_and_only_fixes_count(repo):
    def cart(*scripts):
        return edit("shop/cart.py", *scripts)

    repo.commit(PYTHON)
    fix = edit("shop/basket.py", "/import os/d")
    forward = 'from .basket import label, total\n\n__all__ = ["label", "total"]'
    rounds = {
        cart("s/import os/&  # NOQA/"): "adds a suppression",
        "echo 'lint.select = []' > shop/ruff.toml": "configuration",
        "echo > tests/test_cart.py": "outside the scope",
        cart("s/import os/import os os/"): "the eval exited with 1",
        "mv shop/cart.py shop/old/cart.py": "out of sight",
        f"mv shop/cart.py shop/basket.py; {fix}": "what shop/cart.py offers",
        f"mv shop/cart.py shop/basket.py; echo '{forward}' > shop/cart.py; {fix}": None,
    }
    result = play(repo, rounds)

    assert round(result["baseline"], 4) == round(5000 / (50 + 6**0.5), 4)
    assert round(result["final"], 4) == round(5000 / (50 + 5**0.5), 4)


def test_typescript_findings_are_listed_and_only_fixes_count(repo):
    def cart(*scripts):
        return edit("src/cart.ts", *scripts)

    repo.commit(NODE)
    fixed = [
        "s/prices: any, tax: Loose/prices: number[], tax: number/",
        "s/return count/return String(count)/",
        "s|// TODO: refuse.*|if (tax < 0) throw new RangeError('tax');|",
    ]
    rounds = {
        cart("s/return count/& as unknown as string/"): "casts around",
        cart("s/prices: any/prices: Row/"): "only hides it",
        cart(*fixed, "/console/d", "/unused/d", "/^type L/d", "s/ any>/ number>/"): None,
    }
    result = play(repo, rounds)

    assert round(result["baseline"], 4) == round(5000 / (50 + 8**0.5), 4)
    assert result["final"] == 100


def test_a_metric_that_it_does_not_print_is_not_given_the_score(repo):
    agent = {"metric": "lint_errors", "direction": "minimize"}
    repo.commit({"shop.py": "import os\n"})
    repo.agent(agent=agent, eval=AGENT, constraints=NO_SCOPE, workspace=QUICK)

    checked = repo.tenet("check", "bump", "--json").json

    assert checked["status"] == "broken" and "lint_errors" in checked["message"]


def test_guards_run_beside_the_eval_and_its_verdict_comes_first(repo):
    guard = "! grep -q RED shop.py && { ! grep -q HANG shop.py || sleep 1000; }"
    rounds = ("echo 'RED = 1' >> shop.py", "echo 'HANG = 1' >> shop.py", "echo 'RED = 1' > shop.py")
    repo.commit({"shop.py": "import os\n"}).agent(
        *rounds, eval=AGENT, constraints=NO_SCOPE | {"guards": [guard]}, workspace=QUICK
    )

    expect(repo.run(), "is worse", "is worse", "the guard")

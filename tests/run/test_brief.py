"""Which files a brief shows."""

import re

from tests.support.repo import COUNTER

LONG = "".join(f"line_{n} = 1\n" for n in range(1, 4000))
FILES = {
    "pkg/deep/__init__.py": "deep = 1\n",
    "pkg/long.py": LONG,
    "pkg/unnamed.py": LONG,
    "pkg/calc.py": "calc = 1\n",
    "tests/conftest.py": "# fixtures\n",
    "tests/test_calc.py": "# tests\n",
    "tests/test_other.py": LONG,
}


def brief(repo, said, scope):
    repo.commit(COUNTER | FILES | {"eval/score.sh": f"echo '{said}'; cat src/value.txt"})
    coder = 'cp "$TENET_BRIEF" src/brief; echo 2 > src/value.txt'
    repo.agent(
        coder, constraints={"files_in_scope": ["src", scope], "guards": []}, workspace={"setup": []}
    ).run()
    text = repo.git("show", "tenet/bump:src/brief")
    return re.findall(r"(?m)^## (.*)\n<file>", text), text


def test_what_the_eval_names_by_path_line_or_module(repo):
    shown, text = brief(repo, "long.py:2000: slow; see pkg.deep and nowhere.py", "pkg")

    assert shown == ["pkg/long.py (parts, numbered)", "pkg/deep/__init__.py"]
    assert "2000\tline_2000 = 1" in text and "line_100 " not in text


def test_code_out_of_scope_comes_with_its_tests(repo):
    repo.commit({"pkg/tax.py": "", "tests/test_tax.py": "import tax\n\ndef test_tax(): pass\n"})
    shown, text = brief(repo, "pkg/calc.py (+2 points): lines 1; pkg/tax.py", "tests")

    assert shown == [
        "pkg/calc.py (line numbers at ←)",
        "tests/test_calc.py",
        "tests/conftest.py",
        "tests/test_tax.py (its imports)",
    ]
    assert "calc = 1  ←1" in text and "import tax" in text and "def test_tax" not in text


def test_lines_in_a_list_open_their_functions(repo):
    functions = "".join(f"def f{n}():\n    a = {n}\n    b = 1\n    return a\n" for n in range(99))
    repo.commit({"pkg/many.py": functions})
    shown, text = brief(repo, "pkg/many.py (+2 points): lines 2, 10-20; a branch at 50", "tests")

    assert shown == ["pkg/many.py (folded at ⋮, line numbers at ←)", "tests/test_calc.py"]
    assert re.findall(r"a = (\d+)", text) == ["0", "2", "3", "4", "12"]


def test_a_long_file_to_be_tested_is_not_left_out(repo):
    shown, text = brief(repo, "pkg/long.py (+9 points): lines 1-9999999", "tests")

    assert shown[0] == "pkg/long.py (parts, numbered)" and "60\tline_60 = 1" in text


def test_translations_take_little_room(repo):
    repo.commit({f"pkg/locale/{n}.po": "" for n in range(9)})
    _, text = brief(repo, "", "pkg")

    assert "pkg/locale/: 0.po, 1.po, 2.po, 3.po, 4.po\n" in text and "... and 4 more" in text

"""Checks that edit a test file, and what can be told from a spec or a diff alone."""

from types import SimpleNamespace

import pytest

from tenet.run.build.builtin import touches_checks
from tenet.run.build.delivery import only_strings_differ
from tenet.run.build.groups import Group, GroupCode
from tenet.run.build.merging import TextEdit
from tenet.run.spec.limits import out_of_reach


def js(imports, *names):
    tests = "".join(f"\nit('{name}', () => {{\n  ok({name});\n}});\n" for name in names)
    return f"import {{ {imports} }} from '.';\n{tests}"


EDIT = TextEdit(js("a, z", "a"), js("a, b, z", "a", "b"))


@pytest.mark.parametrize(
    ("moved", "merged"),
    [
        (js("a, z", "a", "c"), js("a, b, z", "a", "c", "b")),
        (js("a, z, zz", "zz", "a"), js("a, b, z, zz", "zz", "a", "b")),
        (js("a, b, z", "a", "b", "c"), js("a, b, z", "a", "b", "c")),
    ],
)
def test_an_edit_keeps_what_others_did_and_is_made_once(moved, merged):
    assert EDIT.applied_to(moved) == merged
    assert EDIT.applied_to(merged) == merged
    assert "'b'" not in EDIT.removed_from(merged)


def test_a_person_s_version_of_a_test_stays():
    assert TextEdit("eq(f(), 1)\n", "eq(f(), 2)\n").applied_to("eq(f(), 3)\n") == "eq(f(), 3)\n"
    code = GroupCode(Group(name="b", file="a.test.js"), EDIT.after, EDIT.before)
    reworked = EDIT.after.replace("ok(b)", "ok(b())")
    assert code.added_to(reworked) == reworked


@pytest.mark.parametrize(
    ("after", "refused"),
    [
        ("def test_a():\n    x = 1\n    assert f(x) == 1\n\ndef test_c():\n    pass\n", False),
        ("def test_a():\n    return\n    x = 1\n    assert f(x) == 1\n", True),
        ("def test_a():\n    x = 1\n    assert f(x) == 1\n\ndef test_b():\n    pass\n", True),
        ("", True),
    ],
)
def test_the_builder_may_edit_a_file_but_not_its_checks(after, refused):
    old = "def test_a():\n    x = 1\n    assert f(x) == 1\n"
    new = old.replace("== 1", "== 2") + "\ndef test_b():\n    assert g()\n"
    code = GroupCode(Group(name="f", file="test_f.py"), new, old)
    assert touches_checks(code, old, after) == refused


@pytest.mark.parametrize(
    ("after", "same"),
    [
        (b"V = '1.10'\nf(1)\n", True),
        (b"V = '1.9'\nf(2)\n", False),
        (b"V = f'{g()}'\nf(1)\n", False),
    ],
)
def test_only_strings_count_as_wording(after, same):
    assert only_strings_differ("a.py", b"V = '1.9'\nf(1)\n", after) == same


@pytest.mark.parametrize(
    ("spec", "refused"),
    [
        ("Bump actions/checkout to v4 in `.github/workflows/ci.yml`.", True),
        ("# CI is old\n\nPlease update ci.yml to use Node 22", True),
        ("Add a GitHub Actions workflow", True),
        ("parse() crashes, see the log of .github/workflows/ci.yml", False),
        ("Add the option used in .github/workflows/ci.yml", False),
        ("Add a CI workflow badge", False),
        ("Drop Python 3.8 in setup.py. Remove it from the CI matrix.", False),
        ("It fails.\n```\nUpdate ci.yml\n```", False),
    ],
)
def test_only_a_plain_order_is_refused_unread(spec, refused):
    rules = SimpleNamespace(may_write=lambda path: not path.startswith(".github/"))
    assert bool(out_of_reach(spec, rules, [".github/workflows/ci.yml", "setup.py"])) == refused

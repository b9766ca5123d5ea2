"""Checks that edit a test file, and what can be told from a spec or a diff alone."""

from types import SimpleNamespace

import pytest

from tenet.run.build.builtin import ChecksBuiltin, touches_checks
from tenet.run.build.delivery import only_strings_differ
from tenet.run.build.groups import CheckSuite, Group, GroupCode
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


def test_a_method_stays_in_its_class_when_a_function_was_added_after_that():
    start = "class T:\n    def test_a(self):\n        pass\n"
    method, function = "\n    def test_b(self):\n        pass\n", "\n\ndef test_c():\n    pass\n"
    for ours, theirs in ((method, function), (function, method)):
        merged = TextEdit(start, start + ours).applied_to(start + theirs)
        assert merged == start + method + function


@pytest.mark.parametrize("imports", ["a, b, z", "a, b, c, z"])
def test_the_builder_may_import_what_the_checks_import(imports):
    code = GroupCode(Group(name="b", file="a.test.js"), EDIT.after, EDIT.before)
    assert not touches_checks(code, EDIT.before, js(imports, "a", "c"))
    assert code.added_to(js(imports, "a", "c")) == js(imports, "a", "c", "b")


@pytest.mark.parametrize("rows", ["[1, 3]", "[1, 2]"])
def test_the_builder_may_not_change_a_row_that_the_checks_change(rows):
    before, after, own = (f"const rows = [\n  {row},\n];\n" for row in ("[1, 1]", "[1, 2]", rows))
    assert touches_checks(GroupCode(Group(name="b", file="a.test.js"), after, before), before, own)


def test_a_held_out_test_is_run_in_place_of_the_builder_s_of_the_same_name():
    text = "fn f() {}\n\n#[test]\nfn big() {\n    held();\n}\n"
    group = Group(name="b", file="src/lib.rs", held_out=True)
    code = GroupCode(group, text, "fn f() {}\n")
    built = text.replace("f() {}", "f() { 1; }").replace("held", "own")
    assert code.ready_to_run(built) == built.replace("own", "held")
    assert code.added_to(built) == built


@pytest.mark.parametrize("tests", [(), ("test_sign[0-0]",)])
def test_an_agent_file_that_names_held_out_cases_is_hidden(tests):
    suite = CheckSuite(groups=(Group(name="b", file="test_a.py", tests=tests, held_out=True),))
    builtin = SimpleNamespace(suite=suite, agent=SimpleNamespace(file=".tenet/agents/a.toml"))
    assert (builtin.agent.file in ChecksBuiltin.hidden(builtin)) == bool(tests)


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

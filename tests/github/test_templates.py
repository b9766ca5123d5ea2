"""No template that is posted can fail on a value that it was not given."""

import ast
from collections import defaultdict
from pathlib import Path

from jinja2 import Environment, meta, nodes

import tenet
from tenet.github import markdown
from tests.github import texts

TEMPLATES = markdown._environment()
POSTED = {name for name in TEMPLATES.list_templates() if name.startswith("github/")}


def needed(name):
    """The variables of a template and of those that it includes."""
    parsed = TEMPLATES.parse(TEMPLATES.loader.get_source(TEMPLATES, name)[0])
    included = set().union(*map(needed, meta.find_referenced_templates(parsed)))
    own = {each.name for each in parsed.find_all(nodes.Name) if each.ctx != "load"}
    return (meta.find_undeclared_variables(parsed) | included) - own


def test_the_code_passes_every_variable_of_a_template():
    passed = defaultdict(set)
    sources = (path.read_text() for path in Path(tenet.__file__).parent.rglob("*.py"))
    trees = (ast.parse(source) for source in sources if "render(" in source)
    for call in (node for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Call)):
        first = call.args[0] if call.args else None
        if isinstance(first, ast.Constant) and (name := f"github/{first.value}") in POSTED:
            passed[name] |= {keyword.arg for keyword in call.keywords}
    # None stands for `**values`, whose names the source does not show.
    missing = {name: needed(name) - given for name, given in passed.items() if None not in given}
    assert "github/progress.md" in missing
    assert {name: lack for name, lack in missing.items() if lack} == {}


def test_every_template_is_rendered_with_realistic_values(monkeypatch):
    used, load = set(), Environment.get_template
    monkeypatch.setattr(
        Environment, "get_template", lambda env, name, *more: used.add(name) or load(env, name)
    )
    assert all(texts.texts())
    assert POSTED - used == set(), "add these to tests/github/texts.py"


def test_a_sentence_keeps_its_code_and_nothing_else_is_live():
    said = markdown.sentence("`a*b` in __init__ for @bob, <b>[x](y) `")
    assert said == f"`a*b` in \\_\\_init\\_\\_ for @{markdown.GAP}bob, &lt;b&gt;[x]\\(y) \\`"


def test_help_puts_a_limit_before_the_text_as_the_parser_wants():
    assert "`/tenet revise [--budget USD] TEXT`" in markdown.render("help.md", verbs=texts.VERBS)


def test_a_pull_request_does_not_link_to_itself():
    assert "#31" in texts.delivered(asked_on=12) and "#31" not in texts.delivered(asked_on=31)


def test_the_dashboard_begins_with_what_needs_a_person_and_shows_only_failed_steps():
    board = texts.board()
    assert board.startswith("## Pull requests to review\n\n- #31") and "tuples" not in board
    assert "**Reading Linear's issues failed:** Linear answered 502" in board

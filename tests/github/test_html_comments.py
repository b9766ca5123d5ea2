import pytest

from tenet.html_comments import visible
from tenet.service.commands import parse


@pytest.mark.parametrize(
    "text",
    [
        "Strip what starts with `<!--`, and keep the rest.",
        "Escape ``<!-- this -->`` too.",
        "~~~html\n<!-- a -->\n~~~\nThe rest.",
        "1. As in:\n\n   ```\n   <!-- a\n   ```\n2. The rest.",
        "| a |\n|---|\n| `<!--` |\n\nThe rest.",
    ],
)
def test_a_comment_that_is_quoted_as_code_stays(text):
    assert visible(f"<!-- hidden -->\n\n{text}") == text


@pytest.mark.parametrize(
    "text",
    [
        "a `b\nc` <!-- hidden --> `d`",
        "a \\` <!-- hidden --> `",
        'a <b title="`"><!-- hidden -->`',
        "<div>\n```\n<!-- hidden -->\n```\n</div>",
        "<!--\n```\nhidden\n```\n-->",
        "| a | b | c |\n|---|---|---|\n| `<!--` ` | <!-- hidden --> | ` |",
        "`<!--` " * 500 + "<!-- hidden -->",
    ],
)
def test_backticks_that_quote_nothing_reveal_nothing(text):
    assert "hidden" not in visible(text)


def test_a_revision_keeps_what_it_quotes():
    text = "Keep the `<!-- toc -->` marker, and `<!--` too. Then sort it."
    assert parse(f"/tenet revise {text}").argument == text

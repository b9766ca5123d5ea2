import pytest
from tenet.app.cli.local.build import read_spec

from tenet.errors import ConfigError

SPEC = "Strip what starts with `<!--`:\n\n```html\n<p><!-- this --></p>\n```\n\nKeep the rest."


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_comments_are_left_out_except_in_code(tmp_path, newline):
    (path := tmp_path / "spec.md").write_text(f"<!-- a `note` -->\n{SPEC}\n", newline=newline)

    assert read_spec(path).task == SPEC


def test_a_file_that_is_not_text_is_refused(tmp_path):
    (path := tmp_path / "spec.md").write_text(SPEC, encoding="utf-16-le")

    with pytest.raises(ConfigError, match="not plain text"):
        read_spec(path)

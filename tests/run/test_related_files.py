"""Which files a brief shows for an issue that names none."""

from types import SimpleNamespace

import pytest

from tenet.run.brief_files import FilePicker, start_and_end
from tenet.workspace.git.mirror import Mirror, Remote

FILLER = "x = 1\n" * 3700
SQL = {
    "sql/core.py": "def parse(text):\n    pass\n" + FILLER,
    "sql/words.py": FILLER * 2 + "WORDS = {'TABLE': Keyword, 'INDEX': Keyword}\n",
    "sql/other.py": "y = 2\n",
    "tests/test_regressions.py": "def test_issue1():\n    assert kind('TABLE')\n",
    "docs/index.rst": "Prose.\n" * 900 + "Call parse with a lock.\n" + "Prose.\n" * 900,
    "docs/changes.rst": "parse lock\n" * 9,
    "benchmarks/run.py": "parse(TABLE, INDEX, Keyword, lock)\n" * 9,
}
ONE_FILE = {
    "index.js": "exports.write = () => ''\n",
    "benchmark/index.js": "// partitioned\n",
    "scripts/release.js": "// partitioned\n",
    "test/write.js": "it('writes')\n",
}


@pytest.fixture
def shown(repo, tmp_path):
    def shown(files, issue):
        base, mirror = repo.commit(files).git("rev-parse", "HEAD"), Mirror(tmp_path / "home", "a")
        mirror.fetch(Remote(str(repo.path)))
        entries = mirror.entries(base)
        view = SimpleNamespace(tree=mirror.tree_of(base), files=entries, added_to=lambda _: [])
        place = SimpleNamespace(work="/work", workdir=".")
        workspace = SimpleNamespace(mirror=mirror, base=base, view=lambda _: view, sandbox=place)
        workspace.agent = SimpleNamespace(workspace=place)
        picker = FilePicker(workspace, lambda path: True)
        clues = f"{picker.with_definitions(view, issue)}\n{picker.related(view, issue)}"
        texts = picker.shown(view, clues, (), unfolded=True)
        return {heading.split()[0]: text for heading, text in texts.items()}

    return shown


def test_the_words_of_an_issue_find_a_table_and_the_regression_tests(shown):
    found = shown(SQL, "# VIEW is not a keyword\n\n`parse` knows only TABLE and INDEX.")

    assert "'TABLE': Keyword" in found["sql/words.py"] and "tests/test_regressions.py" in found
    assert not found.keys() & {"sql/other.py", "benchmarks/run.py"}


def test_a_documented_name_brings_its_passage_and_a_link_its_file(shown):
    link = "https://github.com/a/b/blob/47b0a18/sql/other.py#L1"
    found = shown(SQL, f"# Show `parse` with a lock\n\n{link}")

    assert "Call parse with a lock" in found["docs/index.rst"] and "sql/other.py" in found
    assert len(found["docs/index.rst"]) < 500 and "docs/changes.rst" not in found


def test_a_small_package_is_shown_without_its_tooling(shown):
    assert list(shown(ONE_FILE, "# Support Partitioned")) == ["index.js", "test/write.js"]


def test_a_long_example_shows_whole_lines_from_both_ends():
    lines = [f"line {number} of the tests" for number in range(1000)]

    heading, text = start_and_end("test_a.py", "\n".join(lines) + "\n")

    shown = text.splitlines()
    assert heading == "test_a.py (its start and its end)" and len(text) < 3100
    assert (shown[0], shown[-1], set(shown) - set(lines)) == (lines[0], lines[-1], {"⋮"})
    assert start_and_end("test_a.py", "short\n") == ("test_a.py", "short\n")

from tenet.patches import files_of, shorten
from tenet.workspace.git.repository import Repository

NAMES = ["a b/c b/d", "café.txt", "plan b/notes.txt", 'say "it"\t\\.txt']


def test_a_real_patch_keeps_its_names_and_counts_however_often_it_is_shortened(tmp_path):
    git = Repository(tmp_path).git
    git("init")
    (tmp_path / "old é").write_text("the same\n")
    (tmp_path / "0 long").write_text("gone\n" * 400)
    git("add", ".")
    git("commit", "-m", "Start")
    (tmp_path / "old é").rename(tmp_path / "new b/é".replace("/", " "))
    (tmp_path / "0 long").write_text("here\n" * 900)
    (tmp_path / "ü.bin").write_bytes(b"\0")
    for name in NAMES:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{name}\n++ b/x\n")
    git("add", ".")
    patch = git("diff-index", "--cached", "-p", "-M", "HEAD") + "\n"

    expected = {"0 long": (900, 400), "new b é": (0, 0), "ü.bin": (0, 0)}
    expected |= dict.fromkeys(NAMES, (2, 0))
    once = shorten(patch, 10_000, 300)
    for shown in (patch, once, shorten(once, 10_000, 50), shorten(once, 0, 0)):
        assert {file.path: (file.added, file.removed) for file in files_of(shown)} == expected
    assert "+café.txt" in once and once.count("here\n") < 300 and "Left out" in once
    assert shorten(patch, 10**6, 10**6) == patch
    assert "renamed from old é" in [line.text for file in files_of(once) for line in file.lines]


def test_a_diff_keeps_lines_that_look_like_its_headers():
    [file] = files_of("diff --git a/a b b/a b\n--- a/a b\n+++ b/a b\n@@ -7 +7 @@\n--- x\n+++ y\n")
    assert [(x.text, x.old, x.new) for x in file.lines[1:]] == [
        ("-- x", 7, None),
        ("++ y", None, 7),
    ]

from tests.support.repo import COUNTER, expect

UPPER = "sed -i 's/.*/\\U&/' src/*.md notes.md"
HALF_DONE = "echo lost > src/new.md; exit 1"


def test_only_the_files_of_a_change_are_formatted(repo):
    files = {"src/neat.md": "A\n", "src/messy.md": "a\n", "src/other.md": "a\n", "notes.md": "a\n"}
    change = "echo 2 > src/value.txt; echo b | tee -a src/neat.md src/messy.md src/new.md"
    repo.commit(COUNTER | files).agent(
        change,
        workspace={"format": [HALF_DONE, UPPER]},
        constraints={"guards": ["! grep b src/neat.md"]},
    )

    expect(repo.run(), None)

    texts = {path: repo.git("show", f"tenet/bump:{path}") for path in repo.changed()}
    assert texts == {
        "src/messy.md": "a\nb",
        "src/neat.md": "A\nB",
        "src/new.md": "B",
        "src/value.txt": "2",
    }

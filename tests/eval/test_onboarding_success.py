"""onboarding-success notices each condition, and counts only the expected result."""

from functools import partial

from tenet.eval.onboarding_success.builtin import Onboarding

from tests.eval.support import project_of, write_command_agent
from tests.support.repo import expect

README = (
    "# tool\n```sh\n$ pip install tool\n$ tool init  # once\ntool serve\ntool add <file>\n```\n"
)
# One fault for each condition.
FRAGILE = """\
    import os, sys
    def main():
        os.get_terminal_size()
        os.getcwd().encode("ascii")
        open(os.path.expanduser("~/.config/tool"), "w").write("settings")
        os.mkdir("notes")
        assert not os.system(f"cd {os.getcwd()}/notes && git init -q && git commit -qm a --allow-empty")
        print("Ready \\u2713")
    """
MANIFEST = {"pyproject.toml": '[project]\nname = "tool"\n[project.scripts]\ntool = "tool:main"\n'}


write_agent = partial(write_command_agent, "onboarding-success")


def test_each_condition_trips_its_fault_and_only_a_mended_one_counts(repo):
    write_agent(
        repo.commit(MANIFEST | {"tool.py": FRAGILE}),
        "sed -i 's/os.get_terminal_size()/if not sys.stdout.isatty(): return/' tool.py",
        """echo 'def main(): print("Ready")' > tool.py""",
        "sed -i 's/git commit -qm a --allow-empty/(& || true)/' tool.py",
        "sed -i /get_terminal_size/d tool.py",
        commands=["tool init"],
    )

    result = repo.run()

    expect(result, "no gain", "lacks the result that it gives on the base", "no gain", None)
    assert (result["baseline"], result["final"]) == (1 / 8, 2 / 8)


def test_a_node_script_with_a_stated_result(repo):
    script = """\
        import fs from "node:fs";
        fs.copyFileSync(new URL("template", import.meta.url).pathname, "made.txt");
        console.log("made");
        """
    write_agent(
        repo.commit({"init.mjs": script, "template": "text"}),
        "sed -i 's/^fs.*/try { & } catch {}/' init.mjs",
        "sed -i 's/.pathname//' init.mjs",
        commands={"command": "node init.mjs", "expect": "made", "creates": "made.txt"},
    )

    result = repo.run()

    expect(result, "no gain", None)
    assert (result["baseline"], result["final"], result["stop_reason"]) == (6 / 8, 1, "ceiling")


def test_the_first_steps_come_from_the_readme():
    files = MANIFEST | {"README.md": README}

    proposal = Onboarding.propose(project_of(files))

    assert proposal.options["commands"].value == ["tool --help", "tool init"]

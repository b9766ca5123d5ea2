import pytest

from tenet.config.load import AgentFiles
from tenet.errors import ConfigError
from tenet.judge.scope import Scope

PLAIN = '[agent]\ndirection = "maximize"\n[eval]\nscript = "eval/a.sh"\n'


def load(text, defaults=""):
    content = text if isinstance(text, bytes) else text.encode()
    files = {".tenet/agents/a.toml": content, ".tenet/config.toml": defaults.encode()}
    return AgentFiles(files, "project").load("a")


def test_a_file_as_people_save_it():
    messy = '\ufeffrounds = 7\r\n[Agent]\r\nDirection = " Minimize "\r\n[eval]\r\nscript = ".\\\\eval\\\\a.sh"'

    agent = load(messy).agent

    assert (agent.sign, agent.agent.rounds, agent.eval.script) == (-1, 7, "eval/a.sh")


def test_defaults_lie_under_the_agents_own_keys():
    agent = load(PLAIN + "[coder]\nmax_turns = 3", '[coder]\nmax_turns = 9\neffort = "low"').agent

    assert (agent.max_turns, agent.coder.effort) == (3, "low")


def test_an_unknown_key_is_a_warning_with_the_nearest():
    assert "Did you mean holdout?" in load(PLAIN + 'holdot = "x"').warnings[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (PLAIN + "[constraints]\nfile_in_scope = []", "Did you mean files_in_scope?"),
        (PLAIN + "[constraint]\nguards = []", "Did you mean constraints?"),
        (PLAIN + "max_file_changes = 1", "belongs under [constraints]"),
        (PLAIN.replace("maximize", "up"), "[agent] direction should be 'maximize' or 'minimize'"),
        (PLAIN.replace("eval/a.sh", "../a.sh"), "outside this repository"),
        (PLAIN + 'command = "true"', "exactly one of"),
        (PLAIN.replace("[eval]", 'target_repo = "../other"\n[eval]'), "another repository"),
        ("[agent", "not valid TOML"),
        (PLAIN.replace('= "max', '=\xa0"max'), """reads 'direction =\\xa0"maximize"'"""),
        (f"```toml\n{PLAIN}```", "reads '```toml'"),
        (PLAIN + '[constraints]\nguards = ["true"]\n[Constraints]', "constraints twice"),
        (PLAIN + '[constraints]\nguards = ["true"]\nGuards = []', "guards twice"),
        (PLAIN + "[night]", "for all agents"),
        (PLAIN.replace("[eval]", "budget_usd = true\n[eval]"), "budget_usd should be US dollars"),
        ("a = " + "[" * 100_000, "not valid TOML"),
        ("#" * 300_000, "over the limit"),
        (PLAIN.encode("utf-16"), "not UTF-8"),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_a_fault_names_the_file_and_the_cause(text, message):
    with pytest.raises(ConfigError, match=r"^\.tenet/agents/a\.toml") as error:
        load(text)

    assert message in str(error.value)


@pytest.mark.parametrize(
    ("patterns", "inside", "outside"),
    [
        ('["src/**/*.ts"]', ["src/a.ts", "src/.b/c.ts"], ["src/a.tsx", "lib/src/a.ts"]),
        ('["./src/", "*.{md,rst}"]', ["src/a/b", "a.rst"], ["src2/a", "docs/a.md"]),
        ('["src", "!src/core"]', ["src/a"], ["src/core/a"]),
        ('["app/[id]/page.tsx", "lib\\\\a.py"]', ["app/[id]/page.tsx", "lib/a.py"], ["lib/b.py"]),
        ("[]", [], ["a"]),
    ],
)
def test_scope_patterns(patterns, inside, outside):
    scope = Scope(load(f"{PLAIN}[constraints]\nfiles_in_scope = {patterns}").agent)

    assert [path for path in inside + outside if path in scope] == inside

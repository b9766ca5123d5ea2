import pytest

from tenet.errors import ConfigError
from tenet.service.commands import Command, parse, without_command


@pytest.mark.parametrize(
    ("comment", "command"),
    [
        ("/tenet build", Command("build")),
        (
            "Thanks!\r\n\r\n  /Tenet BUILD —rounds 3 \u2013budget $5\r\nBye",
            Command("build", "", 3, 5),
        ),
        ("Good idea, /tenet run lint --budget=2.50, please.", Command("run", "lint", None, 2.5)),
        ("/tenet run --rounds 2 `lint` $5", Command("run", "lint", 2, 5)),
        ("/tenet\N{NO-BREAK SPACE}build.", Command("build")),
        ("/tenet revise --budget 2 use --force, $5", Command("revise", "use --force, $5", None, 2)),
        ("/tenet DROP round #2.", Command("drop", "#2")),
        ("/tenet run cov\r\n--budget 1\r\n\r\n—rounds 2\n3 cheers", Command("run", "cov", 2, 1)),
        ("/tenet more, budget $5\n—Alice", Command("more", "", None, 5)),
        ("/tenet run budget as in #12 and v1.2", Command("run", "budget")),
        (
            "/tenet revise\n--budget 2\nuse `--rounds 3`",
            Command("revise", "use `--rounds 3`", None, 2),
        ),
        ("/tenet", Command("help")),
        ("```\n/tenet help\n```\n/tenet build", Command("build")),
        ("> /tenet build", None),
        ('Type `/tenet build` or "a /tenet build".', None),
        ("~~~sh\n/tenet build", None),
        ("    /tenet build", None),
        ("<pre>\n/tenet build\n</pre><!--\n/tenet build -->", None),
        ("See acme/tenet build, /tenet/build and what /tenet can do", None),
    ],
)
def test_commands_as_people_type_them(comment, command):
    assert parse(comment) == command


@pytest.mark.parametrize(
    ("comment", "cause"),
    [
        ("/tenet biuld", "Did you mean /tenet build?"),
        ("/tenet run", "/tenet run NAME"),
        ("/tenet build --budgte 1", "Did you mean budget?"),
        ("/tenet build --budget", "budget should be"),
        ("/tenet build --rounds 0", "rounds should be"),
        ("/tenet run cov budget=2", "--budget 5"),
        ("/tenet run cov\nBudget: 2", "--budget 5"),
        ("/tenet run cov 2 rounds", "--rounds 3"),
        ("/tenet more 3", "--rounds 3"),
        ("/tenet build for 2.50$.", "--budget 5"),
        ("/tenet revise rename it\n--budget 1", "Write a limit first"),
    ],
)
def test_a_mistyped_command_is_explained(comment, cause):
    with pytest.raises(ConfigError) as refusal:
        parse(comment)
    assert cause in str(refusal.value)


def test_a_verb_can_take_text_and_a_comment_can_say_more_than_its_command():
    assert parse("/tenet revise drop --force\nand `x`").argument == "drop --force\nand `x`"
    assert without_command("Use floats.\n/tenet build --rounds 2") == "Use floats."

"""`tenet nightly --pr` holds CI for an outsider's issue, and `tenet ci` releases it."""

from tests.run.build import feature
from tests.standins.anthropic import FakeAnthropic, structured
from tests.standins.github import FakeGitHub
from tests.support.repo import Repo


def test_an_outsiders_issue_is_held_until_its_commit_is_named(tmp_path):
    with FakeGitHub() as github, FakeAnthropic() as claude:
        remote = github.create_repo("acme/backlog", feature.PROJECT | {"pytest.ini": ""})
        remote.open_issue("Double and halve", feature.SPEC, by="visitor").label("tenet/backlog")
        local = Repo(tmp_path, tmp_path / "home")
        local.git("pull", str(github.folder / f"{remote.id}.git"), "main")
        local.git("remote", "add", "origin", remote.clone_url)
        local.env |= github.env | claude.env | {"GH_TOKEN": github.personal_token()}
        claude.on("<diff-", structured(findings=[]), structured(findings=[]))
        files = {"calc/double.py": feature.DOUBLE, "calc/halve.py": feature.HALVE}
        claude.script(feature.writes(), feature.builds(files))

        night = local.tenet("nightly", "--pr")
        assert remote.pulls, night.text
        [pull] = remote.pulls
        measured = remote.sha(f"{pull.head}^")
        assert pull.draft and "[skip ci]" in remote.log(pull.head)[0]
        assert f"`tenet ci {pull.head} {measured[:12]}`" in pull.body

        elsewhere = {"TENET_HOME": str(tmp_path / "another home")}
        assert local.tenet("ci", pull.head, remote.sha(), **elsewhere).status == 2
        assert local.tenet("ci", pull.head, measured[:12], **elsewhere).status == 0
        assert (pull.head_sha, pull.draft) == (measured, False) and "held" not in pull.body

        # The agent file that the build left has the same spec.
        assert local.run("--pr", name="issue-1")["draft"]
        assert pull.draft and "[skip ci]" in remote.log(pull.head)[0]

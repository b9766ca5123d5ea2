"""What comes with an issue: the issues that it refers to, and its images."""

import base64
import io

import pytest
from PIL import Image

from tenet.github import issues
from tenet.github.client import Api, Repo
from tenet.github.references import issue_numbers
from tenet.model.conversation import MessageHistory
from tenet.service.issue_requests import build_request, resumed_request
from tests.standins import anthropic_rules
from tests.standins.github import FakeGitHub
from tests.standins.github.web import Response


def png(width=20, height=10):
    Image.new("RGB", (width, height), "red").save(file := io.BytesIO(), "PNG")
    return file.getvalue()


@pytest.fixture(scope="module")
def remote():
    with FakeGitHub() as github:
        yield github.create_repo("acme/widgets", {"a": "1"})


def request_for(remote, issue, *asked):
    api = Api(remote.github.api_url, remote.github.personal_token())
    repo = Repo(api, remote.full_name, lambda: "tenet[bot]")
    make = resumed_request if asked else build_request
    return make(repo, issues.issue(repo, issue.number), "alice", *asked)


def test_only_references_to_this_repository_count():
    home = "https://github.com/acme/widgets"
    own = f"#1 (GH-2), Acme/Widgets#3, {home}/pull/4/files and [this]({home}/issues/5)."
    others = f"x/y#6 `#7` {home}-old/issues/8 [#9](https://github.com/x/y/issues/9) #10a\n\n    #11"

    assert issue_numbers(f"{own} {others}", home) == [1, 2, 3, 4, 5]


def test_linked_issues_are_read_and_an_outsiders_holds_ci(remote):
    ours, theirs = remote.open_issue("Ours"), remote.open_issue("Theirs", by="stranger")
    ours.comment("decided-text")
    ours.comment("outsider-text", by="stranger")
    issue = remote.open_issue("Mend it", f"As in #{ours.number} and #999.")

    request = request_for(remote, issue)
    [linked] = request.context.linked
    assert linked.text == "Ours\n\nA maintainer wrote:\ndecided-text"
    assert (request.context.number, request.steer.outsider) == (issue.number, False)

    issue.comment(f"See #{theirs.number}", by="stranger")
    assert not request_for(remote, issue).steer.outsider
    issue.comment(f"See #{theirs.number}")
    assert request_for(remote, issue).steer.outsider


def test_a_resumed_build_reads_nothing_that_an_outsider_has_added_since(remote):
    seen, added, answer = (remote.open_issue(t, by="stranger") for t in ("Seen", "Added", "Answer"))
    image = remote.attach(png())
    issue = remote.open_issue("Mend it", f"See #{seen.number} ![]({image})", by="stranger")
    asked = request_for(remote, issue)
    issue.edit(f"See #{seen.number} and #{added.number} ![]({remote.attach(png())})", by="stranger")
    seen.edit("Edited", by="stranger")
    issue.comment(f"As in #{answer.number}")

    resumed = request_for(remote, issue, asked)

    assert [each.text for each in resumed.context.linked] == ["Seen", "Answer"]
    assert [each.source for each in resumed.context.images] == [image]
    assert resumed.task == asked.task and resumed.steer.outsider


def test_images_come_only_from_github_and_within_bounds(remote):
    with FakeGitHub() as elsewhere:
        unread = {
            f"{elsewhere.url}/a.png": "not an attachment",
            remote.attach(Response(302, headers={"Location": elsewhere.url})): "not an attachment",
            remote.attach(png()[:-30]): "not a PNG",
            remote.attach(bytes(11 << 20)): "larger than 10 MB",
        }
        body = "\n".join(f"![]({url})" for url in [remote.attach(png(3136, 100)), *unread])
        issue = remote.open_issue("Looks wrong", body)
        issue.comment(f'<img width="9" src="{remote.attach(png())}" />')
        issue.comment(f"![]({remote.attach(png())})", by="stranger")

        context = request_for(remote, issue).context

    sizes = [Image.open(io.BytesIO(base64.b64decode(each.data))).size for each in context.images]
    assert (sizes, elsewhere.requests) == ([(1568, 50), (20, 10)], [])
    assert all(why in note for why, note in zip(unread.values(), context.notes, strict=True))


def test_images_are_cached_and_reserved_by_their_pixels(remote):
    noise = io.BytesIO()
    Image.effect_noise((1600, 1600), 60).save(noise, "JPEG")
    issue = remote.open_issue("Looks wrong", f"![]({remote.attach(noise.getvalue())})")
    history = MessageHistory("System", "Stable", [], request_for(remote, issue).context.images)
    history.tell("Round")

    request = history.request() | {"max_tokens": 1}

    anthropic_rules.check(request, (1, 1))
    blocks = request["messages"][0]["content"]
    assert [block["text"] for block in blocks if "cache_control" in block] == ["Stable", "Round"]
    assert 3000 < anthropic_rules.prefixes(request)[-1][1] < history.prompt_tokens() < 8000

from tenet.github.client import Api, Refused, Repo
from tenet.github.writes.replies import ThreadReply
from tests.standins.github import FakeGitHub


def test_a_reply_is_posted_once_and_outlives_its_thread():
    with FakeGitHub() as github:
        remote = github.create_repo("acme/widgets", {"a": "1"})
        remote.push({"a": "2"}, branch="work")
        pull = remote.open_pull("work")
        pull.review("COMMENT", "", [("a", 1, "Why?")])
        [first] = pull.review_comments
        repo = Repo(Api(github.api_url, github.personal_token()), remote.full_name, lambda: "alice")
        reply = ThreadReply(issue=pull.number, name="answer", body="Because.", thread=first.id)

        reply.send(repo, None)
        reply.replace(body="For speed.").send(repo, None)  # its sender died before noting the id

        [posted] = pull.replies_to(first)
        assert posted.body.endswith("For speed.")
        [comment] = reply.instead(Refused("Not Found", 404))
        comment.send(repo, None)
        assert pull.comments[0].body.endswith("Because.")

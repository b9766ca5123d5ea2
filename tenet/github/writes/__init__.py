"""Every kind of write to GitHub. The outbox stores a write under the name of its class."""

from .base import Write
from .dashboard import Dashboard
from .labels import Labels, Stage
from .pull import Close, Draft, Enqueue, PullRequest
from .replies import CheckRun, Comment, Reaction, ThreadReply

KINDS: dict[str, type[Write]] = {
    kind.__name__: kind
    for kind in (
        CheckRun,
        Close,
        Comment,
        Dashboard,
        Draft,
        Enqueue,
        Labels,
        PullRequest,
        Reaction,
        Stage,
        ThreadReply,
    )
}

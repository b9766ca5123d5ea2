"""What each kind of write needs, beyond the reading that every token of the app allows."""

from .base import Write
from .dashboard import Dashboard
from .labels import Labels, Stage
from .pull import Close, Draft, Enqueue, PullRequest
from .replies import CheckRun


def needed_by(write: Write) -> dict[str, str]:
    match write:
        case CheckRun():
            return {"checks": "write"}
        case Dashboard() | Labels() | Stage():
            return {"issues": "write"}
        case PullRequest() | Close():
            return {"pull_requests": "write"}
        case Draft() | Enqueue():
            return {"pull_requests": "write", "contents": "write"}
        case _:  # a comment or a reaction needs the permission of what it is on
            return {"issues": "write", "pull_requests": "write"}

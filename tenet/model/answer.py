"""What the model answered, whether it came live or from a batch."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from .prices import Usage

if TYPE_CHECKING:
    from anthropic.types import Message

Json = dict[str, Any]


@dataclass(frozen=True)
class Answer:
    content: list[Json]
    stop_reason: str
    reported: Json  # its usage, as the API gave it
    # Where an earlier worker sent the request: its last message, as the model saw it then.
    prompt: Json | None = None

    @classmethod
    def of(cls, message: "Message") -> "Answer":
        content: list[Json] = [
            {"type": "text", "text": encodable(b.text)} if b.type == "text" else b.to_dict()
            for b in message.content
        ]
        return cls(content, message.stop_reason or "", message.usage.to_dict())

    @property
    def usage(self) -> Usage:
        return Usage.of(self.reported)

    @property
    def text(self) -> str:
        return "\n".join(block["text"] for block in self.content if block["type"] == "text")


def encodable(text: str) -> str:
    """Replace lone surrogates, which come from undecodable bytes and can't be sent as UTF-8."""
    return text.encode(errors="replace").decode()

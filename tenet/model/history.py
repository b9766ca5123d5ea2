"""A conversation's messages. Append-only, so that the cache and thinking blocks stay valid."""

from ..text import clip
from .client import Answer, Json, valid
from .prices import most_tokens

OUTPUT_LIMIT = 12_000
FRAMING_TOKENS = 100  # what the API puts around a message
THINKING = ("thinking", "redacted_thinking")


def tool_result(call: Json, text: str, *, failed: bool) -> Json:
    content = valid(clip(text, OUTPUT_LIMIT)) if text.strip() else "(no output)"
    result = {"type": "tool_result", "tool_use_id": call["id"], "content": content}
    return result | {"is_error": True} if failed else result


class MessageHistory:
    def __init__(self, system: str, stable: str, tools: list[Json]) -> None:
        self._system, self._tools = _text(system), tools
        self.messages: list[Json] = []
        self._counted: tuple[int, int] | None = None  # messages, and tokens, in the last request
        self.tell(stable)

    @property
    def awaits_answer(self) -> bool:
        return bool(self.messages) and self.messages[-1]["role"] == "user"

    def tell(self, text: str) -> None:
        if blocks := _text(text):
            self.user_blocks().extend(blocks)

    def user_blocks(self) -> list[Json]:
        """The content of the message that the model will answer next."""
        if not self.awaits_answer:
            self.messages.append({"role": "user", "content": []})
        blocks: list[Json] = self.messages[-1]["content"]
        return blocks

    def add(self, answer: Answer, not_run: str) -> list[Json]:
        """Returns the answer's calls. Each has `not_run` as its result until it has run."""
        # The API can send blank text, or end on a thinking block, but refuses both in a request.
        content = [b for b in answer.content if b["type"] != "text" or b["text"].strip()]
        while content and content[-1]["type"] in THINKING:
            content.pop()
        if not content:
            return []
        calls = [block for block in content if block["type"] == "tool_use"]
        turn: list[Json] = [{"role": "assistant", "content": content}]
        if results := [tool_result(call, not_run, failed=True) for call in calls]:
            turn.append({"role": "user", "content": results})
        self._counted = len(self.messages), answer.usage.prompt + answer.usage.output
        self.messages += turn  # in one step, so that no interruption leaves a call unanswered
        return calls

    def prompt_tokens(self) -> int | None:
        """An upper bound: what the API last counted, thinking included, and the bytes since."""
        if self._counted is None:
            return None
        start, tokens = self._counted
        added = [
            [b for b in m["content"] if b["type"] not in THINKING] for m in self.messages[start:]
        ]
        return tokens + most_tokens(added) + FRAMING_TOKENS * len(added)

    def request(self) -> Json:
        """Cached after the system prompt, the stable block, the last request and this one."""
        messages = [m | {"content": list(m["content"])} for m in self.messages]
        # The cache looks only 20 blocks back, and one turn of parallel calls can add more.
        ends = [(message, -1) for message in messages if message["role"] == "user"][-2:]
        for message, index in [(messages[0], 0), *ends]:
            message["content"][index] = _cached(message["content"][index])
        request = {"system": [_cached(block) for block in self._system], "tools": self._tools}
        return {key: value for key, value in request.items() if value} | {"messages": messages}


def _text(text: str) -> list[Json]:
    return [{"type": "text", "text": valid(text)}] if text.strip() else []


def _cached(block: Json) -> Json:
    return block | {"cache_control": {"type": "ephemeral"}}

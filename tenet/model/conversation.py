"""The tool loop: ask the model, run what it calls, and stop at a limit."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from copy import deepcopy
from dataclasses import dataclass
from enum import StrEnum

from ..records import AttachedImage
from ..text import clip, render
from .answer import Answer, Json, encodable
from .client import HIDDEN_TOKENS, Model
from .failures import OutOfTime, TooLong
from .prices import most_tokens
from .routing import without_mark

FEW_TURNS = 3
LITTLE_TIME = 0.25  # the share of the time budget at which the model is warned
LAST_CALLS_SECONDS = 30  # for the tool calls of an answer that comes at the deadline
JSON_TYPES: dict[str, tuple[type, ...]] = {
    "string": (str,),
    "integer": (int,),
    "number": (int, float),
    "boolean": (bool,),
    "array": (list,),
    "object": (dict,),
}

OUTPUT_LIMIT = 12_000
FRAMING_TOKENS = 100  # what the API puts around a message
IMAGE_TOKENS = 3_400  # a token for 750 pixels, and attached images are scaled to fit 1568 by 1568
THINKING = ("thinking", "redacted_thinking")


class ToolError(Exception):
    """A tool call failed. The model gets the message as its result, and continues."""


class Finish(Exception):
    """Raised by a tool to end the conversation with this text."""


@dataclass(frozen=True)
class Tool:
    definition: Json
    run: Callable[[Json], str]
    timed: bool = True  # False where the time is the judge's, and not the model's


class End(StrEnum):
    DONE = "done"
    FINISHED = "finished"
    TURNS = "turns"
    TIME = "time"
    REFUSED = "refused"
    CONTEXT = "context"


@dataclass(frozen=True)
class ConversationEnd:
    kind: End
    text: str  # a Finish's text, or else what the model last said


def check_argument(arguments: Json, name: str, kind: str) -> None:
    """Raises ToolError unless the model gave `name`, as the JSON type `kind`."""
    if name not in arguments:
        raise ToolError(f"`{name}` is required.")
    if kind in JSON_TYPES and type(arguments[name]) not in JSON_TYPES[kind]:
        raise ToolError(f"`{name}` must be of type {kind}.")


class Conversation:
    def __init__(
        self,
        model: Model,
        system: str,
        stable: str,
        opening: str,
        tools: list[Tool],
        max_turns: int,
        deadline: float,
        images: Sequence[AttachedImage] = (),
    ) -> None:
        self._model, self._max_turns, self._deadline = model, max_turns, deadline
        self._tools = {tool.definition["name"]: tool for tool in tools}
        self._history = MessageHistory(system, stable, [tool.definition for tool in tools], images)
        self._history.tell(opening)
        self._little_time = self._seconds_left() * LITTLE_TIME
        self._said, self._overtime = "", False
        self.turns = 0

    @property
    def turns_left(self) -> int:
        return self._max_turns - self.turns

    @property
    def transcript(self) -> list[Json]:
        return deepcopy(self._history.without_images)

    def run(self, followup: str = "") -> ConversationEnd:
        self._history.tell(followup)
        try:
            while self.turns_left > 0 and self._has_time():
                if end := self._take(self._ask()):
                    return ConversationEnd(end, self._said)
        except Finish as finish:
            return ConversationEnd(End.FINISHED, str(finish))
        except OutOfTime:
            return ConversationEnd(End.TIME, self._said)
        except TooLong:
            return ConversationEnd(End.CONTEXT, self._said)
        return ConversationEnd(End.TURNS if self._has_time() else End.TIME, self._said)

    def _ask(self) -> Answer:
        history, seconds = self._history, self._seconds_left()
        if not history.awaits_answer:
            history.tell(_note("go_on"))
        if self.turns_left <= FEW_TURNS or seconds < self._little_time:
            history.tell(_note("running_out", turns=self.turns_left, seconds=seconds))
        answer = self._model.ask(history.request(), self._deadline, history.prompt_tokens())
        if answer.prompt:
            history.restore(answer.prompt)
        self.turns += 1
        # An answer is paid for however late it comes, so its calls are run. It is the last one.
        if (lacking := min(LAST_CALLS_SECONDS, self._little_time) - self._seconds_left()) > 0:
            self._model.extend_deadline(lacking)
            self._overtime = True
        return answer

    def _take(self, answer: Answer) -> End | None:
        match answer.stop_reason:
            case "refusal":
                return End.REFUSED
            case "model_context_window_exceeded":
                return End.CONTEXT
            case "schema_enforcement_failed":
                self._history.tell(_note("discarded"))
                return None
        self._said = answer.text.strip() or self._said
        calls = self._history.add(answer, _note("not_run"))
        match answer.stop_reason:
            case "end_turn" | "stop_sequence":
                return End.DONE
            case "tool_use":
                self._run_calls(calls)
            case "max_tokens":
                self._history.tell(_note("cut_off"))
        return None

    def _run_calls(self, calls: list[Json]) -> None:
        for index, call in enumerate(calls):
            if self._seconds_left() <= 0:
                return
            results = self._history.user_blocks()
            try:
                results[index] = tool_result(call, self._run_call(call), failed=False)
            except ToolError as error:
                results[index] = tool_result(call, str(error), failed=True)
            except Finish as finish:
                results[index] = tool_result(call, str(finish), failed=False)
                raise

    def _run_call(self, call: Json) -> str:
        tool, arguments = self._tools.get(call["name"]), deepcopy(call["input"])
        if tool is None:
            raise ToolError(f"There is no such tool. The tools are: {', '.join(self._tools)}.")
        schema = tool.definition.get("input_schema", {})
        for name in [*schema.get("required", ()), *arguments]:
            check_argument(
                arguments, name, str(schema.get("properties", {}).get(name, {}).get("type"))
            )
        with nullcontext() if tool.timed else self._model.clock_stopped():
            return tool.run(arguments)

    def _has_time(self) -> bool:
        return not self._overtime and self._seconds_left() > 0

    def _seconds_left(self) -> float:
        return self._model.seconds_until(self._deadline)


def _note(name: str, **values: object) -> str:
    return render(f"prompts/conversation/{name}.md", **values)


def tool_result(call: Json, text: str, *, failed: bool) -> Json:
    content = encodable(clip(text, OUTPUT_LIMIT)) if text.strip() else "(no output)"
    result = {"type": "tool_result", "tool_use_id": call["id"], "content": content}
    return result | {"is_error": True} if failed else result


class MessageHistory:
    """A conversation's messages. Append-only, so the cache and thinking blocks stay valid."""

    def __init__(
        self, system: str, stable: str, tools: list[Json], images: Sequence[AttachedImage] = ()
    ) -> None:
        self._system, self._tools = _text(system), tools
        self.messages: list[Json] = []
        self._counted: tuple[int, int] | None = None  # messages, and tokens, in the last request
        self._images = len(images)
        for image in images:
            source = {"type": "base64", "media_type": image.media_type, "data": image.data}
            self.tell(_note("image", source=image.source))
            self.user_blocks().append({"type": "image", "source": source})
        self.tell(stable)

    @property
    def without_images(self) -> list[Json]:
        return [
            m | {"content": [block for block in m["content"] if block["type"] != "image"]}
            for m in self.messages
        ]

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

    def restore(self, message: Json) -> None:
        """Put back the last message as the model saw it, which its thinking is bound to."""
        self.user_blocks()[:] = map(without_mark, message["content"])

    def add(self, answer: Answer, not_run: str) -> list[Json]:
        """Append an answer and return its tool calls. Their result is `not_run` until they run."""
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

    def prompt_tokens(self) -> int:
        """An upper bound: what the API last counted, thinking included, and the bytes since."""
        if self._counted is None:
            text = most_tokens(self.request() | {"messages": self.without_images})
            return text + HIDDEN_TOKENS + IMAGE_TOKENS * self._images
        start, tokens = self._counted
        added = [
            [b for b in m["content"] if b["type"] not in THINKING] for m in self.messages[start:]
        ]
        return tokens + most_tokens(added) + FRAMING_TOKENS * len(added)

    def request(self) -> Json:
        """With cache marks on the system prompt, the stable block and the last two user turns."""
        messages = [m | {"content": list(m["content"])} for m in self.messages]
        # The cache looks only 20 blocks back, and one turn of parallel calls can add more.
        ends = [(message, -1) for message in messages if message["role"] == "user"][-2:]
        stable = 2 * self._images  # each image comes before it, after a line that names it
        for message, index in [(messages[0], stable), *ends]:
            message["content"][index] = _cached(message["content"][index])
        request = {"system": [_cached(block) for block in self._system], "tools": self._tools}
        return {key: value for key, value in request.items() if value} | {"messages": messages}


def _text(text: str) -> list[Json]:
    return [{"type": "text", "text": encodable(text)}] if text.strip() else []


def _cached(block: Json) -> Json:
    return block | {"cache_control": {"type": "ephemeral"}}

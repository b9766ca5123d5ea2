"""What the Messages API refuses, and how it counts and caches tokens."""

import base64
import hashlib
import io
import json
import math
import re
import time

VERSION = "2026-10-21"
LARGE = ("opus-5-6", "sonnet-5-6", "opus-5-5", "sonnet-5-5", "haiku-5-5", "fable-5-2", "sonnet-5")
MODELS = {f"claude-{name}": (1_000_000, 128_000) for name in (*LARGE, "opus-5", "opus-4-8")}
MODELS["claude-haiku-4-5"] = (200_000, 64_000)
BUILT_IN = {"bash_20250124": "bash", "text_editor_20250728": "str_replace_based_edit_tool"}
FIELDS = {"model", "max_tokens", "messages", "system", "tools", "tool_choice", "stream", "thinking"}
FIELDS |= {"cache_control", "output_config", "metadata", "stop_sequences", "service_tier"}
KEYWORDS = {"type", "properties", "required", "additionalProperties", "items", "enum", "const"}
KEYWORDS |= {"anyOf", "allOf", "oneOf", "$ref", "$defs", "title", "description", "default"}
KEYWORDS |= {"format", "pattern", "minItems", "maxItems", "minimum", "maximum", "minLength"}
KEYWORDS |= {"maxLength"}
LOOKBACK = 20
LIFETIMES = {"5m": 300, "1h": 3600}
BYTES_PER_TOKEN = 3.5
IMAGE_TYPES = ("image/jpeg", "image/png", "image/gif", "image/webp")
PIXELS_PER_TOKEN = 750


class Refused(Exception):
    def __init__(self, message, status=400):
        super().__init__(message)
        self.status = status


def require(condition, message, status=400):
    if not condition:
        raise Refused(message, status)


def check_workspace(sent, needed):
    """`needed` is None for a key that belongs to one workspace, whose id no test knows."""
    name = "anthropic-workspace-id"
    if sent is None:
        require(not needed, f"{name} is required when authenticating with an identity-linked key")
        return
    require(re.fullmatch(r"wrkspc_\w+", sent), f"{name} header must be a valid workspace ID.")
    require(sent == needed, f"Workspace `{sent}` not found.", 404)


def blocks(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else list(content)


def prompt(body, messages=None):
    """Every block in the order that the model reads it, each with its role."""
    parts = [("tool", tool) for tool in body.get("tools", [])]
    parts += [("system", block) for block in blocks(body.get("system") or [])]
    return parts + [
        (m["role"], b) for m in body["messages"][:messages] for b in blocks(m["content"])
    ]


def canonical(block):
    kept = {k: v for k, v in block.items() if k != "cache_control" and v is not None}
    return json.dumps(kept, sort_keys=True, ensure_ascii=False).encode()


def picture(block):
    from PIL import Image

    try:
        image = Image.open(io.BytesIO(base64.b64decode(block["source"]["data"], validate=True)))
        image.load()
    except (OSError, ValueError):
        raise Refused("Could not process image") from None
    return image


def tokens(block):
    if block.get("type") == "image":
        return math.ceil(math.prod(picture(block).size) / PIXELS_PER_TOKEN)
    if block.get("type") in BUILT_IN:
        return 245 if block["name"] == "bash" else 700
    return math.ceil(len(canonical(block)) / BYTES_PER_TOKEN)


def prefixes(body, messages=None):
    """The hash and the length in tokens of the prompt, after each block."""
    digest, total, found = hashlib.sha256(), 350 if body.get("tools") else 0, []
    for role, block in prompt(body, messages):
        digest.update(role.encode() + canonical(block))
        total += tokens(block)
        found.append((digest.hexdigest(), total))
    return found


def signature(body, messages=None):
    """A thinking block is bound to all that came before it."""
    return prefixes(body, messages)[-1][0]


def breakpoints(body):
    """The lifetime that is asked for at each marked block, in their order."""
    marks = [block.get("cache_control") for _, block in prompt(body)]
    marks[-1] = marks[-1] or body.get("cache_control")
    return {i: mark.get("ttl", "5m") for i, mark in enumerate(marks) if mark}


def input_usage(body, cache):
    """Read the longest cached prefix near a breakpoint, and write one at each breakpoint.

    Returns the usage, and what was written for each lifetime. A read renews an entry's lifetime.
    """
    setup, now = (body["model"], json.dumps(body.get("output_config"))), time.time()
    found, least = prefixes(body), 4096 if body["model"] == "claude-haiku-4-5" else 512
    marks = {i: ttl for i, ttl in breakpoints(body).items() if found[i][1] >= least}
    alive = {key: seconds for key, (seconds, used) in cache.items() if now < used + seconds}
    near = [found[i] for mark in marks for i in range(max(mark - LOOKBACK, 0), mark + 1)]
    read = max((size for digest, size in near if (setup, digest) in alive), default=0)
    cached = max((found[i][1] for i in marks), default=0)
    long = max([read, *(found[i][1] for i, ttl in marks.items() if ttl == "1h")])
    cache.update({(setup, found[i][0]): (LIFETIMES[ttl], now) for i, ttl in marks.items()})
    cache.update({(setup, d): (alive[setup, d], now) for d, _ in near if (setup, d) in alive})
    usage = {
        "input_tokens": found[-1][1] - cached,
        "cache_creation_input_tokens": cached - read,
        "cache_read_input_tokens": read,
    }
    written = {"1h": long - read, "5m": cached - long}
    return usage, {f"ephemeral_{ttl}_input_tokens": size for ttl, size in written.items()}


def check(body, limits):
    for name in body.keys() - FIELDS:
        raise Refused(f"{name}: Extra inputs are not permitted")
    require(body.get("messages"), "messages: at least one message is required")
    require(0 <= body.get("max_tokens", 0) <= limits[1], f"max_tokens: at most {limits[1]}")
    require(body.get("thinking", {}).get("type") in (None, "adaptive"), "thinking: not supported")
    require(body.get("tool_choice", {}).get("type") not in ("any", "tool"), "tool_choice: forced")
    _check_output(body.get("output_config", {}))
    _check_tools(body.get("tools", []))
    for _, block in prompt(body):
        _check_block(block)
    _check_turns(body)
    ttls = list(breakpoints(body).values())
    require(len(ttls) <= 4, "A maximum of 4 blocks with cache_control may be provided")
    require(set(ttls) <= set(LIFETIMES), "cache_control.ttl: must be 5m or 1h")
    require(ttls == sorted(ttls), "a ttl='1h' cache_control block must not come after a 5m one")


def _check_output(config):
    require(config.get("effort") in (None, "low", "medium", "high", "xhigh", "max"), "bad effort")
    if "format" in config:
        require(config["format"]["type"] == "json_schema", "output_config.format: bad type")
        _check_schema(config["format"]["schema"], strict=True)


def _check_tools(tools):
    require(len({tool["name"] for tool in tools}) == len(tools), "tools: names must be unique")
    for tool in tools:
        require(re.fullmatch(r"[\w-]{1,128}", tool["name"], re.ASCII), "tools: bad name")
        if tool.get("type", "custom") == "custom":
            require(tool["input_schema"]["type"] == "object", "input_schema: must be an object")
            _check_schema(tool["input_schema"], tool.get("strict", False))
        else:
            require(BUILT_IN.get(tool["type"]) == tool["name"], f"tools: bad built-in {tool}")
            require(not {"input_schema", "description"} & set(tool), "tools: extra inputs")


def _check_schema(schema, strict):
    for keyword in schema.keys() - KEYWORDS:
        raise Refused(f"schema: the keyword {keyword} is not supported")
    if strict and schema.get("type") == "object":
        require(schema.get("additionalProperties") is False, "schema: additionalProperties")
    inner = [s for key in ("properties", "$defs") for s in schema.get(key, {}).values()]
    inner += [s for key in ("anyOf", "allOf", "oneOf") for s in schema.get(key, [])]
    for child in inner + ([schema["items"]] if "items" in schema else []):
        _check_schema(child, strict)


def _check_block(block):
    match block.get("type"):
        case "text":
            require(block["text"].strip(), "text content blocks must contain non-whitespace text")
            require(set(block) <= {"type", "text", "cache_control", "citations"}, "text: extra")
        case "image":
            source, image = block["source"], picture(block)
            require(source["type"] == "base64", "image.source: the stand-in fetches nothing")
            require(source["media_type"] in IMAGE_TYPES, "image.source.media_type: not supported")
            require(source["media_type"] == image.get_format_mimetype(), "image: wrong media type")
            require(len(source["data"]) <= 5 << 20, "image exceeds 5 MB maximum")
            require(max(image.size) <= 8000, "image dimensions exceed 8000 pixels")
        case "thinking":
            require("cache_control" not in block, "thinking blocks cannot have cache_control")
        case "tool_use":
            require(isinstance(block["input"], dict), "tool_use.input: must be an object")
        case "tool_result":
            require(block.get("content") or not block.get("is_error"), "empty error result")
            for inner in blocks(block.get("content") or []):
                _check_block(inner)


def _check_turns(body):
    messages, asked = body["messages"], []
    require(messages[0]["role"] == "user", "messages: the first must use the user role")
    require(messages[-1]["role"] == "user", "This model does not support assistant prefill")
    for index, message in enumerate(messages):
        content = blocks(message["content"])
        require(content, f"messages.{index}: all messages must have non-empty content")
        answered = [b["tool_use_id"] for b in content if b["type"] == "tool_result"]
        require(
            sorted(answered) == sorted(asked), f"messages.{index}: tool_use and tool_result ids"
        )
        first = content[: len(answered)]
        require(all(b["type"] == "tool_result" for b in first), "tool_result blocks come first")
        asked = [b["id"] for b in content if b["type"] == "tool_use"]
        require(not asked or content[0]["type"] == "thinking", "a thinking block was dropped")
        require(content[-1]["type"] != "thinking", "the final block cannot be thinking")
        for block in content:
            if block["type"] == "thinking":
                intact = block["signature"] == signature(body, index) and not block["thinking"]
                require(intact, f"messages.{index}: what precedes a thinking block was changed")

"""Python values as JSON that can be varied and replayed, and as text that can be compared."""

from __future__ import annotations

import base64
import enum
import hashlib
import io
import pickle
import re
import sys
from collections.abc import Callable, Iterator, Mapping
from itertools import islice
from typing import Any

COLLECTIONS: dict[str, Any] = {"tuple": tuple, "set": set, "frozenset": frozenset}
ADDRESS = re.compile(r" at 0x[0-9a-f]+")
MOST_VALUES, MOST_ITEMS, DEEPEST_OBJECT, LONGEST_OBJECT = 20_000, 1000, 4, 1000


def is_project_object(value: object, is_source: Callable[[str], bool]) -> bool:
    module = sys.modules.get(type(value).__module__)
    return is_source(getattr(module, "__file__", None) or "") and not isinstance(value, enum.Enum)


class Encoder:
    """`made` has the objects that earlier calls returned, which a replay makes the same way."""

    def __init__(self, made: Mapping[int, Any], is_source: Callable[[str], bool]) -> None:
        self.made, self.is_source = made, is_source
        self.copies_state = self.uses_made = False

    def encode(self, value: Any) -> Any:
        kind = type(value)
        if value is None or kind in (str, int, float, bool):
            return value
        if kind is list:
            return [self.encode(item) for item in value]
        if kind is dict:
            return {"type": "dict", "pairs": [self.encode(list(pair)) for pair in value.items()]}
        if kind in COLLECTIONS.values():
            return {"type": kind.__name__, "items": self.encode(list(value))}
        if kind in (bytes, io.BytesIO, io.StringIO):
            content = value if kind is bytes else value.getvalue()[value.tell() :]
            text = content if kind is io.StringIO else content.decode("latin-1")
            return {"type": kind.__name__, "items": text}
        if id(value) in self.made:
            call = self.made[id(value)][1]
            self.uses_made, self.copies_state = True, self.copies_state or call["copies_state"]
            return {"type": "made", "by": call["id"]}
        return {"type": "pickle", "data": base64.b64encode(self._pickled(value)).decode()}

    def _pickled(self, value: object) -> bytes:
        encoder, file = self, io.BytesIO()

        class Watching(pickle.Pickler):
            def reducer_override(self, part: object) -> Any:
                encoder.copies_state |= is_project_object(part, encoder.is_source)
                return NotImplemented

        Watching(file).dump(value)
        return file.getvalue()


def decode(value: Any, made: Mapping[str, object]) -> Any:
    if isinstance(value, list):
        return [decode(item, made) for item in value]
    if not isinstance(value, dict):
        return value
    kind = value["type"]
    if kind == "dict":
        return dict(decode(value["pairs"], made))
    if kind in COLLECTIONS:
        return COLLECTIONS[kind](decode(value["items"], made))
    if kind == "made":
        return made[value["by"]]
    if kind == "pickle":
        return pickle.loads(base64.b64decode(value["data"]))
    if kind == "StringIO":
        return io.StringIO(value["items"])
    content = value["items"].encode("latin-1", "replace")
    return content if kind == "bytes" else io.BytesIO(content)


class Describer:
    """What a caller can see of a value: types, order and public attributes.

    `attributes` has each class's names as the base had them, so a new one is no difference.
    """

    def __init__(self, attributes: dict[str, list[str]], is_source: Callable[[str], bool]) -> None:
        self.attributes, self.is_source = attributes, is_source
        self.left, self.depth = MOST_VALUES, 0
        self.open: set[int] = set()

    def result(self, value: Any) -> str:
        if isinstance(value, Iterator) and not self._has_identity(value):
            return f"iterator{self.describe(list(islice(value, MOST_ITEMS)))}"
        return self.describe(value)

    def describe(self, value: Any) -> str:
        self.left -= 1
        if value is None or type(value) in (str, int, float, bool, bytes):
            return ascii(value)
        if self.left < 0 or id(value) in self.open:
            return "..."
        self.open.add(id(value))
        try:
            return self._contents(value) + self._object(value)
        finally:
            self.open.discard(id(value))

    def _has_identity(self, value: object) -> bool:
        return isinstance(value, io.IOBase) or is_project_object(value, self.is_source)

    def _contents(self, value: Any) -> str:
        name = type(value).__name__
        name = "private" if name.startswith("_") else name
        if isinstance(value, Mapping):
            items = [f"{self.describe(k)}: {self.describe(v)}" for k, v in list(value.items())]
        elif isinstance(value, (set, frozenset)):
            items = sorted(map(self.describe, value))
        elif isinstance(value, (list, tuple)):
            items = [self.describe(item) for item in value]
        elif isinstance(value, (io.BytesIO, io.StringIO)) and not value.closed:
            items = [ascii(value.getvalue())]
        elif isinstance(value, Iterator) or callable(value) or name == "private":
            return "object"
        else:
            shown = any("__repr__" in vars(kind) for kind in type(value).__mro__[:-1])
            items = [self._attempt(lambda: ADDRESS.sub("", ascii(value)))] if shown else []
        return f"[{', '.join(items)}]" if name == "list" else f"{name}({', '.join(items)})"

    def _object(self, value: Any) -> str:
        kind = type(value)
        hidden = kind.__name__.startswith("_") or self.depth >= DEEPEST_OBJECT
        if hidden or not is_project_object(value, self.is_source):
            return ""
        if kind.__qualname__ not in self.attributes:
            public = (name for name in dir(value) if not name.startswith("_"))
            names = [name for name in public if not callable(getattr(kind, name, None))]
            self.attributes[kind.__qualname__] = names
        self.depth += 1
        fields = [self._field(value, name) for name in self.attributes[kind.__qualname__]]
        self.depth -= 1
        return shortened(f"{{{', '.join(fields)}}}", LONGEST_OBJECT)

    def _field(self, value: object, name: str) -> str:
        return f"{name}={self._attempt(lambda: self.describe(getattr(value, name)))}"

    def _attempt(self, describe: Callable[[], str]) -> str:
        try:
            return describe()
        except Exception as error:
            return f"<{type(error).__name__}>"


def shortened(text: str, length: int) -> str:
    """Texts that differ still differ afterwards."""
    if len(text) <= length:
        return text
    return f"{text[:length]}...{hashlib.sha256(ascii(text).encode()).hexdigest()[:16]}"

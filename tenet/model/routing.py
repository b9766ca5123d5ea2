"""The cheapest way to send the next request: live or in a batch, and with which cache lifetime.

It is judged from the requests so far: how much of each repeated the one before, how long after
it that was, and how often a batch found in the cache what should have been there.
"""

import json
import os
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean

from .answer import Json
from .prices import Pricing, Usage

UNCACHED, FIVE_MINUTES, AN_HOUR = 0, 300, 3600
LEAST_CACHED = 1024  # tokens; a shorter prefix may be too short for the cache


@dataclass(frozen=True)
class Route:
    batch: bool = False
    cache_seconds: int = FIVE_MINUTES


@dataclass(frozen=True)
class Reuse:
    """What a request has in common with the one before it."""

    tokens: int = 0
    gap: float = 0  # seconds between the two, without the wait for a batch


@dataclass
class Router:
    pricing: Pricing
    reuses: list[Reuse] = field(default_factory=list)  # also of the request that is under way
    usages: list[Usage] = field(default_factory=list)
    batch_hits: list[float] = field(default_factory=lambda: [1.0])  # one miss decides nothing
    _text: str = ""
    _last: Route = field(default_factory=Route)
    _sent_at: float = 0

    def choose(self, request: Json, latencies: Sequence[float] | None) -> Route:
        """`latencies` are those of the batches so far, or None where a batch is ruled out."""
        self._note(request)
        if not self.usages:
            return Route(batch=latencies is not None)
        options = self._options(False, 0, 1)
        if latencies is not None:
            options |= self._options(True, fmean(latencies or [0]), fmean(self.batch_hits))
        return min(options, key=options.__getitem__)

    def record(self, route: Route, usage: Usage, waited: float) -> None:
        """Call it with each answer. `waited` is the time that its request spent in a batch."""
        reuse = self.reuses[-1]
        cached = route.cache_seconds and reuse.gap + waited < self._last.cache_seconds
        if route.batch and cached and reuse.tokens >= LEAST_CACHED:
            self.batch_hits.append(min(1, usage.cache_read / reuse.tokens))
        self.usages.append(usage)
        self._last, self._sent_at = route, self._sent_at + waited

    def _note(self, request: Json) -> None:
        text, now = _prompt_text(request), time.monotonic()
        del self.reuses[len(self.usages) :]  # of a request that got no answer
        reuse = Reuse()
        if self.usages:
            same = os.path.commonprefix([self._text, text])  # noqa: RUF071 (these are no paths)
            share = len(same) / len(self._text)
            reuse = Reuse(int(share * self.usages[-1].prompt), now - self._sent_at)
        self.reuses.append(reuse)
        self._text, self._sent_at = text, now

    def _options(self, batch: bool, latency: float, hit_rate: float) -> dict[Route, float]:
        """What the average request so far would cost with each lifetime."""
        prompt = fmean(usage.prompt for usage in self.usages)
        prompt = max(prompt, repeated := fmean(reuse.tokens for reuse in self.reuses))
        uncached = Usage(input=int(prompt), output=int(fmean(u.output for u in self.usages)))
        pricing, costs = self.pricing.for_batch(batch), {}
        for seconds in (FIVE_MINUTES, AN_HOUR):
            in_time = fmean(r.tokens * (r.gap + latency < seconds) for r in self.reuses)
            read = int(hit_rate * in_time)
            usage = replace(uncached, input=0, cache_read=read)
            costs[Route(batch, seconds)] = pricing.cost(
                usage.writing(uncached.input - read, long=seconds == AN_HOUR)
            )
            # While the short cache works it stays on, since the conversation may yet grow long.
            if seconds == FIVE_MINUTES and repeated and read <= repeated / 2:
                costs[Route(batch, UNCACHED)] = pricing.cost(uncached)
        return costs


def with_lifetime(request: Json, cache_seconds: int) -> Json:
    """The request with its cache marks set to this lifetime, or taken out."""
    if cache_seconds == FIVE_MINUTES:
        return request
    mark = {"cache_control": {"type": "ephemeral", "ttl": "1h"}} if cache_seconds else {}

    def marked(content: str | list[Json]) -> str | list[Json]:
        if isinstance(content, str):
            return content
        return [without_mark(b) | mark if "cache_control" in b else b for b in content]

    changed: Json = {"system": marked(request["system"])} if "system" in request else {}
    changed["messages"] = [m | {"content": marked(m["content"])} for m in request["messages"]]
    return request | changed


def without_mark(block: Json) -> Json:
    return {key: value for key, value in block.items() if key != "cache_control"}


def _prompt_text(request: Json) -> str:
    """The prompt in the order that the cache reads it."""
    plain = with_lifetime(request, UNCACHED)
    return json.dumps([plain.get(part) for part in ("tools", "system", "messages")])

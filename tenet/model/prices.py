"""What a request costs: at worst before it is sent, and exactly afterwards."""

import json
import unicodedata
from dataclasses import dataclass, replace
from typing import Any

import genai_prices

from ..errors import ConfigError
from ..settings import Price, Settings

CACHE_WRITE, LONG_CACHE_WRITE = 1.25, 2  # times the input price, for five minutes and for an hour
BATCH_SHARE = 0.5  # of the live price, for every kind of token


@dataclass(frozen=True)
class Usage:
    input: int = 0
    cache_write: int = 0
    cache_read: int = 0
    output: int = 0
    long_write: int = 0  # the part of `cache_write` that is kept for an hour

    @classmethod
    def of(cls, reported: dict[str, Any]) -> "Usage":
        """From a message's `usage`, whose cache fields may be missing or null."""
        return cls(
            input=reported["input_tokens"],
            cache_write=reported.get("cache_creation_input_tokens") or 0,
            cache_read=reported.get("cache_read_input_tokens") or 0,
            output=reported["output_tokens"],
            long_write=(reported.get("cache_creation") or {}).get("ephemeral_1h_input_tokens") or 0,
        )

    def writing(self, tokens: int, long: bool) -> "Usage":
        return replace(self, cache_write=tokens, long_write=tokens if long else 0)

    @property
    def prompt(self) -> int:
        return self.input + self.cache_write + self.cache_read


def most_tokens(value: object) -> int:
    """An upper bound: a token is at least a byte, and JSON's punctuation covers the framing."""
    text = json.dumps(value, ensure_ascii=False)
    return max(len(form.encode()) for form in (text, unicodedata.normalize("NFKC", text)))


@dataclass(frozen=True)
class Pricing:
    model: str
    configured: Price | None
    share: float = 1

    @classmethod
    def of(cls, settings: Settings, model: str) -> "Pricing":
        prices = {name.strip().lower(): price for name, price in settings.model_prices.items()}
        pricing = cls(model, prices.get(model.lower()))
        try:
            pricing.cost(Usage())
        except LookupError:
            example = json.dumps({model: {"input": 2, "output": 10, "cache_read": 0.1}})
            raise ConfigError(
                f"The model {model} has no known price, which budgets need. Check its name, "
                f"or set TENET_MODEL_PRICES, in dollars for a million tokens, like {example}."
            ) from None
        return pricing

    def for_batch(self, batch: bool) -> "Pricing":
        return replace(self, share=BATCH_SHARE if batch else 1)

    def cost(self, usage: Usage) -> float:
        return self.share * self._live_cost(usage)

    def _live_cost(self, usage: Usage) -> float:
        if price := self.configured:
            read = price.input if price.cache_read is None else price.cache_read
            short = usage.cache_write - usage.long_write
            written = short * CACHE_WRITE + usage.long_write * LONG_CACHE_WRITE
            fresh = (usage.input + written) * price.input
            return (fresh + usage.cache_read * read + usage.output * price.output) / 1e6
        counted = genai_prices.Usage(
            input_tokens=usage.prompt,
            cache_write_tokens=usage.cache_write,
            cache_write_1h_tokens=usage.long_write,
            cache_read_tokens=usage.cache_read,
            output_tokens=usage.output,
        )
        priced = genai_prices.calc_price(counted, self.model, provider_id="anthropic")
        return float(priced.total_price)

    def worst(self, prompt: int, output: int, long_cache: bool = False) -> float:
        """A cache hit is never certain, so the whole prompt is priced as a cache write."""
        return self.cost(Usage(output=output).writing(prompt, long_cache))

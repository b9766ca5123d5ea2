"""What a request costs: at worst before it is sent, and exactly afterwards."""

import json
import unicodedata
from dataclasses import dataclass

import genai_prices

from ..errors import ConfigError
from ..settings import Price, Settings

CACHE_WRITE = 1.25  # times the input price, for the five-minute cache


@dataclass(frozen=True)
class Usage:
    input: int = 0
    cache_write: int = 0
    cache_read: int = 0
    output: int = 0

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

    def cost(self, usage: Usage) -> float:
        if price := self.configured:
            read = price.input if price.cache_read is None else price.cache_read
            fresh = (usage.input + usage.cache_write * CACHE_WRITE) * price.input
            return (fresh + usage.cache_read * read + usage.output * price.output) / 1e6
        counted = genai_prices.Usage(
            input_tokens=usage.prompt,
            cache_write_tokens=usage.cache_write,
            cache_read_tokens=usage.cache_read,
            output_tokens=usage.output,
        )
        priced = genai_prices.calc_price(counted, self.model, provider_id="anthropic")
        return float(priced.total_price)

    def worst(self, prompt: int, output: int) -> float:
        """A cache hit is never certain, so the whole prompt is priced as a cache write."""
        return self.cost(Usage(cache_write=prompt, output=output))

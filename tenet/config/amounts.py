"""The dollars and rounds that people ask for: in a file, on the command line or on GitHub."""

import re
from contextlib import suppress

MAX_ROUNDS = 1000
MAX_DOLLARS = 1e9
CURRENCY = re.compile(r"^(us)?\$?|(\$|usd)$", re.IGNORECASE)


def parse_dollars(value: object) -> float:
    """Read 5, "$2.50", "US$5" or "5 USD". The ValueError's text follows the name of a key."""
    with suppress(ValueError):
        amount = float(CURRENCY.sub("", str(value).strip()))
        if 0 <= amount < MAX_DOLLARS:
            return amount
    raise ValueError(f'should be US dollars, such as 5 or "$2.50" (found {value!r:.80})')

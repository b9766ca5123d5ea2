"""Units of time and size, and rates made of them, such as MB/s or ms/op."""

from fractions import Fraction

SECONDS = {
    "ns nsec nanosecond": Fraction(1, 10**9),
    "us \N{MICRO SIGN}s \N{GREEK SMALL LETTER MU}s usec microsecond": Fraction(1, 10**6),
    "ms msec millisecond": Fraction(1, 1000),
    "s sec second": Fraction(1),
    "m min minute": Fraction(60),
    "h hr hour": Fraction(3600),
}
BYTES = {
    "b byte": 1,
    **{f"{prefix}b": 1000**power for power, prefix in enumerate("kmgt", 1)},
    # A lone capital is what du -h and ls -h print.
    **{f"{prefix}ib {prefix.upper()}": 1024**power for power, prefix in enumerate("kmgt", 1)},
}
KNOWN = {
    name: (kind, Fraction(size))
    for kind, table in {"<time>": SECONDS, "<size>": BYTES}.items()
    for names, size in table.items()
    for name in names.split()
}
BITS = {"Kb", "Mb", "Gb", "Tb"}  # in any other letter case, these are bytes


def dimension(unit: str) -> str:
    """The same for two units exactly if one can be converted into the other."""
    return "/".join(_lookup(part)[0] for part in unit.split("/"))


def is_convertible(unit: str) -> bool:
    return "<" in dimension(unit)


def convert(value: float, unit: str, into: str) -> float:
    """By way of decimal fractions, so that 1.1s is exactly 1100ms, and no gain or loss."""
    return float(Fraction(repr(value)) * _size(unit) / _size(into))


def _size(unit: str) -> Fraction:
    size, *divisors = (_lookup(part)[1] for part in unit.split("/"))
    for divisor in divisors:
        size /= divisor
    return size


def _lookup(name: str) -> tuple[str, Fraction]:
    """An unknown name is a dimension of its own. Its plural is the same: 2 errors, 1 error."""
    singular = name.lower().removesuffix("s") if len(name) > 2 else name
    spellings = () if name in BITS else (name, name.lower(), singular)
    return next((KNOWN[each] for each in spellings if each in KNOWN), (singular, Fraction(1)))

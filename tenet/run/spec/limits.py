"""Seeing from a spec alone, before any spending, that it asks for what the rules refuse.

Only a plain order counts. The check writer reads every other spec, and can decline it.
"""

import re
from collections.abc import Collection

from ...judge.rules import Rules
from ...text import render

QUOTED = re.compile(r"(?ms)^ *(```|~~~).*?^ *\1|^ *>[^\n]*")
PATH = re.compile(r"[\w./-]*\w")
WORKFLOW = r"(?:CI|GitHub Actions?) (?:workflow|matrix|job)s?"
# An order to edit, up to the place that it names: "Add Python 3.14 to the CI matrix."
ORDER = re.compile(
    r"(?im)(?:^|[.!:] )[\s#*-]*(?:please )?"
    r"(?:add|bump|change|create|delete|drop|edit|pin|remove|rename|replace|update|upgrade) "
    r"(?:(?:(?!\b(?:as|like|so|that|which|when|support|\w+ed|\w+ing|seen|shown)\b|\. )"
    r"[^\n,;]){1,80}?"
    rf" (?:to|in|from) )?(?:the |our |an? )?`?(?P<place>{WORKFLOW}|[\w./-]*\w)`?"
    r"(?=[.!]?$|[.!] | (?:to|so) )"
)


def out_of_reach(spec: str, rules: Rules, files: Collection[str]) -> str:
    """Why Tenet may not make the change. Empty if it may make some of it, or that is unclear."""
    prose = QUOTED.sub("", spec)
    writable = {name for p in files if rules.may_write(p) for name in (p, p.rpartition("/")[2])}
    if any(word in writable for word in PATH.findall(prose) if "." in word or "/" in word):
        return ""
    places = [order["place"] for order in ORDER.finditer(prose)]
    if not (places and all(_is_refused(place, rules, files) for place in places)):
        return ""
    what = f"the {places[0]}" if " " in places[0] else places[0]
    return render("messages/out_of_reach.md", what=what)


def _is_refused(place: str, rules: Rules, files: Collection[str]) -> bool:
    if " " in place:
        return any(path.startswith(".github/workflows/") for path in files)
    named = [path for path in files if f"/{path}".endswith(f"/{place}")]
    if not named:
        return place.startswith(".github/")
    return not any(map(rules.may_write, named))

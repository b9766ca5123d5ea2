"""Which files are the product's source."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from ...sandbox.paths import MANIFESTS, SOURCE, TEST_PATH, matches

TEST = re.compile(
    rf"{TEST_PATH.pattern}|(^|/)(e2e|test-d)/|(^|[/.])(spec|test-d|bench)\.[cm]?[jt]sx?$"
)
NOT_HANDWRITTEN = re.compile(
    r"(^|/)(\.[^/]*|node_modules|site-packages|_?vendor(ed)?|third_party|(__)?fixtures(__)?"
    r"|migrations|(__)?generated(__)?|[^/]*\{\{[^/]*)/|(\.min\.js|_pb2(_grpc)?\.py|\.gen\.ts)$"
)
# These are skipped only next to a manifest. Inside a package, `build` or `tools` is ordinary code.
AUXILIARY = re.compile(
    r"(docs?|website|examples?|samples?|demos?|playgrounds?|bench(es|marks?)?|perf|scripts?|tools"
    r"|testing|spec|templates?|build|dist|coverage|v?env)/"
    r"|(setup|noxfile|fabfile|tasks)\.py$|build\.rs$|([^/]*\.(config|conf)|\.[^/]*|gulpfile|Gruntfile)\.\w+$"
)


def sources(files: Iterable[str], roots: Sequence[str], exclude: Sequence[str] = ()) -> list[str]:
    """The source under `roots`. Tests count only under a root that is itself a test folder."""
    names = list(files)
    homes = {"", *(n[: n.rfind("/") + 1] for n in names if n.rpartition("/")[2] in MANIFESTS)}
    return sorted(
        name
        for name in names
        if name.endswith(SOURCE)
        and any(_within(name, root, homes) for root in roots)
        and not matches(name, exclude)
    )


def _within(name: str, root: str, homes: set[str]) -> bool:
    """Whether the file is source under `root`. `homes` are folders with a manifest, ending in /."""
    start = "" if root == "." else f"{root}/"
    if not name.startswith(start):
        return name == root
    rest = name[len(start) :]
    if NOT_HANDWRITTEN.search(rest) or (TEST.search(rest) and not TEST.search(start)):
        return False
    folders = [name[: at + 1] for at in range(len(start) - 1, len(name)) if name[at] == "/"]
    return not any(
        AUXILIARY.match(name[len(home) :]) for home in [start, *folders] if home in homes
    )

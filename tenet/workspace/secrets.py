"""Keeping known secret values out of logs, commits and cached layers."""

import base64
import os
import subprocess
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import quote

from .git.repository import nul_split

SHORTEST = 4  # a shorter value would match in almost any text
DISTINCTIVE = 12  # a shorter value, such as "postgres", may be part of a package's own code
INSTALLED = ("/site-packages/", "/node_modules/")


class Secrets:
    def __init__(self, values: Iterable[str]) -> None:
        lines = {line.strip() for value in values for line in value.splitlines()}
        plain = {line for line in lines if len(line) >= SHORTEST and not line.startswith("-----")}
        encoded = {base64.b64encode(os.fsencode(value)).decode().rstrip("=") for value in plain}
        quoted = {quote(value, safe="") for value in plain}
        self._forms = sorted(plain | encoded | quoted, key=len, reverse=True)

    def redact(self, text: str) -> str:
        for form in self._forms:
            text = text.replace(form, "[secret]")
        return text

    def found_in(self, text: str) -> bool:
        return any(form in text for form in self._forms)

    def scrub(self, folder: Path) -> None:
        """Overwrite each value in place, at the same length, so binary files stay valid."""
        if not self._forms:
            return
        wanted = os.fsencode("\n".join(self._forms))
        grep = ["grep", "-rlFZ", "-f", "-", "--", str(folder)]
        found = subprocess.run(grep, input=wanted, capture_output=True, env={"PATH": os.defpath})
        for name in nul_split(os.fsdecode(found.stdout)):
            code = any(part in name for part in INSTALLED) and ".dist-info/" not in name
            content = Path(name).read_bytes()
            for form in map(os.fsencode, self._forms):
                if len(form) >= DISTINCTIVE or not code:
                    content = content.replace(form, b"*" * len(form))
            Path(name).write_bytes(content)

"""What a piece of Markdown points at: issues of its own repository, and images."""

import html
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from markdown_it.token import Token

IMAGE_TAG = re.compile(r"""(?i)<img\s[^<>]*?(?<![\w-])src\s*=\s*["']?([^"'\s<>]+)""")


def issue_numbers(text: str, repository_url: str) -> list[int]:
    """As GitHub links them: #1, GH-1, OWNER/NAME#1 and addresses, but nothing inside code."""
    name = re.escape("/".join(repository_url.split("/")[-2:]))
    forms = rf"(?<![\w/#.-])(?:#|GH-|{name}#|{re.escape(repository_url)}/(?:issues|pull)/)"
    pattern, numbers, in_link = re.compile(rf"(?i){forms}([1-9]\d{{0,8}})\b"), [], False
    for token in _tokens(text):
        if token.type in ("link_open", "link_close"):  # in [#1](elsewhere), only the address counts
            in_link = token.type == "link_open"
            numbers += pattern.findall(str(token.attrs.get("href", "")).lstrip("#"))
        elif token.type in ("text", "html_block") and not in_link:
            numbers += pattern.findall(token.content)
    return list(dict.fromkeys(map(int, numbers)))


def image_urls(text: str) -> list[str]:
    urls = list[str]()
    for token in _tokens(text):
        if token.type == "image":
            urls.append(str(token.attrs["src"]))
        elif token.type in ("html_block", "html_inline"):
            urls += images_in_html(token.content)
    return list(dict.fromkeys(urls))


def images_in_html(markup: str) -> list[str]:
    return [html.unescape(url) for url in IMAGE_TAG.findall(markup)]


def _tokens(text: str) -> Iterator["Token"]:
    from markdown_it import MarkdownIt

    for block in MarkdownIt().parse(text):
        yield from block.children or [block]
